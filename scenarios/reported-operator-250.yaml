schema: 1
name: reported-operator-250
description: >-
  https://github.com/NVIDIA/gpu-operator/issues/250. Upstream never confirmed the cause, and the
  report fits two: containerd's CRI plugin is disabled, or the toolkit configures a runtime that
  kubelet does not use. The reporter's kubelet used Docker, which Kubernetes has not supported since
  1.24. Here it uses containerd, and a second containerd stands in for the unused runtime.
matrix:
  operator: 25.10.0
faults: [cri-plugin-disabled, toolkit-on-other-runtime]
