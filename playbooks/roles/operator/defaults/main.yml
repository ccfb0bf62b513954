---
operator_chart: "{{ undef('the path of a chart, packed or not') }}"
operator_values_file: "{{ undef('the path of the whole values file') }}"
operator_release: gpu-operator
operator_namespace: gpu-operator
