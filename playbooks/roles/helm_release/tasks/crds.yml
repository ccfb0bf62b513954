---
- name: Read the chart's CRDs
  ansible.builtin.command:
    argv: ["{{ helm }}", show, crds, "{{ helm_release_chart }}"]
    expand_argument_vars: false
  register: helm_release_crds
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
        name: {{ helm_release_namespace | to_json }}
        labels:
          pod-security.kubernetes.io/enforce: privileged
      ---
      {{ helm_release_crds.stdout }}
    expand_argument_vars: false
  register: helm_release_applied
  changed_when: true
  until: helm_release_applied is succeeded or helm_release_applied.stderr is not search(api_outage)
  retries: "{{ timeout_seconds }}"
  delay: 1

- name: Wait for the CRDs to be established
  vars:
    helm_release_crd_names: "{{ helm_release_applied.stdout_lines | select('match', 'customresource') }}"
  ansible.builtin.command:
    # Unlike --for=condition, this form tolerates a CRD that has no conditions yet.
    argv: >-
      {{ [kubectl, '--kubeconfig=' ~ kubeconfig, 'wait', '--timeout=' ~ timeout_seconds ~ 's',
          '--for=jsonpath={.status.conditions[?(@.type=="Established")].status}=True']
         + helm_release_crd_names }}
    expand_argument_vars: false
  register: helm_release_established
  changed_when: false
  until: >-
    helm_release_established is succeeded
    or not (helm_release_established.stderr is search(api_outage)
            or 'cannot be filtered' in helm_release_established.stderr)
  retries: "{{ timeout_seconds }}"
  delay: 1
  when: helm_release_crd_names | length > 0
