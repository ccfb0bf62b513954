schema: 1
name: default
description: The upgrade that turns CDI on, with the chart's default values.
matrix:
  operator: [[25.3.2, 25.10.0]]
