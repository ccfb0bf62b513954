"""A cell through the kops provider. kops is a double; all that it hands over is real."""

import pytest

from tests.doubles.kops.machines import kops_site  # noqa: F401


@pytest.mark.full
def test_two_cells_pass_on_one_cluster_and_it_is_deleted(kops_site, start, tmp_path):  # noqa: F811
    scenario = tmp_path / "install.yaml"
    scenario.write_text("matrix: {operator: [25.3.2, 25.10.0]}\n")
    arguments = ["run", scenario, "--cluster", kops_site.cluster_file]
    assert "--yes" in start(*arguments).expect_exit(2).stderr
    assert kops_site.calls() == []
    run = start(*arguments, "--yes").expect_exit(0)
    assert (run.results["provider"], run.verdicts) == ("kops", ["passed"] * 2)
    assert {cell["cluster_use"] for cell in run.results["cells"]} == {"fresh", "reset"}
    gpu_node = kops_site.get("machines")[1]["id"]
    assert {pod["node"] for pod in run.results["cells"][0]["pods"]} == {gpu_node}
    assert kops_site.leftovers() == []
