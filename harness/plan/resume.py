"""Which cells of an earlier run still stand."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from harness.core.cell_files import copies, copy_into
from harness.core.errors import InfrastructureError, InputError, Problem
from harness.core.paths import cell_folder
from harness.core.process import scratch_folder
from harness.core.results import CellResult, RunResult, StackState
from harness.core.vocabulary import Verdict
from harness.plan.cells import Plan, PlannedCell, Resumed
from harness.plan.digests import CellDigests, is_local
from harness.report.folder import OutputFolder
from harness.spec import CANDIDATE, ClusterSpec, KnownIssue, Step
from harness.stack import charts, gpu_of, registry, stack_of

_JUDGED = (Verdict.PASSED, Verdict.FAILED, Verdict.KNOWN_ISSUE, Verdict.FLAKY)
_NOTE = "kept from an earlier run with the same inputs"

log = logging.getLogger(__name__)


def refuse_to_drop(earlier: RunResult, cells: Sequence[PlannedCell]) -> None:
    """For results that are about to be replaced."""
    ours = {each.cell.id for each in cells if not each.skip_reason}
    if lost := [c.id for c in earlier.cells if c.verdict in _JUDGED and c.id not in ours]:
        message = f"would lose {len(lost)} finished cell(s) that this run lacks, such as {lost[0]}"
        advice = "Give the earlier run's scenarios, -k and --shard, or another folder with --out."
        raise InputError([Problem("--resume", None, message, advice)])


def resume(plan: Plan, earlier: RunResult) -> Plan:
    """The plan, with the finished cells that need not run again."""
    kept = {
        result.id: result.model_copy(update={"notes": list(dict.fromkeys([*result.notes, _NOTE]))})
        for result in _unchanged(plan, earlier.cells)
    }
    log.info("resuming: %d finished cell(s) are kept", len(kept))
    starts = [*earlier.earlier_starts, *filter(None, [earlier.started])]
    return replace(plan, resumed=Resumed(kept, earlier.environment if kept else {}, starts))


def carry_over(plan: Plan, earlier: RunResult) -> Plan:
    """The plan of a new run, with the verdicts that nothing has happened to since."""
    if gpu_of(plan.cluster).is_hardware or not plan.cluster.nodes_are_containers:
        log.info("every cell runs: the hosts and their driver have no digest to verify")
        return plan
    settled = [c for c in earlier.cells if c.verdict is not Verdict.FLAKY and not c.is_unconfirmed]
    began = min(earlier.earlier_starts, default=earlier.started or "an earlier run")
    kept = {
        result.id: result.model_copy(update={"carried_from": result.carried_from or began})
        for result in _unchanged(plan, settled)
    }
    log.info("%d unchanged cell(s) are carried over", len(kept))
    return replace(plan, resumed=Resumed(kept, earlier.environment if kept else {}))


def _unchanged(plan: Plan, results: Iterable[CellResult]) -> list[CellResult]:
    """The judged ones whose inputs are the plan's. Says why any others must run again."""
    finished = {cell.id: cell for cell in results if cell.verdict in _JUDGED}
    inputs, downloads = CellDigests(plan.cluster, plan.cells), Downloads(plan.cluster)
    kept, repeated = [], defaultdict(list)
    for planned in plan.cells:
        if planned.skip_reason or not (result := finished.get(planned.cell.id)):
            continue
        if result.inputs is None:
            doubt: str | None = "the earlier run has no digest of their inputs"
        elif result.inputs != inputs.of(planned):
            doubt = "the scenario, the cluster file, a chart or the harness has changed"
        elif any(issue.has_expired for issue in _accepting(planned, result)):
            doubt = "a known issue has expired"
        else:
            doubt = downloads.doubt(planned, result)
        if doubt:
            repeated[doubt].append(result.id)
        else:
            kept.append(result)
    for reason, ids in repeated.items():
        log.info("%d finished cell(s) run again, such as %s: %s", len(ids), ids[0], reason)
    return kept


def _accepting(planned: PlannedCell, result: CellResult) -> list[KnownIssue]:
    names = {use.name for use in result.known_issues if use.state == "accepted"}
    return [issue for issue in planned.cell.scenario.known_issues if issue.name in names]


def logs_to_carry(resumed: Resumed, old: Path, new: Path) -> dict[str, dict[Path, Path]]:
    """By cell, where the earlier run has another folder."""
    folders = {cell: (cell_folder(old, cell), cell_folder(new, cell)) for cell in resumed.kept}
    return {
        cell: copies(source, target)
        for cell, (source, target) in folders.items()
        if source.resolve() != target.resolve()
    }


def carry_logs(carried: dict[str, dict[Path, Path]], room: OutputFolder) -> None:
    room.clear(carried)
    for cell, wanted in carried.items():
        copy_into(cell_folder(room.folder, cell), wanted)


class Downloads:
    """Are the charts and images that a cell ran with still the ones that their names give?

    Asks about each once. Local files are left to `CellDigests`.
    """

    def __init__(self, spec: ClusterSpec) -> None:
        self._spec = spec
        self._chart_doubt = cache(self._doubt_about_chart)
        self._image_doubt = cache(self._doubt_about_image)
        self._archived = cache(lambda: registry.images_in(spec.image_archives))

    def doubt(self, planned: PlannedCell, result: CellResult) -> str | None:
        """Why the result may no longer hold, if there is a reason."""
        spec, steps = self._spec, planned.cell.axes.steps
        if planned.probes_only:
            return "the cluster itself may have changed"
        if "packages" in (spec.host.driver, spec.host.toolkit):
            return "the hosts' packages have no digest to verify"
        if stack_of(spec).is_built_here and CANDIDATE not in planned.cell.axes.operator:
            return None  # built from the harness's own code
        states = [hop.stack for hop in result.hops] + ([result.stack] if result.stack else [])
        if len(states) != len(steps) or not all(state.image_digests for state in states):
            return "they stopped before all their charts and images were recorded"
        return next(filter(None, map(self._doubt_about_step, steps, states)), None)

    def _doubt_about_step(self, step: Step, state: StackState) -> str | None:
        doubt = self._chart_doubt("operator", step.operator, state.chart_digest)
        if step.dra:
            doubt = doubt or self._chart_doubt(
                "DRA", step.dra, state.dra and state.dra.chart_digest
            )
        images = state.image_digests | (state.dra.image_digests if state.dra else {})
        return doubt or next(filter(None, map(self._image_doubt, images, images.values())), None)

    def _doubt_about_chart(self, kind: str, version: str, recorded: str | None) -> str | None:
        spec = self._spec
        source = spec.dra_chart_for(version) if kind == "DRA" else spec.chart_for(version)
        if is_local(source) or (source is None and stack_of(spec).is_built_here):
            return None
        obtain = charts.dra_chart if kind == "DRA" else charts.operator_chart
        try:
            with scratch_folder() as scratch:
                now = obtain(spec, version, scratch).digest
        except InfrastructureError as error:
            return f"the {kind} chart {version} cannot be verified: {error}"
        return None if now == recorded else f"the {kind} chart {version} has changed"

    def _doubt_about_image(self, image: str, recorded: str) -> str | None:
        name = registry.ImageName.read(image)
        if "@" in image or name.host.endswith(".invalid") or name in self._archived():
            return None  # pinned, built by the harness, or in an archive
        try:
            now = registry.digest_of(name, self._spec.mirror.pull_secret)
        except InfrastructureError as error:
            return f"the image {image} cannot be verified: {error}"
        return None if now == recorded else f"the tag of {image} has moved"
