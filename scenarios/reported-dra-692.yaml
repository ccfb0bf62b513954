schema: 1
name: reported-dra-692
description: >-
  https://github.com/kubernetes-sigs/dra-driver-nvidia-gpu/issues/692. The driver works, but its
  library lies in plain /usr/lib, where the DRA driver's init container does not search. The
  reporter confirmed this cause. NVIDIA's DRA driver does not run here: an init container that
  searches the same directories stands in for its own, and the probes use the device plugin.
matrix:
  operator: 25.10.0
faults: [library-in-usr-lib]
