"""One worker's cells, from pytest's command line to results.json, on scripted clusters."""

import json
import shutil

import kubernetes.client  # noqa: F401
import pytest

# pytester forgets what a run imports. Compiled modules cannot be imported twice, and a second
# copy of the plugin would have other stash keys.
import harness.plugin.session
import harness.run.public
import harness.run.runner  # noqa: F401
from harness.core.errors import InfrastructureError
from harness.core.paths import shipped
from harness.core.state import recorded_names

DEVICE_ONLY = "probe: begin\nprobe: device /dev/nvidia3\nprobe: end\n"
A_MOUNT = "mount /run/nvidia/driver\ttmpfs"
TWO_INSTALLS = "25.10.0, 25.10.1"


@pytest.fixture
def run(pytester, cloud):
    """Returns the cells' results, once it has seen that no cluster and no record is left."""
    for version in ("25.10.0", "25.10.1", "26.3.1"):
        (pytester.path / f"chart-{version}").write_text(f"version: v{version}")
    cluster = "{provider: kind, gpu: real, stack: nvidia, chart: './chart-{version}'}"

    def run(paths, *flags, test=None):
        if test:
            pytester.makepyfile(test)
        else:
            shutil.copy(shipped("scenarios") / "test_matrix.py", pytester.path)
        pytester.makefile(".yaml", c=cluster, s=f"matrix: {{operator: [{paths}]}}")
        files = ["--gpu-cluster=c.yaml", "--gpu-scenario=s.yaml", "--gpu-out=out"]
        pytester.inline_run(*files, *flags, "--import-mode=importlib", no_reraise_ctrlc=True)
        assert not recorded_names() and not any(each.is_up for each in cloud.machines)
        return json.loads((pytester.path / "out/results.json").read_text())["cells"]

    return run


def outcomes(cells):
    return [(each["verdict"], each.get("cluster_use")) for each in cells]


def steps(cloud):
    return [each.steps for each in cloud.machines]


def break_pods(cloud, when):
    def after_step(machine):
        if when(machine):
            machine.probes.gpu_seen = DEVICE_ONLY

    cloud.after_step = after_step


def is_used(machine):
    return len(machine.steps) > 1


def test_an_upgrade_goes_on_from_its_install_and_another_path_gets_a_reset(run, cloud, pytester):
    install, upgrade, _ = cells = run("25.10.0, [25.10.0, 25.10.1], 26.3.1")
    assert outcomes(cells) == [("passed", "fresh"), ("passed", "continued"), ("passed", "reset")]
    assert steps(cloud) == [["install 25.10.0", "upgrade 25.10.1", "install 26.3.1"]]
    assert upgrade["hops"][0]["pods"] == install["pods"]
    assert (upgrade["seconds"]["install"], upgrade["stack"]["helm_revision"]) == (0, 2)
    assert f"its first steps are those of {install['id']}" in "".join(upgrade["notes"])
    saved = sorted(file.name for file in pytester.path.glob("out/**/values-*"))
    assert saved == ["values-1-25.10.0.json", "values-1-26.3.1.json", "values-2-25.10.1.json"]


def test_with_fresh_no_cell_shares(run, cloud):
    assert outcomes(run("25.10.0, [25.10.0, 25.10.1]", "--gpu-fresh")) == [("passed", "fresh")] * 2
    assert steps(cloud) == [["install 25.10.0", "upgrade 25.10.1"], ["install 25.10.0"]]


@pytest.mark.parametrize(
    ("fixture", "work"),
    [
        ("gpu_cell", "gpu_cell.run(gpu_cluster, gpu_stack, gpu_probe)"),
        ("gpu_steps", "list(gpu_steps)"),
    ],
)
def test_a_worker_lets_go_of_each_finished_test(run, pytester, fixture, work):
    test = f"""
        import gc, pytest
        from harness.stack import Installation

        @pytest.mark.gpu_reuse
        def test_cell({fixture}, gpu_cluster, gpu_stack, gpu_probe):
            {work}
            gc.collect()
            with open("alive", "a") as file:
                print(sum(type(each) is Installation for each in gc.get_objects()), file=file)
    """
    assert [each["verdict"] for each in run(f"{TWO_INSTALLS}, 26.3.1", test=test)] == ["passed"] * 3
    _, second, third = (pytester.path / "alive").read_text().split()
    assert third == second


def test_no_cell_goes_on_from_one_that_had_no_verdict(run, cloud):
    def after_step(machine):
        if not is_used(machine):
            raise InfrastructureError("the registry is down")

    cloud.after_step = after_step
    cells = run("25.10.0, [25.10.0, 25.10.1]")
    assert outcomes(cells) == [("error", "fresh"), ("passed", "reset")]


@pytest.mark.parametrize(("disposable", "flags"), [(True, []), (False, ["--gpu-replace"])])
def test_a_cluster_that_stays_unclean_is_replaced(run, cloud, disposable, flags):
    cloud.is_disposable = disposable
    cloud.after_step = lambda machine: setattr(machine, "node_files", A_MOUNT)
    cells = run(TWO_INSTALLS, *flags)
    assert outcomes(cells) == [("passed", "fresh")] * 2
    assert "mount /run/nvidia/driver is left" in "".join(cells[1]["notes"])
    assert steps(cloud) == [["install 25.10.0"], ["install 25.10.1"]]


