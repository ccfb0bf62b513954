---
# The hosts are already claimed, and hold the files to install. One failed host stops no other.
- name: Install or uninstall RKE2
  hosts: rke2_hosts
  gather_facts: false # a host may have no Python
  roles:
    - role: rke2
