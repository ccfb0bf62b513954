---
- name: Reboot the host, and wait for it to return
  ansible.builtin.reboot:
    msg: gpu-harness is changing the NVIDIA driver
    reboot_timeout: "{{ driver_reboot_seconds }}"

- name: Load the driver after the reboot
  ansible.builtin.script:
    cmd: load-driver.sh --rebooted
  register: driver_reload
  changed_when: driver_reload.stdout_lines[-1:] == ['changed']

- name: Identify this boot
  ansible.builtin.raw: cat /proc/sys/kernel/random/boot_id
  register: driver_boot
  changed_when: false

# Ready alone can be left over from before the reboot. The playbook's deadline ends the wait.
- name: Wait for the rebooted node to be Ready
  vars:
    driver_ready: "{{ driver_boot.stdout_lines[-1] }} Ready=True"
  ansible.builtin.command:
    argv:
      - "{{ kubectl }}"
      - --kubeconfig={{ kubeconfig }}
      - --request-timeout=30s
      - get
      - node/{{ inventory_hostname }}
      - --output=jsonpath={.status.nodeInfo.bootID} Ready={.status.conditions[?(@.type=="Ready")].status}
    expand_argument_vars: false
  delegate_to: localhost
  register: driver_node
  changed_when: false
  until: driver_node.stdout == driver_ready
  retries: "{{ timeout_seconds }}"
  delay: 1
