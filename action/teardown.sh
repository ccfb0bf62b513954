#!/usr/bin/env bash
# Removes what this job left, and nothing of other jobs on the same runner.
set -euo pipefail

collect() { "$GITHUB_ACTION_PATH/scripts/in-venv" run gpu-harness gc --kept --job "$JOB"; }

# The workers of a cancelled run can hold their clusters a while longer.
for pause in 5 15 40; do
    collect && exit
    sleep "$pause"
done
collect && exit
echo "::error::A cluster may still exist. On this runner, run: gpu-harness gc --kept --job $JOB"
exit 3
