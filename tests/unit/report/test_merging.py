import json
import os
from pathlib import Path

import pytest


@pytest.fixture
def shard(saved, cell):
    def save(index, count=2, *, plan="abc", folder=None, cells=None, **fields):
        cells = [cell(settings=[f"n{index}"])] if cells is None else cells
        place = {"index": index, "count": count, "plan": plan}
        return saved(folder or f"shards/{index}", *cells, shard=place, **fields)

    return save


def merged(folder="out"):
    return json.loads(Path(folder, "results.json").read_text())


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_shards_become_one_run_with_every_file(cli, shard):
    shard(1, environment={"kind": "0.31.0"}, started="2026-01-31T02:05:00Z")
    shard(2, environment={"kind": "0.32.0"}, started="2026-01-31T02:00:00Z")
    before = contents("shards")
    done = cli("report", "shards", "--out", "out", "--format", "json")
    run = json.loads(done.stdout)
    assert (done.returncode, run) == (0, merged())
    assert [cell["id"] for cell in run["cells"]] == ["quick/25.10.0+n1", "quick/25.10.0+n2"]
    assert (run["shard"], run["started"]) == (None, "2026-01-31T02:00:00Z")
    assert run["environment"] == {"kind": "0.31.0, 0.32.0"}
    written = {file.name for file in Path("out").iterdir()}
    assert written == {"results.json", "junit.xml", "summary.md", "report.html"}
    assert contents("shards") == before


@pytest.mark.parametrize(
    ("others", "error"),
    [
        ([], "shard 2/2 is missing"),
        ([{"index": 2}, {"index": 2, "folder": "shards/again"}], "shard 2/2 is repeated"),
        ([{"index": 2}, {"index": 2, "plan": "old", "folder": "shards/0"}], "from another run"),
        ([{"index": 2}, {"index": 3, "count": 3}], "from another run"),
        ([{"index": 2, "errors": ["cannot delete"]}], "shards/2/results.json: cannot delete"),
    ],
)
def test_a_run_that_is_not_whole_is_green_nowhere(cli, shard, others, error):
    for each in [{"index": 1}, *others]:
        shard(**each)
    done = cli("report", "shards", "--out", "out")
    assert (done.returncode, len(merged()["errors"])) == (3, 1)
    files = [Path("out", name).read_text() for name in ("junit.xml", "summary.md", "report.html")]
    assert all(error in text for text in (done.stdout, *files))
    assert cli("report", "out", "--out", "again").returncode == 3


def test_the_grid_does_not_depend_on_the_split(cli, shard, cell):
    cells = [cell(path=path) for path in (["25.3.2"], ["25.10.0"], ["25.3.2", "25.10.0"])]
    cli("report", shard(1, cells=cells[:0:-1]), shard(2, cells=cells[:1]), "--out", "out")
    assert [each["id"] for each in merged()["cells"]] == [each.id for each in cells]


def test_an_absurd_count_of_shards_is_summed_up(cli, shard):
    cli("report", shard(1, count=10**12), "--out", "out")
    assert merged()["errors"][-1] == f"{10**12 - 51} more shards are missing"


def test_a_shard_may_be_empty_but_not_the_whole_run(cli, shard, cell, run_of):
    place = {"index": 1, "count": 2, "plan": "abc"}
    assert run_of(shard=place).exit_status == 0
    assert cli("report", shard(1, cells=[]), shard(2)).returncode == 0
    assert cli("report", shard(1, cells=[]), shard(2, cells=[cell("skipped")])).returncode == 3


def test_an_interrupted_shard_leaves_no_verdict(cli, shard):
    assert cli("report", shard(1), shard(2, interrupted=True)).returncode == 3


def test_a_repeated_cell_keeps_its_gravest_verdict(cli, saved, cell):
    runs = saved("a", cell()), saved("b", cell("failed")), saved("c", cell())
    assert cli("report", *runs, "--out", "out").returncode == 1
    assert "quick/25.10.0 is repeated in a/results.json, b/" in merged()["errors"][0]


def test_runs_of_different_scenarios_merge(cli, saved, cell):
    done = cli("report", saved("a", cell()), saved("b", cell(scenario="other")))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "2 cells: 2 passed")


@pytest.mark.parametrize("choice", [{"provider": "rke2"}, {"gpu": "real"}, {"stack": "nvidia"}])
@pytest.mark.parametrize("flag", [[], ["--baseline"]])
def test_another_provider_gpu_or_stack_is_refused(cli, saved, cell, choice, flag):
    done = cli("report", saved("a", cell()), *flag, saved("b", cell(), **choice), "--out", "out")
    [(name, value)] = choice.items()
    assert done.returncode == 2
    assert done.stderr.startswith(f"b/results.json: has {name} {value}, but a/results.json has")
    assert not Path("out").exists()


