"""One worker's cells in turn: which cluster each gets, and when a result is confirmed afresh."""

import contextlib
import logging
from collections.abc import Iterator, Sequence

from harness.core.cluster import Cluster
from harness.core.errors import HarnessError, InfrastructureError, NoClusterAvailable
from harness.core.process import scratch_folder
from harness.core.results import UNCONFIRMED, UNJUDGED, CellResult
from harness.core.vocabulary import Verdict
from harness.core.waits import Deadline
from harness.plan.cells import PlannedCell
from harness.plan.chains import leads_into
from harness.pool import limits
from harness.pool.pool import Pool
from harness.probes import Prober
from harness.releases.hazards import assess
from harness.releases.site import Site
from harness.run.attempt import Attempt, History, result_before_running
from harness.run.kept.attempt import KeptAttempt
from harness.run.own_tests.outcome import OwnTest
from harness.run.upgrade_path import timed
from harness.spec import Values
from harness.stack import Installation, gpu_of, is_start_of, prober_for
from harness.stack.inventory import Inventory

Tenant = Attempt | OwnTest

log = logging.getLogger(__name__)


class CellRunner:
    """For each cell, enter `cluster_for`, and within it call `run`."""

    def __init__(self, pool: Pool, *, fresh: bool = False) -> None:
        self._pool, self._spec = pool, pool.spec
        self._reuses = limits.reuses(pool.provider, keep=pool.keeps, fresh=fresh)
        self._last: Tenant | None = None
        """The last to have had the shared cluster."""
        self._inventory: Inventory | None = None
        """From before that one, if it was a hand-written test, which may do anything."""
        self._spoiled_by: str | None = None

    def attempt_at(self, planned: PlannedCell) -> Attempt:
        return (KeptAttempt if self._pool.keeps else Attempt)(planned, self._spec)

    @contextlib.contextmanager
    def cluster_for(self, cell: Tenant) -> Iterator[Cluster]:
        """For a test that may share it."""
        provider = self._pool.provider
        if reason := provider.time_obstacle(self._longest(cell)):
            self._pool.release()
            raise NoClusterAvailable(reason)
        if self._may_share(cell):
            cluster = self._used_cluster(cell) or self._fresh_cluster(cell)
            self._spoiled_by, self._inventory = "its objects could not be listed", None
            if isinstance(cell, OwnTest):
                deadline = Deadline.stretched(self._spec.timeouts.teardown)
                is_new = cell.result.cluster_use == "fresh"
                self._inventory = Inventory(cluster, deadline, is_new=is_new)
            self._spoiled_by = None
            yield cluster
            return
        with contextlib.ExitStack() as lease:
            with cell.timed("provision"):
                cluster = lease.enter_context(self._pool.lease(cell.platform))
            cell.result.cluster_use = None if provider.spec.is_borrowed else "fresh"
            yield cluster

    def spoil(self, reason: str | None) -> None:
        """Given a reason, no reset of the shared cluster is to be trusted."""
        self._spoiled_by = reason

    def run(
        self, cell: Attempt, cluster: Cluster, stack: Installation, prober: Prober
    ) -> CellResult:
        result, path = cell.run(cluster, stack, prober), cell.path
        assert path
        was_used = result.cluster_use in ("reset", "continued")
        if was_used and is_surprising(result, path.values, path.classes, self._spec.provider):
            prober.close()
            self._confirm(cell)
        return cell.result

    def _longest(self, cell: Tenant) -> float:
        """The seconds that its timeouts allow, from a new cluster or a reset to the deletion."""
        each, steps = self._spec.timeouts, len(cell.axes.steps) if isinstance(cell, Attempt) else 1
        work = each.install + (steps - 1) * each.upgrade + steps * each.probe
        if isinstance(cell, Attempt):
            work += len(cell.planned.cell.scenario.day_two) * each.upgrade
        return each.provision + work + each.teardown

    def _may_share(self, cell: Tenant) -> bool:
        if isinstance(cell, OwnTest):
            return self._reuses
        # Links that an earlier validator made in /dev/char would keep a survivor's GPUs for it.
        needs_new_dev = cell.axes.survival is True and gpu_of(self._spec).is_hardware
        gets_new_dev = needs_new_dev and self._pool.provider.is_disposable
        return self._reuses and not (cell.planned.needs_own_cluster or gets_new_dev)

    def _used_cluster(self, cell: Tenant) -> Cluster | None:
        """Either nothing is on it, or just what the cell's own first steps would have put there."""
        last, self._last = self._last, cell
        if not (last and (cluster := self._pool.as_it_is())):
            return None
        if last.changes_nodes or not self._pool.shares(cell.platform):
            return None
        try:
            if self._spoiled_by:
                raise InfrastructureError(self._spoiled_by)
            if isinstance(cell, Attempt) and (history := self._shared_hops(last, cell, cluster)):
                log.info("going on from %s", last.id)
                cell.add_note(f"its first steps are those of {last.id}, which ran just before")
                cell.earlier, cell.result.cluster_use = history, "continued"
            else:
                with cell.timed("reset"):
                    self._pool.reset(last.installed_values)
                    if self._inventory:
                        deadline = Deadline.stretched(self._spec.timeouts.teardown)
                        cluster.wait_for(
                            "the last test's objects to go", self._inventory.verify, deadline
                        )
                cell.result.cluster_use = "reset"
        except InfrastructureError as error:
            reason = f"{cluster.name} was not clean after {last.id}: {error}"
            self._pool.give_up_shared(reason)
            cell.add_note(f"its cluster is a replacement: {reason}")
            return None
        return cluster

    def _shared_hops(self, last: Tenant, cell: Attempt, cluster: Cluster) -> History | None:
        """All of the last cell's hops, if they are this cell's first ones."""
        if not isinstance(last, Attempt):
            return None
        history = last.history if leads_into(last.planned, cell.planned) else None
        if history and is_start_of(cell.planned.requests, history.stack, cluster, self._spec):
            return history
        return None

    def _fresh_cluster(self, cell: Tenant) -> Cluster:
        self._last = cell
        with cell.timed("provision"):
            cluster = self._pool.fresh(cell.platform)
        cell.result.cluster_use = "fresh"
        return cluster

    def _confirm(self, cell: Attempt) -> None:
        first = cell.result
        if not self._pool.may_replace:
            cell.result = _unconfirmed(first, "its cluster is replaced only with --replace")
            return
        log.info("%s: %s, which was not expected; repeating it afresh", cell.id, first.verdict)
        # Until then there is no verdict, and an interrupt must not find one.
        cell.result = result_before_running(cell.planned)
        with timed(first.seconds, "confirm"):
            fresh = self._repeat_afresh(cell)
        cell.result = settle(first, fresh).model_copy(update={"seconds": first.seconds})

    def _repeat_afresh(self, cell: Attempt) -> CellResult:
        again = Attempt(cell.planned, self._spec)
        if cell.log_dir:
            again.log_dir, again.out = cell.log_dir / "confirmation", cell.out
        with scratch_folder() as scratch:
            try:
                cluster = self._fresh_cluster(again)
                stack = Installation(cluster, self._spec, again.log_dir or scratch)
                with contextlib.closing(prober_for(cluster, self._spec)) as prober:
                    again.run(cluster, stack, prober)
            except (HarnessError, OSError) as error:
                again.end_with(error)
        return again.result


