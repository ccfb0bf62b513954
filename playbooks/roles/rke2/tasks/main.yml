---
- name: Install RKE2
  ansible.builtin.import_tasks: install.yml
  when: rke2_action == 'install'

- name: Uninstall RKE2 and give up the claim
  ansible.builtin.script:
    cmd: uninstall.sh release {{ rke2_cluster | quote }} {{ rke2_emulated_mark | quote }}
  register: rke2_released
  changed_when: rke2_released.stdout_lines[-1:] == ['changed']
  when: rke2_action == 'uninstall'
