---
- name: Deploy the DRA driver
  ansible.builtin.import_role:
    name: helm_release
  vars:
    helm_release_name: "{{ dra_release }}"
    helm_release_namespace: "{{ dra_namespace }}"
    helm_release_chart: "{{ dra_chart }}"
    helm_release_values_file: "{{ dra_values_file }}"
