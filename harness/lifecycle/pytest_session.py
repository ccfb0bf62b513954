"""Ties a pytest session to its clusters and result files. Loaded only when it is needed."""

import contextlib
import json
import logging
from collections.abc import Generator, Iterable, Sequence
from functools import cached_property
from typing import Any

import pytest

from harness.core.errors import ExitStatus, InfrastructureError, InputError
from harness.core.interrupts import interruptible, uninterrupted
from harness.core.results import CellResult
from harness.lifecycle.cell_reports import attach_result
from harness.lifecycle.cell_run import CellRun
from harness.lifecycle.pickling import pickled, unpickled_plan
from harness.lifecycle.planning import DEFAULT_CLUSTER, Plan, make_plan, read_cluster
from harness.lifecycle.progress import show_progress
from harness.lifecycle.recorder import Recorder
from harness.lifecycle.rerun import rerun_command
from harness.lifecycle.resume import Resumed
from harness.lifecycle.scheduling import ChainScheduling, cell_id_in, chain_finder
from harness.lifecycle.selection import Chain, Selection, running_order, select
from harness.lifecycle.site import Site, SiteUnusable, new_run_id
from harness.lifecycle.time_limit import TimeLimit

CELL_RUN = pytest.StashKey[CellRun]()
RESUMED = pytest.StashKey[Resumed]()

log = logging.getLogger(__name__)


