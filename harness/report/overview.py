"""What there is to say about a whole run, in words that every format shares."""

from collections import Counter

from harness.core.errors import ExitStatus
from harness.core.results import FAILING, RunResult
from harness.core.vocabulary import Verdict
from harness.core.wording import counted

_STAND_IN_CAVEAT = "A pass on the stand-in says nothing about NVIDIA's code."
_HEADLINES = {ExitStatus.GOOD: "Passed", ExitStatus.FAILED: "Failed"}


def choices(run: RunResult) -> list[tuple[str, str]]:
    shard = [("shard", f"{run.shard.index}/{run.shard.count}")] if run.shard else []
    return [("provider", run.provider), ("gpu", run.gpu), ("stack", run.stack), *shard]


def caveats(run: RunResult) -> list[str]:
    parts = [part if ": " in part else f"substituted: {part}" for part in run.substituted]
    return [*parts, _STAND_IN_CAVEAT] if run.stack == "stand-in" else parts


def headline(run: RunResult) -> str:
    status = run.status_given(failures=any(cell.verdict in FAILING for cell in run.cells))
    return _HEADLINES.get(status, "No verdict")


def count_line(run: RunResult) -> str:
    counts = Counter(cell.verdict for cell in run.cells)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    parts = [": ".join(filter(None, [counted(len(run.cells), "cell"), tally]))]
    if tried := [cell.reproduced for cell in run.cells if cell.reproduced is not None]:
        parts.append("reproduced" if any(tried) else "not reproduced")
    if run.errors:
        parts.append(counted(len(run.errors), "run error"))
    if run.interrupted:
        parts.append("interrupted")
    elif counts.keys() <= {Verdict.SKIPPED}:
        parts.append("nothing was judged")
    return "; ".join(parts)
