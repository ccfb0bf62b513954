---
- name: Read the chart's CRDs
  ansible.builtin.command:
    argv: ["{{ helm }}", show, crds, "{{ operator_chart }}"]
    expand_argument_vars: false
  register: operator_crds
  changed_when: false

# Helm never upgrades CRDs, and on an install it can use one before the server knows it.
- name: Apply the namespace and the CRDs
  ansible.builtin.command:
    argv:
      - "{{ kubectl }}"
      - --kubeconfig={{ kubeconfig }}
      - --request-timeout=60s
      - apply
      - --server-side
      - --force-conflicts
      - --validate=false # the server still validates; this only saves fetching its schemas
      - --output=name
      - --filename=-
    stdin: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: {{ operator_namespace | to_json }}
        labels:
          pod-security.kubernetes.io/enforce: privileged
      ---
      {{ operator_crds.stdout }}
    expand_argument_vars: false
  register: operator_applied
  changed_when: true
  until: operator_applied is succeeded or operator_applied.stderr is not search(api_outage)
  retries: "{{ timeout_seconds }}"
  delay: 1

- name: Wait for the CRDs to be established
  vars:
    operator_crd_names: "{{ operator_applied.stdout_lines | select('match', 'customresource') }}"
  ansible.builtin.command:
    # Unlike --for=condition, this form tolerates a CRD that has no conditions yet.
    argv: >-
      {{ [kubectl, '--kubeconfig=' ~ kubeconfig, 'wait', '--timeout=' ~ timeout_seconds ~ 's',
          '--for=jsonpath={.status.conditions[?(@.type=="Established")].status}=True']
         + operator_crd_names }}
    expand_argument_vars: false
  register: operator_established
  changed_when: false
  until: >-
    operator_established is succeeded
    or not (operator_established.stderr is search(api_outage)
            or 'cannot be filtered' in operator_established.stderr)
  retries: "{{ timeout_seconds }}"
  delay: 1
  when: operator_crd_names | length > 0

# No --wait: Helm would either ignore the ClusterPolicy or believe its stale status.
- name: Install or upgrade the Helm release
  ansible.builtin.command:
    argv:
      - "{{ helm }}"
      - --kubeconfig={{ kubeconfig }}
      - upgrade
      - --install
      - "{{ operator_release }}"
      - "{{ operator_chart }}"
      - --namespace={{ operator_namespace }}
      - --reset-values
      - --values=- # Helm would split a path at its commas
      - --skip-crds
      - --disable-openapi-validation
      - --timeout={{ timeout_seconds }}s
    stdin: "{{ lookup('ansible.builtin.file', operator_values_file) }}"
    expand_argument_vars: false
  register: operator_helm
  changed_when: true
  until: operator_helm is succeeded or operator_helm.stderr is not search(api_outage)
  retries: "{{ timeout_seconds }}"
  delay: 1
