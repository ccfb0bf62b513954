"""A comparison with a baseline, in words that every format shares."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.core.comparison import Comparison, PodShift, Shift, Slowdown
from harness.report.pods import pod_name


class Section(NamedTuple):
    title: str
    mark: str
    """What one of its cells is, in a word or two."""
    entries: list[tuple[str, str]]
    """A cell's id, and what changed in it."""


def sections(comparison: Comparison) -> list[Section]:
    """Those with any entry, the gravest first."""
    kinds: list[tuple[str, str, Sequence[Shift | PodShift | Slowdown]]] = [
        ("new failures", "new failure", comparison.new_failures),
        ("fixes", "fixed", comparison.fixes),
        ("changed pod observations", "pods changed", comparison.changed_pods),
        ("slowdowns", "slower", comparison.slowdowns),
        ("vanished cells", "vanished", comparison.vanished),
        ("added cells", "added", comparison.added),
    ]
    return [
        Section(title, mark, [(change.id, _described(change)) for change in changes])
        for title, mark, changes in kinds
        if changes
    ]


def change_count(comparison: Comparison) -> str:
    counts = [f"{section.title} {len(section.entries)}" for section in sections(comparison)]
    line = ", ".join(counts) or "nothing changed"
    old = len(comparison.still_failing)
    return f"{line}; {old} still failing" if old else line


def _described(change: Shift | PodShift | Slowdown) -> str:
    if isinstance(change, Slowdown):
        return f"{change.phase} took {change.now:.0f} s, up from {change.before:.0f} s"
    if isinstance(change, PodShift):
        pod = pod_name(change.ask, change.runtime_class, change.resource)
        return f"on {change.version}, {pod}: was {change.before}; now {change.now}"
    moved = f"was {change.before or 'absent'}, now {change.now or 'absent'}"
    return f"{moved}: {change.detail}" if change.detail else moved