def is_surprising(
    result: CellResult,
    values: Sequence[Values],
    classes: Sequence[Sequence[str]],
    distribution: str,
) -> bool:
    """Whether something that an earlier cell left could be why. `values` and `classes` are by hop.

    A pass where the release data foretells a break is as suspect as a failure that it does not.
    """
    if result.verdict is Verdict.KNOWN_ISSUE:
        return False
    versions = [hop.version for hop in result.hops] + [result.version or ""]
    if result.verdict is Verdict.ERROR or not result.version or len(versions) != len(values):
        return True
    foretold = {
        (version, each.ask, each.runtime_class, each.symptom)
        for version, at_hop, judged in zip(versions, values, classes, strict=True)
        for hazard in assess(at_hop, version, site=Site(distribution)).hazards
        for each in hazard.breaks
        if each.runtime_class in judged
    }
    return _breaks(result) != foretold or (result.verdict is Verdict.FAILED and not foretold)


def settle(first: CellResult, fresh: CellResult) -> CellResult:
    """`first` ran on a shared cluster."""
    if fresh.verdict in UNJUDGED:
        return _unconfirmed(first, f"the rerun had no verdict: {fresh.reason}")
    if first.verdict is Verdict.ERROR:  # no verdict, so nothing to disagree with
        note = f"rerun on a fresh cluster, after an error on a shared one: {first.reason}"
        return fresh.model_copy(update={"notes": [*fresh.notes, note]})
    if _likeness(first) == _likeness(fresh):
        return first.model_copy(update={"notes": [*first.notes, "confirmed on a fresh cluster"]})
    reason = f"On a shared cluster: {_outcome(first)} On a fresh one: {_outcome(fresh)}"
    failing = fresh if first.verdict is Verdict.PASSED else first
    return failing.model_copy(update={"verdict": Verdict.FLAKY, "reason": reason})


def _unconfirmed(first: CellResult, why: str) -> CellResult:
    doubt = f"{UNCONFIRMED}, since {why}"
    if first.verdict is not Verdict.PASSED:
        return first.model_copy(update={"notes": [*first.notes, doubt]})
    reason = f"It passed on a shared cluster, where a break was expected. That is {doubt}"
    return first.model_copy(update={"verdict": Verdict.ERROR, "reason": reason, "reproduced": None})


def _breaks(result: CellResult) -> set[tuple[str, ...]]:
    """Without nodes, whose names differ between clusters."""
    pods = {(v.version, v.ask, v.runtime_class, v.symptom) for v in result.violations}
    return {*pods, *((each.version, each.name) for each in result.checks_that("broke"))}


def _likeness(result: CellResult) -> object:
    return result.verdict, _breaks(result), [each.held for each in result.workloads]


def _outcome(result: CellResult) -> str:
    return f"{result.verdict}. {result.reason}" if result.reason else f"{result.verdict}."