def test_logs_and_bundles_come_along(cli, shard, cell):
    inside = cell("failed", settings=["a"], bundle="cells/quick/25.10.0+a/bundle")
    beside = cell("failed", settings=["b"], bundle="evidence.tar")
    lost = cell("failed", settings=["c"], bundle="cells/quick/25.10.0+c/bundle")
    shard(1, cells=[inside]), shard(2, cells=[beside, lost])
    put("shards/1/cells/quick/25.10.0+a/bundle/pods.log", "one")
    put("shards/1/cells/quick/25.10.0+a/harness.log", "log")
    put("shards/2/evidence.tar", "two")
    cli("report", "shards", "--out", "out")
    first, second, third = merged()["cells"]
    assert Path("out", first["bundle"], "pods.log").read_text() == "one"
    assert Path("out", second["bundle"]).read_text() == "two"
    assert Path("out/cells", first["id"], "harness.log").read_text() == "log"
    assert third["bundle"] is None and "is not with its results" in third["notes"][0]


def test_nothing_outside_a_runs_folder_comes_along(cli, saved, cell, tmp_path):
    put("private/key", "not for the report")
    bundles = ["../private", str(tmp_path / "private"), "link/key", "\0"]
    cells = [cell(settings=[str(n)], bundle=bundle) for n, bundle in enumerate(bundles)]
    saved("run", *cells, cell().model_copy(update={"id": "../../private"}))
    Path("run/link").symlink_to("../private")
    put("run/cells/quick/25.10.0+0/harness.log", "log")
    Path("run/cells/quick/25.10.0+0/key").symlink_to(tmp_path / "private/key")
    assert cli("report", "run", "--out", "deep/out").returncode == 0
    assert b"log" in contents("deep").values()
    assert b"not for the report" not in contents("deep").values()


@pytest.mark.parametrize(
    "out", ["shards/1", "shards/1/cells/quick", "last-night", "unrelated", "alias", "file/below"]
)
def test_no_run_is_overwritten(cli, shard, saved, cell, out):
    shard(1), shard(2), saved("last-night", cell()), saved("unrelated", cell()), put("file", "")
    Path("alias").symlink_to("shards/2")
    before = contents()
    done = cli("report", "shards", "--baseline", "last-night", "--out", out)
    assert (done.returncode, done.stderr[:6], contents()) == (2, "--out:", before)


def test_a_run_can_be_rendered_in_its_own_folder(cli, saved, cell):
    before = contents(saved("run", cell()))
    assert cli("report", "run", "--out", "run").returncode == 0
    assert before.items() < contents("run").items()
    assert Path("run/report.html").exists()


@pytest.mark.parametrize("out", ["shards", "shards/report"])
def test_a_report_among_the_shards_is_replaced_and_not_read(cli, shard, cell, out):
    shard(1), shard(2, started="Monday")
    put("shards/2/cells/quick/25.10.0+n2/harness.log", "Monday's")
    assert cli("report", "shards", "--out", out).returncode == 0
    shard(2, cells=[cell("failed")], started="Tuesday")
    assert cli("report", "shards", "--out", out).returncode == 1
    assert (len(merged(out)["cells"]), merged(out)["errors"]) == (2, [])
    assert not Path(out, "cells/quick/25.10.0+n2").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: "", "is empty or cut short"),
        (lambda good: good[: len(good) // 2], "is empty or cut short"),
        (lambda good: good[:-1], "is empty or cut short"),
        (lambda good: "<testsuites/>", "is not JSON"),
        (lambda good: "\x1f\udc8b\x08", "if it is an archive, unpack it"),
        (lambda good: "[" * 100_000, "is not JSON"),
        (lambda good: '{"cells": []}', "is not a results file"),
        (lambda good: good.replace('"schema":1', '"schema":2'), "has schema 2"),
        (lambda good: good.replace('"passed"', '"fine"', 1), "cells.0.verdict: Input should be"),
        (lambda good: good.replace('"probe":0.0', '"probe":NaN'), "finite number"),
        (lambda good: good.replace('"index":1', '"index":3'), "calls itself shard 3 of 2"),
        (lambda good: good.replace("+b", ""), "holds the cell quick/25.10.0 2 times"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(cli, shard, cell, spoil, message):
    path = Path(shard(1, cells=[cell(seconds={"probe": 0}), cell(settings=["b"])]), "results.json")
    path.write_text(spoil(path.read_text()), errors="surrogateescape")
    done = cli("report", "shards", "--out", "out")
    assert (done.returncode, done.stdout, Path("out").exists()) == (2, "", False)
    assert done.stderr.startswith(str(path)) and message in done.stderr


@pytest.mark.parametrize("axes", [{}, {"operator": []}, {"operator": 25}, {"operator": [None, {}]}])
def test_a_cell_with_odd_axes_is_still_shown(cli, saved, cell, axes):
    odd = cell("failed").model_copy(update={"axes": axes})
    done = cli("report", saved("a", odd), saved("b", cell(scenario="other")))
    assert done.returncode == 1 and "failed quick/25.10.0" in done.stdout


def test_every_bad_path_is_named_at_once(cli, saved):
    Path("empty").mkdir()
    os.mkfifo("pipe")
    problems = cli("report", "absent", "empty", "pipe").stderr.splitlines()[::2]
    assert problems == [
        "absent: does not exist",
        "empty: holds no results.json",
        "pipe: is not a regular file",
    ]
