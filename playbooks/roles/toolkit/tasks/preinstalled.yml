---
# Nothing applies toolkit.env here, and the contract must not judge by flags that are not in force.
- name: Check that the host's toolkit has the cell's flags
  ansible.builtin.raw: >-
    config={{ toolkit_config | quote }};
    check() {
    has=$(sed -nE "s/^\s*$1\s*=\s*(\w+).*/\1/p" "$config"); [ "${has:=$2}" = "$3" ] && return;
    echo "the toolkit operand is off, and $config has $1 = $has, not $3."
    "Change it there, or set host.toolkit to packages." >&2; return 1; };
    [ ! -f "$config" ] || {
    check accept-nvidia-visible-devices-as-volume-mounts false
    {{ toolkit_settings.accept_volume_mounts | lower }}
    && check accept-nvidia-visible-devices-envvar-when-unprivileged true
    {{ toolkit_settings.accept_envvar_unprivileged | lower }}; }
  changed_when: false
