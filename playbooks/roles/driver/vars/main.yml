---
driver_facts: "{{ driver_system.stdout_lines[-3:] }}"
# NVIDIA files arm64 servers under sbsa.
driver_url: >-
  {{ driver_nvidia_url }}/{{ driver_facts[0] }}/{{ driver_facts[1] | replace('aarch64', 'sbsa') }}
driver_nvidia_repository:
  url: "{{ driver_url }}"
  suite: /
  # Debian 13's repository has only the second.
  key_urls: ["{{ driver_url }}/cuda-archive-keyring.gpg", "{{ driver_url }}/8793F200.pub"]
