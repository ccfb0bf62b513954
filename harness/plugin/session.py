"""Ties a pytest session to its job: cells, clusters, workers and results. Loaded on need."""

import contextlib
import logging
import os
import pickle
from collections.abc import Generator, Iterable, Sequence
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from harness.core.errors import ExitStatus, InfrastructureError, InputError, NoClusterAvailable
from harness.core.interrupts import interruptible, uninterrupted
from harness.core.process import scratch_folder
from harness.plan.cells import Plan, PlannedCell
from harness.plan.options import RunOptions
from harness.plan.planning import DEFAULT_CLUSTER, plan_run, read_cluster
from harness.plan.selection import read_shard, running_order
from harness.plan.time_limit import TimeLimit
from harness.plugin import failures, own_tests
from harness.plugin.job import Job, pickled
from harness.plugin.recording import Recording, attach_outcome, attach_result, outcome_in
from harness.plugin.scheduling import ChainScheduling, ItemList, cell_of
from harness.pool import limits
from harness.pool.pool import Pool
from harness.report.files import PAGE
from harness.run.attempt import Attempt
from harness.run.own_tests.outcome import OwnTest, result_before_running
from harness.run.progress import show_progress
from harness.run.result_files import pytest_command
from harness.run.runner import CellRunner

CELL_RUN = pytest.StashKey[Attempt]()

log = logging.getLogger(__name__)


def session_of(config: pytest.Config) -> "HarnessSession":
    """The one that pytest was started with, or else one that is made when first asked for."""
    for plugin in config.pluginmanager.get_plugins():
        if isinstance(plugin, HarnessSession):
            return plugin
    workerinput = getattr(config, "workerinput", {})
    if sent := workerinput.get("gpu_job"):
        job: Job = pickle.loads(sent)
        job.learn_secrets()
    else:
        job = _job_from_options(config)
    recording = None
    if job.options.out and not workerinput:
        plan = job.plan or Plan(job.cluster, [])
        recording = Recording(plan, job.options, job.options.out)
        recording.files.check_folder(plan.cells)
    session = HarnessSession(job, recording, workerinput.get("workerid"))
    config.pluginmanager.register(session)
    return session


def _job_from_options(config: pytest.Config) -> Job:
    given = {f.name: config.getoption(f.metadata["flag"]) for f in fields(RunOptions) if f.metadata}
    given["cluster"] = given["cluster"] or None
    options = RunOptions(**{name: value for name, value in given.items() if value is not None})
    if options.scenarios or options.out:
        try:
            plan = plan_run(options)
            return Job(options, plan.cluster, plan)
        except InputError:
            if options.scenarios or options.shard or options.keyword or options.cells:
                raise
    # Tests that use no cell need not be able to run the default scenario.
    cluster = read_cluster(options.cluster or DEFAULT_CLUSTER, options.candidate, options.rules)
    return Job(options, cluster, None)


