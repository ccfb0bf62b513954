---
# The operator would step aside for a host's driver, and the cell would test that one instead.
# A module that is only loaded is an earlier operator's, and the next one unloads it.
- name: Check that no host driver is in the operator's way
  ansible.builtin.raw: >-
    export PATH="$PATH:/usr/sbin:/sbin";
    if found=$(command -v nvidia-smi || modinfo -n nvidia 2>/dev/null); then
    echo "this host has a driver of its own ($found), so the operator would not install one."
    "Remove it, or set host.driver to preinstalled or packages." >&2; exit 1; fi
  changed_when: false
