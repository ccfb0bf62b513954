"""The command that runs one cell again, from any folder, and keeps its cluster."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.core.secrets import redact
from harness.spec.document import find_cluster, find_scenario
from harness.spec.text import expand_home


def rerun_command(
    cell_id: str, scenarios: Sequence[str], cluster: str | None, candidate: str | None
) -> str:
    """It never says --yes: whoever pastes it agrees to any cost themselves."""
    words = ["gpu-harness", "run", *(_located(each, find_scenario) for each in scenarios)]
    if cluster:
        words += ["--cluster", _located(cluster, find_cluster)]
    if candidate:
        chart = expand_home(Path(candidate))
        words += ["--candidate", str(chart.absolute()) if chart.exists() else candidate]
    return shlex.join(map(redact, [*words, "--cell", cell_id, "--keep"]))


def _located(argument: str, find: Callable[[str], Path]) -> str:
    """A shipped file keeps its name, which also holds on another machine."""
    given = expand_home(Path(argument))
    return str(given.absolute()) if find(argument) == given else argument
