schema: 1
name: time-slicing
description: Each GPU is shared by four pods, before and after an upgrade. Needs NVIDIA's stack.
matrix:
  operator: [[25.3.2, 25.10.0]]
resources: [nvidia.com/gpu.shared]
values:
  devicePlugin:
    config:
      create: true
      name: time-slicing
      default: shared
      data:
        shared: |
          version: v1
          sharing:
            timeSlicing:
              renameByDefault: true
              resources:
                - {name: nvidia.com/gpu, replicas: 4}
