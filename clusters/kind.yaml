# NVIDIA's published chart and images on this machine's own GPUs and driver. Needs Docker, NVIDIA's
# container toolkit and the registries. `gpu-harness doctor --cluster kind` says what is missing.
schema: 1
provider: kind
gpu: real
stack: nvidia
host:
  gpus_per_node: 1
  # allow_changes: [docker]   # lets the harness make nvidia Docker's default runtime
