---
dra_release: nvidia-dra-driver-gpu
dra_namespace: nvidia-dra-driver-gpu
