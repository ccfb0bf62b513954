"""The probes can fail. One cluster with a worker serves every test, and each repairs it."""

import contextlib
import threading

import pytest

from harness.core.kube import ApiUnavailable
from harness.core.results import Hop
from harness.core.waits import Deadline, NotYet, wait_for
from harness.lifecycle.planning import make_plan
from harness.lifecycle.site import Site, new_run_id
from harness.probes import Prober, judge
from harness.releases import settings_from
from harness.stack import Stack, probe_image

VERSION = "25.3.2"
WRAPPER = "/usr/local/nvidia/toolkit/nvidia-container-runtime"
LEAK = """#!/bin/sh
for argument; do
    case $argument in /*) [ -f "$argument/config.json" ] && sed -i \
        's/"HOSTNAME=nothing-/"NVIDIA_VISIBLE_DEVICES=0",&/' "$argument/config.json" ;;
    esac
done
exec "$0.moved" "$@"
"""


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "scenario.yaml").write_text(f"matrix: {{operator: [{VERSION}]}}")
    (folder / "cluster.yaml").write_text(
        "{provider: kind, gpu: emulated, stack: stand-in, workers: 1, gpus: 2}"
    )
    return make_plan([str(folder / "scenario.yaml")], str(folder / "cluster.yaml"))


@pytest.fixture(scope="module")
def cluster(plan, own_state):
    with contextlib.closing(Site(plan.cluster, new_run_id())) as site, site.lease() as leased:
        yield leased


@pytest.fixture(scope="module")
def verdict(plan, cluster, tmp_path_factory):
    """Call it to probe and judge the cluster as it now stands."""
    stack = Stack(cluster, plan.cluster, tmp_path_factory.mktemp("logs"))
    state = stack.install(VERSION)
    prober = Prober(cluster, probe_image(plan.cluster), plan.cluster.timeouts.probe)
    cell = plan.cells[0].cell

    def verdict():
        hops = [Hop(version=VERSION, stack=state, pods=prober.run_all(["default"]))]
        found = judge(cell.axes, cell.scenario, settings_from(stack.values), ["default"], hops)
        return found.verdict, {(v.ask, v.runtime_class, v.symptom) for v in found.violations}

    return verdict


@contextlib.contextmanager
def moved_away(node, *paths):
    hidden = [f"{path}.moved".replace("/dev/", "/dev/.") for path in paths]
    for path, elsewhere in zip(paths, hidden, strict=True):
        node.run(["mv", path, elsewhere])
    try:
        yield
    finally:
        for path, elsewhere in zip(paths, hidden, strict=True):
            node.run(["mv", elsewhere, path])


def test_only_workers_have_gpus(cluster):
    assert [node.name for node in cluster.gpu_nodes] == [f"{cluster.name}-worker"]
    assert len(cluster.nodes) == 2


def test_a_missing_nvidia_smi_fails(cluster, verdict):
    with moved_away(cluster.gpu_nodes[0], "/usr/bin/nvidia-smi"):
        assert verdict() == ("failed", {("resource", "default", "no-nvidia-smi")})


def test_a_missing_device_node_fails(cluster, verdict):
    with moved_away(cluster.gpu_nodes[0], "/dev/nvidia0", "/dev/nvidia1"):
        found, violations = verdict()
    assert found == "failed"
    assert {violation[:2] for violation in violations} == {("resource", "default")}


def test_a_gpu_in_a_pod_that_asked_for_nothing_fails(cluster, verdict, tmp_path):
    node = cluster.gpu_nodes[0]
    (tmp_path / "leak").write_text(LEAK)
    with moved_away(node, WRAPPER):
        node.run(["install", "/dev/stdin", WRAPPER], stdin=tmp_path / "leak")
        leaks = {("nothing", "default", "leak"), ("nothing", "nvidia", "leak")}
        assert verdict() == ("failed", leaks)


def test_the_repaired_stack_passes_through_an_api_outage(cluster, verdict):
    control_plane = cluster.nodes[0]

    def api_is_down():
        with contextlib.suppress(ApiUnavailable):
            cluster.api.get("/version")
            raise NotYet("it answers")

    # With kubelet held, nothing restarts the server until the timer fires.
    control_plane.run(["sh", "-c", "pkill -STOP -x kubelet && pkill -KILL -x kube-apiserver"])
    recovery = threading.Timer(5, control_plane.run, [["pkill", "-CONT", "-x", "kubelet"]])
    recovery.start()
    wait_for("the API server to stop", api_is_down, Deadline(30))

    assert verdict() == ("passed", set())
