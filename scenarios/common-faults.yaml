schema: 1
name: common-faults
description: Three more faults that sites often meet, each set up, diagnosed and fixed.
matrix:
  operator: 25.10.0
faults: [baseline-pod-security, feature-labels-lost, driver-updated-under-cdi]
