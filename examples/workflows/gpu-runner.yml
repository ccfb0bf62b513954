# NVIDIA's releases on the real GPUs of a runner of your own.
# Replace OWNER/gpu-harness@main with the repository and commit that you take the harness from.
name: GPU stack, real GPUs
# Never on pull_request: a stranger's change would run with this machine's Docker.
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  gpu:
    runs-on: [self-hosted, linux, x64] # add the label of your GPU runners
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/gpu-harness@main
        with:
          scenarios: |
            smoke
            isolation
            survival
          cluster: kind
          max-time: 2h
