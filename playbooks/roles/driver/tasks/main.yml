---
- name: Install the emulated driver
  vars:
    # The module looks for the path verbatim in the command, so no character may be escaped.
    driver_quote: >-
      {{ '"' if "'" in driver_installer else "'" }}
  ansible.builtin.script:
    cmd: >-
      {{ driver_quote ~ driver_installer ~ driver_quote }}
      {{ driver_installer_arguments | map('quote') | join(' ') }}
  register: driver_install
  changed_when: driver_install.stdout_lines[-1:] == ['changed']
  when: driver_installer | length > 0

- name: Prepare a real GPU's driver
  ansible.builtin.include_tasks: "{{ driver_source }}.yml"
  when: driver_installer | length == 0
