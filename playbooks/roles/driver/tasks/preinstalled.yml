---
- name: Check that the node's own driver lists a GPU
  ansible.builtin.raw: nvidia-smi -L
  register: driver_listing
  changed_when: false
  failed_when: driver_listing.rc != 0 or driver_listing.stdout is not search('GPU [0-9]+:')

- name: Check that the driver is the one asked for
  vars:
    driver_asked: "{{ driver_version | split('-') | first | quote }}"
  ansible.builtin.raw: >-
    running=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader | head -n 1);
    case "$running." in {{ driver_asked }}.*) ;;
    *) echo driver {{ driver_asked }} was asked for, but "$running" is running >&2; exit 1 ;; esac
  changed_when: false
  when: driver_version | length > 0
