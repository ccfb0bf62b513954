---
# Whoever installs the toolkit needs a node that it can work on.
- name: Check containerd's config and socket, and identify the system
  ansible.builtin.raw: >-
    ls {{ toolkit_containerd_config | quote }} >/dev/null
    && {{ toolkit_ctr | quote }} --address {{ toolkit_containerd_socket | quote }} version >/dev/null
    && . /etc/os-release
    && printf '%s\n' "$ID" "${VERSION_ID:-unknown}" "$(uname -r)"
  register: toolkit_system
  changed_when: false

- name: Label the node as Node Feature Discovery would
  vars:
    # A kernel's name can hold characters that a label cannot, such as a plus sign.
    toolkit_facts: >-
      {{ toolkit_system.stdout_lines[-3:]
         | map('regex_replace', '[^A-Za-z0-9_.-]', '_')
         | map('truncate', 63, true, '', 0)
         | map('trim', '_.-') }}
  ansible.builtin.raw: >-
    {{ kubectl_command }} --request-timeout=30s label --overwrite node/{{ inventory_hostname | quote }}
    feature.node.kubernetes.io/pci-10de.present=true
    feature.node.kubernetes.io/system-os_release.ID={{ toolkit_facts[0] }}
    feature.node.kubernetes.io/system-os_release.VERSION_ID={{ toolkit_facts[1] }}
    feature.node.kubernetes.io/kernel-version.full={{ toolkit_facts[2] }}
  delegate_to: localhost
  register: toolkit_labels
  changed_when: "'not labeled' not in toolkit_labels.stdout"
  until: toolkit_labels is succeeded or toolkit_labels.stderr is not search(api_outage)
  retries: "{{ timeout_seconds }}"
  delay: 1
  when: toolkit_label_node

- name: Prepare a toolkit that is not the operator's
  ansible.builtin.include_tasks: "{{ toolkit_source }}.yml"
  when: toolkit_source != 'operator'
