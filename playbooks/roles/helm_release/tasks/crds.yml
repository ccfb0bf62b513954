---
# Helm never upgrades CRDs, and on an install it can use one before the server knows it.
# Without --validate the server still validates; that only saves fetching its schemas.
- name: Apply the namespace and the CRDs
  vars:
    helm_release_namespace_manifest: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: {{ helm_release_namespace | to_json }}
        labels:
          pod-security.kubernetes.io/enforce: privileged
      ---
  ansible.builtin.raw: >-
    crds=$({{ helm | quote }} show crds {{ helm_release_chart | quote }})
    && printf '%s%s\n' {{ helm_release_namespace_manifest | quote }} "$crds"
    | {{ kubectl_command }} --request-timeout=60s
    apply --server-side --force-conflicts --validate=false --output=name --filename=-
  register: helm_release_applied
  changed_when: true
  until: helm_release_applied is succeeded or helm_release_applied.stderr is not search(api_outage)
  retries: "{{ timeout_seconds }}"
  delay: 1

- name: Wait for the CRDs to be established
  vars:
    helm_release_crd_names: "{{ helm_release_applied.stdout_lines | select('match', 'customresource') }}"
    # Unlike --for=condition, this form tolerates a CRD that has no conditions yet.
    helm_release_crd_test: --for=jsonpath={.status.conditions[?(@.type=="Established")].status}=True
  ansible.builtin.raw: >-
    {{ kubectl_command }} wait --timeout={{ timeout_seconds }}s {{ helm_release_crd_test | quote }}
    {{ helm_release_crd_names | map('quote') | join(' ') }}
  register: helm_release_established
  changed_when: false
  until: >-
    helm_release_established is succeeded
    or not (helm_release_established.stderr is search(api_outage)
            or 'cannot be filtered' in helm_release_established.stderr)
  retries: "{{ timeout_seconds }}"
  delay: 1
  when: helm_release_crd_names | length > 0
