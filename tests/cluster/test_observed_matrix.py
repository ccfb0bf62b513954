"""The stand-in, or `--gpu-cluster`, against the recording of NVIDIA's stack."""

import json

import pytest

from tests.recording import differences


@pytest.mark.full
def test_pods_see_what_they_saw_under_nvidias_stack(
    observed_cells, start, tmp_path, nothing_left, pytestconfig
):
    scenario = tmp_path / "observed.yaml"
    scenario.write_text(json.dumps({"include": [cell["axes"] for cell in observed_cells]}))
    cluster = pytestconfig.getoption("gpu_cluster") or "embedded"

    run = start("run", scenario, "-n", "2", "--cluster", cluster)
    run.process.wait(300 * len(observed_cells))

    cells = run.results["cells"]
    assert [cell["axes"] for cell in cells] == [cell["axes"] for cell in observed_cells]
    assert set(run.verdicts) <= {"passed", "failed"}, run.stdout
    found = {
        cell["id"]: differences(cell, recorded)
        for cell, recorded in zip(cells, observed_cells, strict=True)
    }
    assert {cell: what for cell, what in found.items() if what} == {}
    nothing_left()
