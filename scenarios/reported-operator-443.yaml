schema: 1
name: reported-operator-443
description: >-
  https://github.com/NVIDIA/gpu-operator/issues/443. Upstream never confirmed the cause. The best
  fit is that SUSE opens the device nodes only to root:video, while nvidia-container-cli calls NVML
  as nobody. SLES and that program do not run here: the device nodes get SUSE's owner and mode, and
  the stand-in's runtime drops its privileges in the same way. 25.3.2 still has that legacy mode.
matrix:
  operator: 25.3.2
faults: [devices-for-video-group]
