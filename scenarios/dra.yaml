schema: 1
name: dra
description: Pods get their GPU through a ResourceClaim. Needs NVIDIA's stack.
matrix:
  operator: 25.10.0
  dra: 25.8.1
