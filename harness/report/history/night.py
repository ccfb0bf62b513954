"""What is kept of one night, and what differed for a cell between two."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from harness.core.results import FAILING, CellResult, RunResult, StackState
from harness.core.vocabulary import Verdict
from harness.report.cells import operator_path, steps_of, stops
from harness.report.details import symptoms
from harness.report.overview import count_line, headline, stale_issues
from harness.report.platforms import platform_facts
from harness.report.shifts import Seen

BROKEN = FAILING | {Verdict.KNOWN_ISSUE}

_DIGITS_OF_A_DIGEST = 12
_LONGEST_SUMMARY = 300

Facts = dict[str, str]


class NightCell(Seen):
    path: list[str]
    steps: tuple[int, ...] = ()
    """What was running at each step that converged, by its place in the night's `facts`."""
    values: int | None = None
    """Likewise, the digests of the user's values."""
    nodes: int | None = None
    """Likewise, the platform that its nodes reported."""
    inputs: str | None = None
    carried_from: str | None = None
    summary: str = ""
    """This and the rest are only for a cell that broke."""
    broke_at: str | None = None
    issues: tuple[str, ...] = ()
    bisect: str | None = None


class Night(BaseModel):
    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    format_version: Literal[1] = Field(alias="gpu-harness-night")
    started: AwareDatetime
    provider: str
    gpu: str
    stack: str
    substituted: list[str] = []
    platform: Facts = {}
    resolved: dict[str, str] = {}
    headline: str = ""
    counts: str = ""
    stale_issues: list[str] = []
    errors: list[str] = []
    retired: list[str] = []
    facts: list[Facts] = []
    """Each once, since most cells share theirs."""
    cells: list[NightCell]

    @model_validator(mode="after")
    def _has_its_facts(self) -> "Night":
        places = {at for c in self.cells for at in (*c.steps, c.values, c.nodes) if at is not None}
        if not all(0 <= at < len(self.facts) for at in places):
            raise ValueError("a cell names facts that are not there")
        return self

    def conclude(self, run: RunResult) -> None:
        """Once the run has been compared, which can add errors."""
        self.headline, self.counts = headline(run), count_line(run)
        self.stale_issues, self.errors = stale_issues(run), run.errors

    @property
    def when(self) -> str:
        return f"{self.started.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


class Sighting(NamedTuple):
    night: Night
    cell: NightCell

    @property
    def ran(self) -> str:
        return self.cell.carried_from or self.night.when

    def only_repeats(self, earlier: "Sighting") -> bool:
        """It was carried over, and so is no new evidence."""
        now, was = self.cell, earlier.cell
        return bool(now.carried_from) and (now.verdict, now.inputs) == (was.verdict, was.inputs)


def night_of(run: RunResult, retired: Collection[str] = ()) -> Night:
    """Results that do not say when they began count as this moment's."""
    started = datetime.now(UTC)
    with contextlib.suppress(ValueError, OverflowError):
        started = datetime.fromisoformat(run.started or "").astimezone(UTC)
    places: dict[tuple[tuple[str, str], ...], int] = {}

    def place(facts: Facts) -> int:
        return places.setdefault(tuple(facts.items()), len(places))

    cells = []
    for cell in run.cells:
        kept = NightCell(**dict(Seen.of(cell)), path=list(operator_path(cell)))
        kept.steps = tuple(place(_running(stack)) for _, stack, _ in stops(cell) if stack)
        kept.values = None if cell.value_digests is None else place(cell.value_digests)
        kept.nodes = place(platform_facts(cell.platform)) if cell.platform else None
        kept.inputs = cell.inputs and _short(cell.inputs)
        kept.carried_from = cell.carried_from
        if cell.verdict in BROKEN:
            _add_the_break(kept, cell)
        cells.append(kept)
    return Night(
        format_version=1,
        started=started,
        provider=run.provider,
        gpu=run.gpu,
        stack=run.stack,
        substituted=run.substituted,
        platform={"cluster": run.cluster, **run.environment},
        resolved=run.resolved,
        retired=list(retired),
        facts=list(map(dict, places)),
        cells=cells,
    )


def changes(before: Sighting, after: Sighting) -> list[str]:
    """The likeliest to matter first. Empty if nothing that was recorded differs."""
    old, new = before.cell, after.cell
    found = []
    if old.path != new.path:
        found.append(f"operator: {' → '.join(old.path)} became {' → '.join(new.path)}")
    if old.values is not None and new.values is not None:
        found += _value_changes(before.night.facts[old.values], after.night.facts[new.values])
    if old.nodes is not None and new.nodes is not None:
        found += _differing(before.night.facts[old.nodes], after.night.facts[new.nodes])
    found += _differing(before.night.platform, after.night.platform)
    for was, now in zip(old.steps, new.steps, strict=False):
        found += _differing(before.night.facts[was], after.night.facts[now])
    if not found and old.inputs and new.inputs and old.inputs != new.inputs:
        return ["the scenario, the cluster file or the harness's code"]
    return list(dict.fromkeys(found))


def _add_the_break(kept: NightCell, cell: CellResult) -> None:
    said = cell.explanation.summary if cell.explanation else next(iter(symptoms(cell)), "")
    kept.summary = said if len(said) <= _LONGEST_SUMMARY else f"{said[:_LONGEST_SUMMARY]}…"
    broken = (step.version for step in steps_of(cell) if step.outcome in ("broke", "stopped"))
    kept.broke_at, kept.bisect = next(broken, None), cell.bisect
    kept.issues = tuple(
        ", ".join(filter(None, [use.name, use.link, use.expires and f"until {use.expires}"]))
        for use in cell.known_issues
        if use.state == "accepted"
    )


def _running(stack: StackState) -> Facts:
    def at(name: str, digest: str | None) -> str:
        return f"{name}@{_short(digest)}" if digest else name

    images = {
        f"image of {workload}": at(image, stack.image_digests.get(image))
        for workload, image in stack.images.items()
    }
    facts = {"chart": at(stack.chart_version, stack.chart_digest), **images}
    if dra := stack.dra:
        facts["DRA chart"] = at(dra.chart_version, dra.chart_digest)
        facts |= {f"image {name}": _short(digest) for name, digest in dra.image_digests.items()}
    return facts


def _short(digest: str) -> str:
    return digest.rpartition(":")[2][:_DIGITS_OF_A_DIGEST]


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    """What only one night recorded says nothing."""
    for name, now in new.items():
        if (was := old.get(name, now)) != now:
            yield f"{name}: {was} became {now}"


def _value_changes(old: Facts, new: Facts) -> Iterator[str]:
    for name in old | new:
        if old.get(name) != new.get(name):
            how = "added" if name not in old else "changed" if name in new else "removed"
            yield f"value {name} was {how}"