def test_a_fixed_cluster_that_stays_unclean_is_not_replaced_unasked(run, cloud):
    cloud.is_disposable = False
    cloud.after_step = lambda machine: setattr(machine, "node_files", A_MOUNT)
    cells = run(f"{TWO_INSTALLS}, 26.3.1")
    assert [each["verdict"] for each in cells] == ["passed", "not-run", "not-run"]
    assert all("only with --replace" in each["reason"] for each in cells[1:])
    assert len(cloud.machines) == 1


def test_a_failure_that_a_fresh_cluster_does_not_repeat_is_flaky(run, cloud):
    break_pods(cloud, lambda machine: machine is cloud.machines[0] and is_used(machine))
    _, flaky, _ = cells = run(f"{TWO_INSTALLS}, 26.3.1")
    assert outcomes(cells) == [("passed", "fresh"), ("flaky", "reset"), ("passed", "reset")]
    assert flaky["reason"].endswith("On a fresh one: passed.") and flaky["seconds"]["confirm"] > 0
    assert steps(cloud)[1] == ["install 25.10.1", "install 26.3.1"]


def test_a_failure_that_it_repeats_stands_with_both_bundles(run, cloud, pytester):
    break_pods(cloud, lambda machine: machine.steps[-1] == "upgrade 25.10.1")
    _, failed = run("25.10.0, [25.10.0, 25.10.1]")
    assert outcomes([failed]) == [("failed", "continued")]
    assert "confirmed on a fresh cluster" in failed["notes"]
    assert steps(cloud) == [["install 25.10.0", "upgrade 25.10.1"]] * 2
    bundle = pytester.path / "out" / failed["bundle"]
    assert bundle.is_dir() and (bundle.parent / "confirmation/bundle").is_dir()


def test_a_fixed_cluster_is_not_replaced_unasked_for_a_confirmation(run, cloud):
    cloud.is_disposable = False
    break_pods(cloud, is_used)
    _, failed = run(TWO_INSTALLS)
    assert (failed["verdict"], len(cloud.machines)) == ("failed", 1)
    assert "not confirmed on a fresh cluster" in failed["notes"][-1]


def test_an_interrupt_during_a_confirmation_finds_no_verdict(run, cloud, pytester):
    def when(machine):
        if machine is not cloud.machines[0]:
            raise KeyboardInterrupt
        return is_used(machine)

    break_pods(cloud, when)
    test = """
        import pathlib, pytest

        @pytest.mark.gpu_reuse
        def test_cell(gpu_cell, gpu_cluster, gpu_stack, gpu_probe):
            try:
                gpu_cell.run(gpu_cluster, gpu_stack, gpu_probe)
            finally:
                pathlib.Path("seen").write_text(gpu_cell.result.verdict)
    """
    assert [each["verdict"] for each in run(TWO_INSTALLS, test=test)] == ["passed", "not-run"]
    assert ((pytester.path / "seen").read_text(), len(cloud.machines)) == ("not-run", 2)


def test_a_failure_that_a_finished_hop_proved_stands_when_the_cell_stops(run, cloud):
    def when(machine):
        if is_used(machine):
            raise InfrastructureError("the registry is down")
        return True

    break_pods(cloud, when)
    [cell] = run("[25.10.0, 25.10.1]")
    assert cell["verdict"] == "failed"
    assert cell["reason"].endswith("Then the cell stopped: the registry is down")


def test_the_fixtures_show_what_a_test_needs_and_share_one_stack(run):
    test = """
        import harness

        def shown(fixture, kind):
            assert type(fixture) is kind
            return " ".join(name for name in dir(fixture) if not name.startswith("_"))

        def test_mine(gpu_probe, gpu_stack, gpu_cluster, gpu_cell):
            assert shown(gpu_cell, harness.CellRun) == "axes id result run"
            assert shown(gpu_probe, harness.GpuProbe) == "check check_pod"
            assert shown(gpu_stack, harness.Stack) == (
                "install install_driver notes rollback state upgrade values"
            )
            assert shown(gpu_cluster, harness.Cluster) == (
                "api apply capabilities exec gpu_nodes helm kubeconfig kubectl load_image logs "
                "name namespace nodes probe_image wait"
            )
            result = gpu_cell.run(cluster=gpu_cluster, stack=gpu_stack, prober=gpu_probe)
            assert result is gpu_cell.result and result.stack == gpu_stack.state
            assert gpu_stack.upgrade("25.10.1").helm_revision == 2
            assert gpu_probe("resource", "nvidia", gpu_cluster.gpu_nodes[0]).gpus_listed == 1
            assert gpu_probe("nothing").gpus_listed != 1
            assert harness.diagnose_cluster(gpu_cluster) == []
    """
    assert outcomes(run("25.10.0", test=test)) == [("passed", None)]
