"""Keeps a run's result files whole and current, whenever the run ends."""

import contextlib
import logging
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from harness import stack
from harness.core.interrupts import uninterrupted
from harness.core.results import CellResult, RunResult
from harness.core.secrets import redact
from harness.core.vocabulary import Verdict
from harness.lifecycle.cell_run import result_before_running
from harness.lifecycle.planning import Plan
from harness.report import remove_results, write_results

_RESERVE_BYTES = 1 << 20

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, plan: Plan, folder: Path | None) -> None:
        cluster = plan.cluster
        self.run = RunResult(
            provider=cluster.provider,
            gpu=cluster.gpu,
            stack=cluster.stack,
            cluster=cluster.name,
            substituted=stack.substituted(cluster),
            environment={"gpu-harness": version("gpu-harness")},
            cells=[],
        )
        self._planned = {planned.cell.id: planned for planned in plan.cells}
        self._results: dict[str, CellResult] = {}
        self._folder = folder

    @property
    def cells_to_run(self) -> int:
        return sum(not self._planned[cell].skip_reason for cell in self._results)

    def expect(self, cell_ids: Iterable[str]) -> None:
        """Until they finish, these cells stand in the files as not run."""
        expected = set(cell_ids)
        for cell in self._planned:
            if cell in expected:
                self._results.setdefault(cell, result_before_running(self._planned[cell]))
        if self._folder and not self._results:
            remove_results(self._folder)
        elif self._folder:
            self._take_reserve()
            self._save()

    def record(self, result: CellResult) -> None:
        earlier = self._results.get(result.id)
        # Where several tests run one cell, a later pass must not hide an earlier failure.
        if not earlier or earlier.verdict not in (Verdict.FAILED, Verdict.ERROR):
            self._results[result.id] = result
        self._save()
        if result.verdict is not Verdict.NOT_RUN:
            done = sum(cell.verdict not in _UNTRIED for cell in self.run.cells)
            log.info("%s: %s (%d of %d)", result.id, result.verdict, done, self.cells_to_run)

    def record_error(self, message: str) -> None:
        if (message := redact(message)) not in self.run.errors:
            self.run.errors.append(message)

    def finish(self) -> None:
        if self._results:
            self._save()
            self._free_reserve()

    def _save(self) -> None:
        self.run.cells = list(self._results.values())
        if not self._folder:
            return
        with uninterrupted():
            try:
                write_results(self.run, self._folder)
            except OSError as error:
                self.record_error(f"cannot write results to {self._folder}: {error.strerror}")
                self._free_reserve()
                with contextlib.suppress(OSError):
                    write_results(self.run, self._folder)
                self._take_reserve()  # or whatever filled the disk takes that room too

    def _take_reserve(self) -> None:
        """Given up when the disk fills, so that the results still fit."""
        if self._folder:
            with contextlib.suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                (self._folder / ".reserve").write_bytes(bytes(_RESERVE_BYTES))

    def _free_reserve(self) -> None:
        if self._folder:
            with contextlib.suppress(OSError):
                (self._folder / ".reserve").unlink()


_UNTRIED = (Verdict.SKIPPED, Verdict.NOT_RUN)
