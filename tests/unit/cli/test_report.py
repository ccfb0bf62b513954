import json
from pathlib import Path


def test_the_shards_that_run_writes_merge_into_the_whole_plan(cli):
    scenarios = ("default", "hardened-upgrade")
    for index in (1, 2, 3):  # one more than there are cells
        cli("run", *scenarios, "--shard", f"{index}/3", "--out", f"shards/{index}")
    planned = json.loads(cli("plan", *scenarios, "--format", "json").stdout)["cells"]

    merged = json.loads(cli("report", "shards", "--out", "all", "--format", "json").stdout)
    assert [cell["id"] for cell in merged["cells"]] == [cell["id"] for cell in planned]
    assert all("does not answer" in error for error in merged["errors"])

    Path("shards/3/results.json").unlink()
    assert "shard 3/3 is missing" in cli("report", "shards", "--out", "all").stdout
