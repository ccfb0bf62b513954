---
# Tags choose the steps: an upgrade leaves out the roles that have nothing to change.
- name: Prepare the GPU nodes
  hosts: gpu_nodes
  gather_facts: false # a node may have no Python
  any_errors_fatal: true
  roles:
    - role: driver
      tags: [driver]
    - role: toolkit
      tags: [toolkit]

- name: Deploy the Helm releases
  hosts: localhost
  gather_facts: false
  roles:
    - role: operator
      tags: [operator]
    - role: dra
      tags: [dra, never]
