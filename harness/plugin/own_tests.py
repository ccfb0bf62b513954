"""A hand-written test's way from pytest's item and reports to its result."""

import zlib
from typing import Any

import pytest

from harness.core.errors import InfrastructureError
from harness.core.platform import ANY_PLATFORM, Platform
from harness.core.vocabulary import Verdict
from harness.plan.cells import PlannedCell
from harness.run.own_tests.outcome import OwnTest

OWN_TEST = pytest.StashKey[OwnTest]()


def own_test(item: pytest.Item) -> OwnTest:
    if OWN_TEST not in item.stash:
        item.stash[OWN_TEST] = OwnTest(item.nodeid, platform_of(item))
    return item.stash[OWN_TEST]


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def platform_of(item: pytest.Item) -> Platform:
    """That of its cell, whether it takes `gpu_cell` or `gpu_steps`."""
    cells = (each for each in parameters_of(item).values() if isinstance(each, PlannedCell))
    return next((each.cell.axes.platform for each in cells), ANY_PLATFORM)


def is_own_test(item: pytest.Item) -> bool:
    """Whether it has a cluster, and is not a cell's run."""
    fixtures = getattr(item, "fixturenames", ())
    return "gpu_cell" not in fixtures and ("_gpu_bench" in fixtures or OWN_TEST in item.stash)


def belongs_to(shard: tuple[int, int], item: pytest.Item) -> bool:
    """Those with a cell follow it. Each of the others is in one shard, so that shards merge."""
    if not is_own_test(item) or "gpu_steps" in getattr(item, "fixturenames", ()):
        return True
    index, count = shard
    return zlib.crc32(item.nodeid.encode(errors="replace")) % count == index - 1


def conclude(item: pytest.Item, report: pytest.TestReport, call: pytest.CallInfo[None]) -> bool:
    """Whether this phase of the test has changed its result."""
    test, error = own_test(item), call.excinfo.value if call.excinfo else None
    if report.when == "call":
        test.result.seconds["test"] = round(report.duration, 1)
    if report.when == "teardown":
        if is_news := report.failed and test.result.verdict is Verdict.PASSED:
            test.end(
                Verdict.ERROR, f"It passed, and then its teardown failed: {_said(report, call)}"
            )
        return is_news
    is_expected = report.skipped and hasattr(report, "wasxfail")
    # An expected failure is no proof of one if the machine was the reason.
    if report.failed or (is_expected and isinstance(error, InfrastructureError)):
        if error is None or isinstance(error, pytest.fail.Exception):
            error = AssertionError()
        test.fail(error, _said(report, call))
    elif is_expected:
        test.end(Verdict.KNOWN_ISSUE, f"Failed as expected: {report.wasxfail or 'xfail'}")
    elif report.skipped and test.is_out_of_time:
        test.end(Verdict.NOT_RUN, getattr(error, "msg", None))
    elif report.skipped:
        test.end(Verdict.SKIPPED, getattr(error, "msg", None) or "skipped")
    elif report.when == "call":
        test.end(Verdict.PASSED)
    else:
        return False
    return True


def _said(report: pytest.TestReport, call: pytest.CallInfo[None]) -> str:
    if not call.excinfo:  # a strict xfail has passed
        return report.longreprtext
    return call.excinfo.exconly(tryshort=True).removeprefix("harness.core.errors.")
