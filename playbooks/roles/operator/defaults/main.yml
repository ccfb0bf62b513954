---
operator_release: gpu-operator
operator_namespace: gpu-operator
operator_values_mode: reset
operator_apply_crds: true
operator_revision: 0
