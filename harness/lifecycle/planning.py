"""From the user's files to cells, with every problem found before anything is created."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from harness import releases, spec
from harness.core.errors import InputError, Problem
from harness.embedded import standin
from harness.spec import Cell, ClusterSpec, Scenario, Values

T = TypeVar("T")

DEFAULT_CLUSTER = "embedded"
DEFAULT_SCENARIO = "default"


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    skip_reason: str | None


@dataclass(frozen=True)
class Plan:
    cluster: ClusterSpec
    cells: list[PlannedCell]


def read_cluster(name_or_path: str) -> ClusterSpec:
    cluster = _load_cluster(name_or_path)
    if problems := list(_unavailable(cluster)):
        raise InputError(problems)
    return cluster


def check_version(cluster: ClusterSpec, written: str, flag: str) -> str:
    version = spec.without_v(written)
    if not re.match(r"\d+\.\d+\.\d+", version):
        advice = f"Write all three numbers, as in {releases.known_versions()[-1]}."
        raise InputError([Problem(flag, None, f"{written!r} is not a version", advice)])
    if missing := _missing_release(cluster, version):
        raise InputError([Problem(flag, None, *missing)])
    return version


def make_plan(scenarios: Sequence[str], cluster: str) -> Plan:
    problems: list[Problem] = []

    def attempt(read: Callable[[str], T], argument: str) -> T | None:
        try:
            return read(argument)
        except InputError as error:
            problems.extend(error.problems)
            return None

    if site := attempt(_load_cluster, cluster):
        problems.extend(_unavailable(site))
    by_slug: dict[str, Scenario] = {}
    planned: list[PlannedCell] = []
    for argument in scenarios or [DEFAULT_SCENARIO]:
        if not (cells := attempt(_read_cells, argument)):
            continue
        scenario = cells[0].scenario
        earlier = by_slug.setdefault(scenario.slug, scenario)
        if not earlier.path.samefile(scenario.path):
            message = f"{earlier.path} is also named {scenario.slug}, so their cells would clash"
            problems.append(Problem(*scenario.locate("name"), message, "Rename one of them."))
        if site:
            problems.extend(_cannot_be_had(site, scenario, cells))
        if site and earlier is scenario:
            planned += [PlannedCell(cell, _skip_reason(site, cell)) for cell in cells]
    if problems or site is None:
        raise InputError(problems)
    return Plan(site, planned)


def _load_cluster(argument: str) -> ClusterSpec:
    return spec.load_cluster(spec.find_cluster(argument))


def _unavailable(cluster: ClusterSpec) -> Iterator[Problem]:
    if cluster.stack == "stand-in":
        yield from _unmodelled_settings(cluster, [], cluster.values)


def _read_cells(argument: str) -> list[Cell]:
    return spec.expand(spec.load_scenario(spec.find_scenario(argument), releases.known_versions()))


def _skip_reason(cluster: ClusterSpec, cell: Cell) -> str | None:
    if cell.forced:
        return None
    return releases.skip_reason(
        cell.axes, releases.helm_values(cell.axes, cluster.values, cell.scenario.values)
    )


def _cannot_be_had(
    cluster: ClusterSpec, scenario: Scenario, cells: Sequence[Cell]
) -> Iterator[Problem]:
    versions = list(dict.fromkeys(v for cell in cells for v in cell.axes.operator))
    for version in versions:
        if missing := _missing_release(cluster, version):
            yield Problem(*scenario.locate("matrix", "operator", version), *missing)
    if cluster.stack == "stand-in":
        modelled = [version for version in versions if version in standin.versions()]
        yield from _unmodelled_settings(scenario, modelled, scenario.values)


def _missing_release(cluster: ClusterSpec, version: str) -> tuple[str, str] | None:
    """What is wrong, and what to do about it."""
    chart = cluster.chart_for(version)
    if chart and "://" not in chart and not Path(chart).exists():
        advice = f"Put it there, or change `chart` in {cluster.path}."
        return f"there is no chart for {version} at {chart}", advice
    if cluster.stack == "stand-in" and version not in standin.versions():
        known = ", ".join(standin.versions())
        advice = f"It has {known}. `--cluster kind-emulated` runs any release."
        return f"the stand-in does not model {version}", advice
    return None


def _unmodelled_settings(
    file: Scenario | ClusterSpec, versions: Sequence[str], values: Values
) -> Iterator[Problem]:
    advice = "Remove it, or run NVIDIA's own stack with `--cluster kind-emulated`."
    for version in versions or standin.versions()[-1:]:
        for refusal in standin.refusals(version, values):
            yield Problem(*file.locate("values", *refusal.path), refusal.reason, advice)
