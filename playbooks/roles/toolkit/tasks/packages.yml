---
- name: Install the toolkit
  vars:
    apt_packages_name: toolkit
    apt_packages_repository: "{{ toolkit_repository or toolkit_nvidia_repository }}"
    apt_packages_package: nvidia-container-toolkit
    apt_packages_version: "{{ toolkit_version }}"
    apt_packages_family: [nvidia-container-toolkit*, libnvidia-container*]
  ansible.builtin.include_role:
    name: apt_packages

- name: Give the toolkit and containerd the cell's settings
  ansible.builtin.script:
    cmd: configure-toolkit.sh
  environment:
    CONFIG: "{{ toolkit_config }}"
    ACCEPT_VOLUME_MOUNTS: "{{ toolkit_settings.accept_volume_mounts | lower }}"
    ACCEPT_ENVVAR_UNPRIVILEGED: "{{ toolkit_settings.accept_envvar_unprivileged | lower }}"
    CDI: "{{ toolkit_settings.cdi | lower }}"
    MODE: "{{ 'cdi' if toolkit_settings.cdi_mode else 'auto' }}"
    DEFAULT_RUNTIME: "{{ toolkit_settings.default_runtime | lower }}"
    CONTAINERD_CONFIG: "{{ toolkit_containerd_config }}"
    IS_DISCOVERED: "{{ toolkit_runtime_is_discovered | lower }}"
    RESTART: "{{ toolkit_restart_containerd | map('quote') | join(' ') }}"
  register: toolkit_configure
  changed_when: toolkit_configure.stdout_lines[-1:] == ['changed']

- name: Wait for containerd to have the runtime
  ansible.builtin.raw: >-
    {{ toolkit_ctr | quote }} --address {{ toolkit_containerd_socket | quote }} version >/dev/null
    {% if toolkit_runtime_is_discovered %}
    && { grep -q nvidia-container-runtime {{ toolkit_containerd_config | quote }}
    || { echo the runtime is not in {{ toolkit_containerd_config | quote }} >&2; false; }; }
    {% endif %}
  register: toolkit_containerd
  changed_when: false
  until: toolkit_containerd is succeeded
  retries: 60
  delay: 2
