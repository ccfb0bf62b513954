---
- name: Deploy the GPU Operator
  ansible.builtin.import_role:
    name: helm_release
  vars:
    helm_release_name: "{{ operator_release }}"
    helm_release_namespace: "{{ operator_namespace }}"
    helm_release_chart: "{{ operator_chart }}"
    helm_release_values_file: "{{ operator_values_file }}"
    helm_release_values_mode: "{{ operator_values_mode }}"
    helm_release_apply_crds: "{{ operator_apply_crds }}"
    helm_release_revision: "{{ operator_revision }}"
