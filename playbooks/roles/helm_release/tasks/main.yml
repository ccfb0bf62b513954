---
- name: Prepare the namespace and the CRDs
  ansible.builtin.import_tasks: crds.yml
  when: helm_release_apply_crds and helm_release_revision == 0

# No --wait: Helm would either ignore the ClusterPolicy or believe its stale status.
- name: Install or upgrade the Helm release
  ansible.builtin.command:
    argv:
      - "{{ helm }}"
      - --kubeconfig={{ kubeconfig }}
      - upgrade
      - --install
      - "{{ helm_release_name }}"
      - "{{ helm_release_chart }}"
      - --namespace={{ helm_release_namespace }}
      - --{{ helm_release_values_mode }}-values
      - --values=- # Helm would split a path at its commas
      - --skip-crds
      - --disable-openapi-validation
      - --timeout={{ timeout_seconds }}s
    stdin: "{{ lookup('ansible.builtin.file', helm_release_values_file) }}"
    expand_argument_vars: false
  register: helm_release_helm
  changed_when: true
  until: helm_release_helm is succeeded or helm_release_helm.stderr is not search(api_outage)
  retries: "{{ timeout_seconds }}"
  delay: 1
  when: helm_release_revision == 0

- name: Roll the Helm release back
  ansible.builtin.command:
    argv:
      - "{{ helm }}"
      - --kubeconfig={{ kubeconfig }}
      - rollback
      - "{{ helm_release_name }}"
      - "{{ helm_release_revision | string }}"
      - --namespace={{ helm_release_namespace }}
      - --timeout={{ timeout_seconds }}s
    expand_argument_vars: false
  register: helm_release_rollback
  changed_when: true
  until: helm_release_rollback is succeeded or helm_release_rollback.stderr is not search(api_outage)
  retries: "{{ timeout_seconds }}"
  delay: 1
  when: helm_release_revision != 0
