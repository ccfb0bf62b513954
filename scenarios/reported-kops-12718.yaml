schema: 1
name: reported-kops-12718
description: >-
  https://github.com/kubernetes/kops/issues/12718. Upstream never confirmed the cause, and the
  report holds three: an instance type with no GPU, a driver from both kops and the operator, and a
  toolkit that edits config.toml while containerd reads config-kops.toml. kops, AWS, a kernel module
  and the operator's driver container do not run here. A KIND node is set up as kops would have
  left it, and a pod that waits for the host's driver to be free stands in for the driver pod.
matrix:
  operator: 25.10.0
faults: [instance-without-gpu, two-driver-owners, kops-containerd-config]
