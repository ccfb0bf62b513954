#!/usr/bin/env bash
# Merges shards, or takes this job's own results, and compares them with the baseline.
set -euo pipefail

arguments=(--out "$RESULTS")
[[ -z $HAS_BASELINE ]] || arguments+=(--baseline "$INPUT_BASELINE" --fail-on new)

exec "$GITHUB_ACTION_PATH/scripts/in-venv" run gpu-harness report "${arguments[@]}" \
    -- "${INPUT_MERGE:-$RESULTS}"
