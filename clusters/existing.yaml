# Probes the GPU stack that a cluster already runs. Copy this file, and name your context.
schema: 1
provider: existing
gpu: real
stack: nvidia
existing:
  kubeconfig: ~/.kube/config
  context: name-your-context
  # allow: privileged-pods    # or node-commands, or install; each includes those before it
