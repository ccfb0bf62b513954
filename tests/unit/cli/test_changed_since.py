"""`--changed-since` and `--timings`, with no engine: a cell that must run ends as `not-run`."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.core.results import CellResult, RunResult
from harness.plan.planning import make_plan
from harness.run.result_files import ResultFiles
from harness.run.runner import settle

STAND_IN = "{provider: kind, gpu: emulated, stack: stand-in}"
VERSIONS = ["25.3.2", "25.3.4", "25.10.0", "25.10.1"]


@pytest.fixture
def earlier(write):
    """Records a run with a cell for each verdict, and returns when it began."""

    def earlier(*verdicts, seconds=(30, 30, 30, 30), cluster=STAND_IN):
        write("s.yaml", f"matrix: {{operator: {VERSIONS[: len(verdicts)]}}}")
        write("c.yaml", cluster)
        plan = make_plan(["s.yaml"], "c.yaml")
        files = ResultFiles(plan, Path("old"))
        files.run.started = "2026-01-31T02:00:00Z"
        files.expect(ids := [each.cell.id for each in plan.cells])
        for each, cell, verdict, took in zip(plan.cells, ids, verdicts, seconds, strict=False):
            axes, phases = each.cell.axes.as_json(), {"install": took}
            files.record(CellResult(id=cell, verdict=verdict, axes=axes, seconds=phases))
            write(f"old/cells/{cell}/harness.log", "earlier")
        return files.run.started

    return earlier


@pytest.fixture
def since(cli):
    def since(results="old", out="new", *flags):
        done = cli("run", "s.yaml", "--cluster=c.yaml", "-n0", "--changed-since", results,
                   "--out", out, *flags)  # fmt: skip
        return json.loads(Path(out, "results.json").read_text()), done

    return since


def carried(run):
    return [(cell["verdict"], cell["carried_from"]) for cell in run["cells"]]


def test_unchanged_cells_keep_their_verdict_and_no_report_calls_them_fresh(earlier, since):
    began = earlier("passed", "failed")
    run, done = since("old/results.json")
    assert (carried(run), done.returncode) == ([("passed", began), ("failed", began)], 1)
    assert run["started"] != began
    assert run["earlier_starts"] == []
    assert "2 cells: 2 carried over (1 passed, 1 failed)" in done.stdout
    for name in ("summary.md", "report.html"):
        assert f"carried over from {began}" in Path("new", name).read_text()
    cases = ElementTree.parse("new/junit.xml").findall(".//testcase")
    assert [case[0].tag for case in cases] == ["skipped", "failure"]
    assert len(list(Path("new").rglob("harness.log"))) == 2


def test_the_night_that_judged_a_cell_outlasts_later_nights(earlier, since):
    began = earlier("passed")
    since()
    run, done = since("new", "new")
    assert (carried(run), done.returncode) == ([("passed", began)], 0)


def test_new_changed_flaky_and_unjudged_cells_run(earlier, since, write):
    began = earlier("passed", "flaky", "error")
    write("s.yaml", f"matrix: {{operator: {VERSIONS}}}")
    assert carried(since()[0]) == [("passed", began), *[("not-run", None)] * 3]
    write("s.yaml", "matrix: {operator: 25.3.2}", "values: {cdi: {enabled: true}}")
    assert carried(since()[0]) == [("not-run", None)]


@pytest.mark.parametrize(("afresh", "then"), [("failed", "failed"), ("error", "not-run")])
def test_a_surprise_is_carried_over_only_once_it_is_confirmed(earlier, since, afresh, then):
    earlier("failed")
    old = RunResult.model_validate_json(Path("old/results.json").read_bytes())
    old.cells = [settle(old.cells[0], CellResult(id=old.cells[0].id, verdict=afresh, axes={}))]
    Path("old/results.json").write_text(old.model_dump_json(by_alias=True))
    assert [cell["verdict"] for cell in since()[0]["cells"]] == [then]


def test_nothing_is_carried_over_on_a_real_gpu_whose_driver_may_have_changed(earlier, since):
    earlier("passed", cluster="{provider: kind, gpu: real, stack: nvidia}")
    run, done = since()
    assert carried(run) == [("not-run", None)]
    assert "their driver have no digest" in done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--changed-since=absent"], "absent: does not exist"),
        (["--changed-since=old", "--resume=old"], "cannot go with --resume"),
        (["--timings=old"], "timed no cell"),
    ],
)
def test_bad_input_is_refused(earlier, cli, flags, said):
    earlier("error")
    done = cli("run", "s.yaml", "--cluster=c.yaml", *flags)
    assert done.returncode == 2
    assert said in done.stderr


@pytest.fixture
def plan(cli):
    return lambda *flags: json.loads(cli("plan", "s.yaml", "--format=json", *flags).stdout)


def test_plan_estimates_a_new_cell_by_its_steps(earlier, plan, write, cli):
    earlier("passed", "failed", "passed", seconds=(20, 40, 300))
    write("s.yaml", "matrix: {operator: [25.10.0, [25.3.2, 25.10.0]]}")
    assert [cell["seconds"] for cell in plan("--timings=old")["cells"]] == [300, 80]
    assert "about 7 min on one worker" in cli("plan", "s.yaml", "--timings=old").stdout


def test_shards_balance_by_time_and_only_those_split_alike_are_one_run(earlier, plan):
    earlier(*["passed"] * 4, seconds=(20, 20, 300, 20))
    first, second = (plan("--timings=old", f"--shard={index}/2") for index in (1, 2))
    assert [cell["id"] for cell in first["cells"]] == ["s/25.10.0"]
    assert len(second["cells"]) == 3
    assert first["shard"]["plan"] == second["shard"]["plan"] != plan("--shard=2/2")["shard"]["plan"]
