schema: 1
name: smoke
description: One install with the chart's default values, to show that a machine or cluster file works.
matrix:
  operator: 25.10.0