class HarnessSession:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._worker: dict[str, Any] = getattr(config, "workerinput", {})
        self._run_id: str = self._worker.get("gpu_run_id") or new_run_id()
        self._cluster_name: str = config.getoption("gpu_cluster") or DEFAULT_CLUSTER
        self._candidate: str | None = config.getoption("gpu_candidate")
        self._resumed = config.stash.get(RESUMED, Resumed())
        self._kept = set(self._worker.get("gpu_kept", self._resumed.kept))
        self._local_workers = 1
        self.time_limit = TimeLimit(
            config.getoption("gpu_max_time"), self._worker.get("gpu_seconds_spent", 0)
        )
        self._cleanup = contextlib.ExitStack()
        self._cleanup.enter_context(interruptible())
        if config.getoption("gpu_progress"):
            self._cleanup.enter_context(show_progress(self._worker.get("workerid")))
        config.add_cleanup(self._cleanup.close)
        self._started = False
        # Results travel on reports, and only the controller writes them.
        self.recorder: Recorder | None = None
        if (out := config.getoption("gpu_out")) and not self._worker:
            self.recorder = Recorder(self.plan, out, self._selection.shard, self._resumed)

    def check_input(self) -> None:
        """The default scenario is left out: tests that use no cell need not be able to run it."""
        _ = self._selection if self._config.getoption("gpu_scenario") else self.site

    @cached_property
    def plan(self) -> Plan:
        if sent := self._worker.get("gpu_plan"):
            return unpickled_plan(sent)
        return make_plan(
            self._config.getoption("gpu_scenario"), self._cluster_name, self._candidate
        )

    @cached_property
    def chains(self) -> list[Chain]:
        """The cells that this session has yet to run, in the order in which they start."""
        cells = [each for each in self._selection.cells if each.cell.id not in self._kept]
        seed = self._config.getoption("gpu_shuffle")
        return running_order(cells, shared=self.site.reuses, seed=seed)

    @cached_property
    def site(self) -> Site:
        options = ("gpu_keep", "gpu_yes", "gpu_fresh", "gpu_replace")
        keep, yes, fresh, replace = map(self._config.getoption, options)
        if self.recorder or "gpu_plan" in self._worker:
            spec = self.plan.cluster
        else:
            spec = read_cluster(self._cluster_name, self._candidate)
        site = Site(spec, self._run_id, keep=keep, confirmed=yes, fresh=fresh, replace=replace)
        self._cleanup.callback(site.close)
        return site

    @cached_property
    def _selection(self) -> Selection:
        options = ("gpu_match", "gpu_cell", "gpu_shard")
        return select(self.plan, *map(self._config.getoption, options))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        self._local_workers = sum(bool(spec.popen) for spec in specs)
        # Each worker counts only its own clusters.
        if self._local_workers and (problems := self.site.refusals(self._local_workers)):
            raise pytest.UsageError(str(InputError(problems)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["gpu_kept"] = list(self._kept)
        node.workerinput["gpu_seconds_spent"] = self.time_limit.spent
        node.workerinput.setdefault("gpu_run_id", self._run_id)
        if self.recorder and node.gateway.spec.popen:  # so a file edited mid-run changes nothing
            node.workerinput["gpu_plan"] = pickled(self.plan)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config) -> ChainScheduling | None:
        has_cells = self.recorder or config.getoption("gpu_scenario")
        if not has_cells or config.getoption("dist") != "load":
            return None
        xdist: Any = config.pluginmanager.get_plugin("dsession")
        return ChainScheduling(len(xdist.nodemanager.specs), chain_finder(self.chains))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._start(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._start(ids)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        attach_result(report, call, item.stash.get(CELL_RUN, None), self.site)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self.recorder:
            return
        if result := getattr(report, "gpu_result", None):
            # Some versions are known only once a cluster exists.
            self.recorder.run.environment |= vars(report)["gpu_environment"]
            cell = CellResult.model_validate(json.loads(result))
            files = map(self._config.getoption, ("gpu_scenario", "gpu_cluster", "gpu_candidate"))
            with contextlib.suppress(InputError):  # a file has gone since the run began
                cell.rerun = rerun_command(cell.id, *files)
            self.recorder.record(cell)
            if vars(report)["gpu_site_unusable"] and (node := getattr(report, "node", None)):
                node.shutdown()  # or it would use up, unrun, the cells that others can run
                self.recorder.record_error(f"the worker {node.gateway.id} stopped: {cell.reason}")
        elif report.failed and report.when != "teardown":  # as when a worker dies
            self.recorder.record_error(report.longreprtext.strip().splitlines()[-1])

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self.recorder and not excinfo.errisinstance(pytest.exit.Exception):
            self.recorder.run.interrupted = True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        # The run is ending anyway, so a signal now has nothing left to interrupt.
        with contextlib.suppress(KeyboardInterrupt), uninterrupted():
            try:
                yield  # tears down the fixtures of an interrupted test
            finally:
                self._finish(session)

    def _start(self, node_ids: Iterable[str]) -> None:
        if not self.recorder or self._started or self._config.getoption("collectonly"):
            return
        self._started = True
        if all(each.skip_reason for each in self._selection.matched):
            if not self._selection.matched:
                self.recorder.record_error("no cell's id matches -k; `gpu-harness plan` lists them")
            elif self._selection.shard:  # one shard may have nothing to judge, but not all
                self.recorder.record_error("every cell of every shard is skipped")
        self.recorder.expect(map(cell_id_in, node_ids))
        if clusters := min(self.recorder.cells_to_run, self._local_workers):
            try:
                self.site.open(clusters)  # builds once what all of this machine's workers need
            except (SiteUnusable, InputError) as error:
                self.recorder.record_error(str(error))
                pytest.exit(str(error), error.exit_status)
            self.recorder.run.environment |= self.site.provider.environment

    def _finish(self, session: pytest.Session) -> None:
        try:
            self.site.release()
        except InfrastructureError as error:  # `delete_leftovers` tries again, and reports it
            log.warning("%s", error)
        for failure in [] if self._worker else self.site.delete_leftovers():
            log.error("%s", failure)
            session.exitstatus = session.exitstatus or ExitStatus.NO_VERDICT
            if self.recorder:
                self.recorder.record_error(failure)
        if self.recorder:
            self.recorder.finish()
            if self.recorder.run.cells:  # to pytest, a run of skipped cells is a success
                session.exitstatus = session.exitstatus or self.recorder.run.exit_status
