# NVIDIA's published chart and images on the emulated GPU. Needs Docker and their registries.
schema: 1
provider: kind
gpu: emulated
stack: nvidia
