---
# operator, packages, or preinstalled where the values turn the operator's toolkit off.
toolkit_source: operator
# Empty for the newest package.
toolkit_version: ""
# A mirror, in the form that the apt_packages role takes. Empty for NVIDIA's repository.
toolkit_repository: {}
toolkit_nvidia_url: https://nvidia.github.io/libnvidia-container
toolkit_config: /etc/nvidia-container-runtime/config.toml
toolkit_settings:
  accept_volume_mounts: false
  accept_envvar_unprivileged: true
  cdi: false
  cdi_mode: false
  default_runtime: true

toolkit_containerd_socket: /run/containerd/containerd.sock
toolkit_containerd_config: /etc/containerd/config.toml
toolkit_ctr: ctr
toolkit_restart_containerd: [systemctl, restart, containerd]
# True where containerd's config is written anew at each start, with the runtimes found then.
toolkit_runtime_is_discovered: false
# True where no Node Feature Discovery will tell the operator that this node has a GPU.
toolkit_label_node: false
