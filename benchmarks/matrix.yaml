# The 16 installs and 3 upgrades that were recorded on NVIDIA's stack. Ten break the contract.
name: benchmark
include:
  - {operator: 25.3.2, cdi: true}
  - {operator: 25.3.2, cdi: true, accept_volume_mounts: true, accept_envvar_unprivileged: false, device_list_strategy: volume-mounts}
  - {operator: 25.3.2, cdi: true, accept_envvar_unprivileged: false}
  - {operator: 25.3.2, cdi: true, accept_volume_mounts: true, accept_envvar_unprivileged: false}
  - {operator: 25.3.2, cdi: false}
  - {operator: 25.3.2, cdi: false, accept_volume_mounts: true, accept_envvar_unprivileged: false, device_list_strategy: volume-mounts}
  - {operator: 25.3.2, cdi: false, accept_envvar_unprivileged: false}
  - {operator: 25.3.2, cdi: false, accept_volume_mounts: true, accept_envvar_unprivileged: false}
  - {operator: 25.10.0, cdi: true}
  - {operator: 25.10.0, cdi: true, accept_volume_mounts: true, accept_envvar_unprivileged: false, device_list_strategy: volume-mounts}
  - {operator: 25.10.0, cdi: true, accept_envvar_unprivileged: false}
  - {operator: 25.10.0, cdi: true, accept_volume_mounts: true, accept_envvar_unprivileged: false}
  - {operator: 25.10.0, cdi: false}
  - {operator: 25.10.0, cdi: false, accept_volume_mounts: true, accept_envvar_unprivileged: false, device_list_strategy: volume-mounts}
  - {operator: 25.10.0, cdi: false, accept_envvar_unprivileged: false}
  - {operator: 25.10.0, cdi: false, accept_volume_mounts: true, accept_envvar_unprivileged: false}
  - {operator: [25.3.2, 25.10.0]}
  - {operator: [25.3.2, 25.10.0], accept_volume_mounts: true, accept_envvar_unprivileged: false, device_list_strategy: volume-mounts}
  - {operator: [25.3.2, 25.10.0], accept_envvar_unprivileged: false}
