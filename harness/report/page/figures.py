"""The tables and bars of one cell on the page."""

from collections import defaultdict
from typing import NamedTuple

from harness.core.results import CellResult, Pod
from harness.core.vocabulary import Ask
from harness.report.cells import phases, stops
from harness.report.pods import WHOLE_GPU, proves_nothing, what_it_got

_WHO = {
    Ask.RESOURCE: "requests a GPU",
    Ask.CLAIM: "claims a GPU",
    Ask.CUDA: "runs CUDA",
    Ask.NOTHING: "asks for nothing",
    Ask.ENV: "sets the variable",
    Ask.MOUNT: "asks by a mount",
    Ask.ENV_PRIVILEGED: "sets it, privileged",
}
_SHOULD = {
    "gpu": "should get its GPU",
    "nothing": "should get nothing",
    "unchanged": "should not change",
    "any": "not judged",
    None: "no expectation recorded",
}


class Outcome(NamedTuple):
    got: str
    should: str
    state: str
    """`held`, `broken`, `unproven` or `free`."""


class Row(NamedTuple):
    ask: Ask
    who: str
    where: str
    """The resource and the node, where they tell rows apart."""


class PodTable(NamedTuple):
    version: str
    classes: list[str]
    rows: dict[Row, dict[str, Outcome]]
    broken: bool


class Bar(NamedTuple):
    phase: str
    seconds: float
    start: float
    width: float
    """Both in percent of the cell's time."""


def pod_tables(cell: CellResult) -> list[PodTable]:
    """One for each step that was probed."""
    return [_pod_table(version, pods) for version, _, pods in stops(cell) if pods]


def timeline(cell: CellResult) -> list[Bar]:
    timed = phases(cell)
    total, elapsed, bars = sum(timed.values()), 0.0, []
    for phase, seconds in timed.items():
        start, width = (round(part / total * 100, 1) for part in (elapsed, seconds))
        bars.append(Bar(phase, seconds, start, width))
        elapsed += seconds
    return bars


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _pod_table(version: str, pods: list[Pod]) -> PodTable:
    several_nodes = len({pod.node for pod in pods}) > 1
    rows: dict[Row, dict[str, Outcome]] = defaultdict(dict)
    for pod in pods:
        where = [None if pod.resource in WHOLE_GPU else pod.resource, several_nodes and pod.node]
        row = Row(pod.ask, _WHO[pod.ask], ", ".join(part for part in where if part))
        rows[row][pod.runtime_class] = Outcome(what_it_got(pod), _SHOULD[pod.expected], _state(pod))
    classes = list(dict.fromkeys(pod.runtime_class for pod in pods))
    return PodTable(version, classes, dict(rows), any(pod.as_expected is False for pod in pods))


def _state(pod: Pod) -> str:
    if pod.as_expected is None:
        return "unproven" if proves_nothing(pod) else "free"
    return "held" if pod.as_expected else "broken"
