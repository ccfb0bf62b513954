#!/usr/bin/env bash
# Puts the results on the job's page.
set -euo pipefail

if [[ -f $RESULTS/results.json && ! -f $RESULTS/summary.md ]]; then
    # A run that was killed wrote only its cells. Its status was an earlier step's to give.
    "$GITHUB_ACTION_PATH/scripts/in-venv" run gpu-harness report "$RESULTS" --out "$RESULTS" || true
fi

if [[ -f $RESULTS/summary.md ]]; then
    cat "$RESULTS/summary.md"
else
    echo "gpu-harness wrote no results. This job's log says why."
fi >>"$GITHUB_STEP_SUMMARY"
