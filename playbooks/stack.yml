---
# Tags choose the steps: an install runs all three roles, and an upgrade only the last.
- name: Prepare the GPU nodes
  hosts: gpu_nodes
  gather_facts: false # a node may have no Python
  any_errors_fatal: true
  roles:
    - role: driver
      tags: [driver]
    - role: toolkit
      tags: [toolkit]

- name: Install or upgrade the operator
  hosts: localhost
  gather_facts: false
  roles:
    - role: operator
      tags: [operator]
