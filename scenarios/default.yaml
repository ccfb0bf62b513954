schema: 1
name: default
description: The upgrade that turns CDI on, with the chart's defaults and with hardened values.
include:
  - operator: [25.3.2, 25.10.0]
  - operator: [25.3.2, 25.10.0]
    accept_volume_mounts: true
    accept_envvar_unprivileged: false
    device_list_strategy: volume-mounts
known_issues:
  - name: with CDI on, the volume-mounts strategy gives pods a device but no driver
    link: https://github.com/NVIDIA/gpu-operator/issues/1876
    when: {device_list_strategy: volume-mounts}
    breaks:
      - {ask: resource, symptom: device-only}