class HarnessSession:
    """`worker` is this process's name, if another one controls the run."""

    def __init__(
        self, job: Job, recording: Recording | None = None, worker: str | None = None
    ) -> None:
        self.options = options = job.options
        self.time_limit = TimeLimit(options.max_time, job.seconds_spent)
        self.pool = Pool(
            job.cluster,
            job.run_id,
            keep=options.keep,
            confirmed=options.yes,
            replace=options.replace,
        )
        self.runner = CellRunner(self.pool, fresh=options.fresh)
        self._shard = None if options.shard is None else read_shard(options.shard)
        self._job, self._recording, self._worker = job, recording, worker
        self._cleanup = contextlib.ExitStack()
        self._workers = self._local_workers = 1
        self._has_begun = False

    @cached_property
    def plan(self) -> Plan:
        return self._job.plan or plan_run(self.options)

    @cached_property
    def chains(self) -> list[list[PlannedCell]]:
        return running_order(self.plan, self.options)

    def pytest_configure(self, config: pytest.Config) -> None:
        self._config = config
        config.add_cleanup(self._cleanup.close)
        self._cleanup.enter_context(interruptible())
        if self.options.progress:
            self._cleanup.enter_context(show_progress(self._worker))
        self._cleanup.callback(self.pool.close)
        failures.hide_our_log(config)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """Under xdist the other files' tests still run, and would make the reports green."""
        if self._recording and report.failed:
            self._recording.files.record_error(f"{report.nodeid} could not be collected")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if shard := self._shard:
            others = [item for item in items if not own_tests.belongs_to(shard, item)]
            self._config.hook.pytest_deselected(items=others)
            items[:] = [item for item in items if own_tests.belongs_to(shard, item)]

    @pytest.hookimpl(tryfirst=True)  # before xdist tells the controller of the items
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if file := getattr(self._config, "workerinput", {}).get("gpu_item_list"):
            ItemList(Path(file)).write(session.items, self.chains if self._job.plan else [])
        cell_ids = [each.cell.id for each in map(cell_of, session.items) if each]
        self._begin(
            cell_ids, [item.nodeid for item in session.items if own_tests.is_own_test(item)]
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo and not self._config.getoption("fulltrace", False):
            failures.hide_our_frames(call.excinfo)
        report = yield
        if report.failed:
            failures.hide_secrets(report)
        environment = self.pool.provider.environment
        if cell := item.stash.get(CELL_RUN, None):
            if call.when != "teardown":
                attach_outcome(report, call, cell, environment)
                if report.failed and cell.log_dir:
                    failures.add_findings(report, cell.result, cell.out, [f"logs: {cell.log_dir}"])
        elif own_tests.is_own_test(item) and own_tests.conclude(item, report, call):
            self._explain(item, test := own_tests.own_test(item), report)
            attach_result(report, call, test.result, environment)
        if call.when == "teardown":
            # Items last as long as the run, and these hold a cluster's client and its logs.
            if CELL_RUN in item.stash:
                del item.stash[CELL_RUN]
            if own_tests.OWN_TEST in item.stash:
                del item.stash[own_tests.OWN_TEST]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._recording and (outcome := outcome_in(report)):
            node = getattr(report, "node", None)
            self._recording.take(outcome, node and node.workerinput["workerid"])
            if node and outcome.has_no_cluster:
                node.shutdown()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._recording and self._has_begun and self.options.out:
            said = f"report: {self.options.out / PAGE}"
            if not self._recording.files.run.cells:
                said = f"no test took a cluster or a cell, so {self.options.out} has no report"
            terminalreporter.write_sep("-", f"gpu-harness: {said}")

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if self._recording and not excinfo.errisinstance(pytest.exit.Exception):
            self._recording.files.run.interrupted = True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        # The run is ending anyway, so a signal now has nothing left to interrupt.
        with contextlib.suppress(KeyboardInterrupt), uninterrupted():
            try:
                yield  # tears down the fixtures of an interrupted test
            finally:
                self._finish(session)

    # xdist calls the next four on the controller, which collects and runs nothing itself.

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        self._workers, self._local_workers = len(specs), sum(bool(spec.popen) for spec in specs)
        # Each worker counts only its own clusters.
        found = limits.refusals(self.pool.provider, self._local_workers, confirmed=self.options.yes)
        if self._local_workers and found:
            raise pytest.UsageError(str(InputError(found)))
        self._items = ItemList(self._cleanup.enter_context(scratch_folder()) / "items.json")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if node.gateway.spec.popen:  # the job's paths are this machine's
            job = replace(self._job, seconds_spent=self.time_limit.spent)
            node.workerinput["gpu_job"] = pickled(job)
            if job.plan or job.options.out:
                node.workerinput["gpu_item_list"] = str(self._items.file)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config) -> ChainScheduling | None:
        if self._job.plan and config.getoption("dist") == "load":
            return ChainScheduling(self._workers, self._items.chain_of, self._items.platform_of)
        return None

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        if self._recording:
            listed = self._items.cell_ids()
            if listed is None:
                listed = [each.cell.id for each in self.plan.cells]
            self._begin(listed, self._items.own_tests())

    def _explain(self, item: pytest.Item, test: OwnTest, report: pytest.TestReport) -> None:
        asked, node_id = (
            self.options,
            f"{os.path.relpath(item.path)}::{item.nodeid.partition('::')[2]}",
        )
        resolved = self._job.plan.resolved if self._job.plan else {}
        test.result.rerun = pytest_command(node_id, asked, resolved)
        if report.failed and report.when != "teardown" and test.log_dir:
            more = [f"logs: {test.log_dir}"]
            if test.kubeconfig and (asked.keep or self._config.getoption("usepdb", False)):
                more.append(f"kubeconfig: {test.kubeconfig}")
            else:
                more.append(f"rerun: {test.result.rerun}")
            if test.result.cluster_use == "reset":
                more.append("note: other tests had used its cluster; --gpu-fresh rules them out")
            failures.add_findings(report, test.result, test.out, more)

    def _begin(self, cell_ids: Sequence[str], test_ids: Sequence[str]) -> None:
        if not self._recording or self._has_begun or self._config.getoption("collectonly"):
            return
        self._has_begun = True
        try:
            self._recording.begin(cell_ids, list(map(result_before_running, test_ids)))
        except InputError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        files = self._recording.files
        # Not for hand-written tests, which may be skipped, or stand among some with no cluster.
        if clusters := min(files.cells_to_run - len(test_ids), self._local_workers):
            try:
                self.pool.open(clusters)  # builds once what all of this machine's workers need
            except (NoClusterAvailable, InputError) as error:
                files.record_error(str(error))
                pytest.exit(str(error), error.exit_status)
            self._prepare_platforms(files.planned[e] for e in cell_ids if e in files.planned)
            files.run.environment |= self.pool.provider.environment

    def _prepare_platforms(self, cells: Iterable[PlannedCell]) -> None:
        """So that no cell's time includes a build. One that fails is its own cells' error."""
        for platform in dict.fromkeys(e.cell.axes.platform for e in cells if not e.skip_reason):
            with contextlib.suppress(InfrastructureError):
                self.pool.prepare(platform)

    def _finish(self, session: pytest.Session) -> None:
        files = self._recording.files if self._recording else None
        self.pool.release()
        for failure in [] if self._worker else self.pool.delete_leftovers():
            log.error("%s", failure)
            session.exitstatus = session.exitstatus or ExitStatus.NO_VERDICT
            if files:
                files.record_error(failure)
        if files:
            files.finish()
            if files.run.cells:  # to pytest, a run of skipped cells is a success
                session.exitstatus = session.exitstatus or files.run.exit_status
