"""One cell's steps: install, probe, upgrade, probe, judge."""

import contextlib
import logging
import time
from collections.abc import Iterator

from harness import releases
from harness.core.cluster import Cluster
from harness.core.errors import HarnessError, StackError
from harness.core.results import CellResult, Hop
from harness.core.vocabulary import Verdict
from harness.core.waits import Deadline
from harness.lifecycle.planning import PlannedCell
from harness.lifecycle.site import SiteUnusable
from harness.probes import Prober, judge
from harness.spec import ClusterSpec
from harness.stack import Stack

_HEALTH_SECONDS = 30

log = logging.getLogger(__name__)


def result_before_running(planned: PlannedCell) -> CellResult:
    return CellResult(
        id=planned.cell.id,
        verdict=Verdict.SKIPPED if planned.skip_reason else Verdict.NOT_RUN,
        reason=planned.skip_reason or "the run ended before this cell did",
        axes=planned.cell.axes.as_json(),
        notes=releases.notes(planned.cell.axes),
    )


class CellRun:
    """What the `gpu_cell` fixture gives: a cell's inputs, and its result so far."""

    def __init__(self, planned: PlannedCell, cluster_spec: ClusterSpec) -> None:
        self.id = planned.cell.id
        self.axes = planned.cell.axes
        self.scenario = planned.cell.scenario
        self.result = result_before_running(planned)
        self._cluster_spec = cluster_spec
        self._hops: list[Hop] = []

    def run(self, cluster: Cluster, stack: Stack, prober: Prober) -> CellResult:
        """Walk the cell's path and judge it. A broken hop does not stop the later ones."""
        values = releases.helm_values(self.axes, self.scenario.values)
        try:
            for position, version in enumerate(self.axes.operator):
                with self.timed("upgrade" if position else "install"):
                    state = (stack.upgrade if position else stack.install)(version, values)
                with self.timed("probe"):
                    log.info("probing pods on %s", version)
                    pods = prober.run_all(self._runtime_classes)
                # Pods also fail when a disk fills up, and that says nothing about the stack.
                cluster.check_alive()
                cluster.wait_for("Ready nodes", cluster.check_healthy, Deadline(_HEALTH_SECONDS))
                self._hops.append(Hop(version=version, stack=state, pods=pods))
        except HarnessError as error:
            self.end_with(error)
        else:
            self._judge()
        return self.result

    def end_with(self, error: BaseException) -> None:
        """Record why the cell stopped early. A failure that a finished hop proved still stands."""
        expected = isinstance(error, HarnessError | AssertionError | OSError)
        reason = str(error) if expected else f"{type(error).__name__}: {error}"
        if self._hops:
            self._judge()
        if self.result.verdict is Verdict.FAILED:
            self.result.reason = f"{self.result.reason} Then the cell stopped: {reason}"
            return
        self.result.reason = reason
        if isinstance(error, SiteUnusable):
            self.result.verdict = Verdict.NOT_RUN
        elif isinstance(error, StackError | AssertionError):
            self.result.verdict = Verdict.FAILED
        else:
            self.result.verdict = Verdict.ERROR

    @contextlib.contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            seconds = self.result.seconds
            seconds[phase] = round(seconds[phase] + time.monotonic() - started, 1)

    @property
    def _runtime_classes(self) -> tuple[str, ...]:
        return self.scenario.runtime_classes or self._cluster_spec.runtime_classes

    def _judge(self) -> None:
        values = releases.helm_values(self.axes, self._cluster_spec.values, self.scenario.values)
        settings = releases.settings_from(values)
        found = judge(self.axes, self.scenario, settings, self._runtime_classes, self._hops)
        result = self.result
        result.verdict, result.reason = found.verdict, found.reason
        result.violations, result.changes = list(found.violations), list(found.changes)
        result.notes = [*releases.notes(self.axes), *found.notes]
        result.hops = self._hops[: len(self.axes.operator) - 1]
        if len(self._hops) == len(self.axes.operator):
            result.pods, result.stack = self._hops[-1].pods, self._hops[-1].stack
