# Tries a change of your Helm values with no GPU and no image registry.
# `gpu-harness init --values FILE --out gpu-tests` writes the two files that it names. In
# scenario.yaml, set `values` to your values file's path, so that each change to it is tested.
# Replace OWNER/gpu-harness@main with the repository and commit that you take the harness from.
name: GPU stack, pull request
on: pull_request
permissions:
  contents: read
concurrency:
  group: gpu-${{ github.ref }}
  cancel-in-progress: true
jobs:
  emulated:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/gpu-harness@main
        with:
          scenarios: gpu-tests/scenario.yaml
          cluster: gpu-tests/cluster.yaml
          max-time: 25m
