#!/usr/bin/env bash
# Installs the locked packages, and names this job and its results.
set -euo pipefail

"$GITHUB_ACTION_PATH/scripts/in-venv" run gpu-harness --version

# New each time, so that an earlier job's results can never stand for this one's.
folder=$(mktemp -d "$RUNNER_TEMP/gpu-harness.XXXXXXXXXX")
echo "results=$folder/results" >>"$GITHUB_OUTPUT"
echo "job=$GITHUB_RUN_ID-${folder##*.}" >>"$GITHUB_OUTPUT"

if [[ -e $INPUT_BASELINE ]]; then
    echo "baseline=found" >>"$GITHUB_OUTPUT"
elif [[ -n $INPUT_BASELINE ]]; then
    echo "::warning::The baseline does not exist, so every failure counts."
fi
