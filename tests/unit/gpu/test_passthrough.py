"""KIND's inventory, split and confinement of GPUs, with the emulated NVML as the machine's."""

import json
import platform
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harness.core.errors import InfrastructureError
from harness.core.process import run
from harness.embedded.gpu import DRIVER_VERSION
from harness.providers.inventory import Gpu
from harness.providers.kind.passthrough import confine

PRELUDE = """
import dataclasses, json, pathlib
from harness.providers import host
from harness.providers.inventory import inventory
from harness.providers.kind import Kind, leases
from harness.core.state import ClusterRecord
from harness.spec import find_cluster, load_cluster
spec = load_cluster(find_cluster("kind"))
"""
KEEP_A_CLUSTER = """
record = ClusterRecord(
    name={name!r}, provider="kind", cluster_file=spec.path, run="r", keep=True, location={{}})
with record.owned():
    print(json.dumps(leases.lease(spec, inventory(), record)[0][0].minor))
"""


@pytest.fixture
def python(gpu_node, tmp_path_factory):
    state = tmp_path_factory.mktemp("state")

    def call(program):
        libraries = gpu_node.path(f"/usr/lib/{platform.machine()}-linux-gnu")
        env = [f"LD_LIBRARY_PATH={libraries}", f"GPU_HARNESS_STATE_DIR={state}"]
        env += [f"HOME={state}", "GPU_HARNESS_ENGINE=user", f"DOCKER_HOST=unix://{state}/none"]
        argv = ["chroot", "/host", "env", *env, sys.executable, "-c", PRELUDE + program]
        return json.loads("".join(gpu_node.run(shlex.join(argv))))

    return call


@pytest.fixture
def node(gpu_node):
    def on_node(argv, check=True):
        return run(gpu_node.command(shlex.join(argv)), timeout=60, check=check)

    return SimpleNamespace(name="worker", run=on_node)


@pytest.fixture
def gpus(gpu_node):
    uuids = gpu_node.run("nvidia-smi --query-gpu=uuid --format=csv,noheader")
    return [Gpu(uuid, n, n, "Emulated GPU", DRIVER_VERSION, None) for n, uuid in enumerate(uuids)]


def test_doctor_lists_each_gpu_with_an_index_that_is_not_its_minor(gpu_node, gpus, python):
    gpu_node.run("rm /dev/nvidia0")
    document = python("""
import contextlib, typer
from harness.cli.doctor import doctor, Format
with contextlib.suppress(typer.Exit):
    doctor("kind", Format.JSON)
""")
    same = {"name": "Emulated GPU", "driver_version": DRIVER_VERSION, "mig": None}
    assert document["gpus"] == [
        {"uuid": gpus[1].uuid, "index": 0, "minor": 1, **same},
        {"uuid": gpus[2].uuid, "index": 1, "minor": 2, **same},
    ]
    checks = {check["name"]: check["detail"] for check in document["checks"]}
    assert checks["leases"] == "GPUs free: 0, 1; a cluster takes 1"
    assert f"({gpus[2].uuid}), /dev/nvidia2, driver {DRIVER_VERSION}, no MIG" in checks["gpus"]


def test_runs_that_start_together_get_different_gpus_and_keep_them(gpus, python):
    with ThreadPoolExecutor() as pool:
        minors = list(pool.map(python, [KEEP_A_CLUSTER.format(name=name) for name in "ab"]))
    assert sorted(minors) == [0, 1]
    most, listed = python("print(json.dumps([Kind(spec).most_clusters, host.gpus()]))")
    assert most == 1
    assert listed == [f"Emulated GPU ({gpu.uuid})" for gpu in gpus]


def test_a_node_keeps_only_its_own_gpus(gpu_node, node, gpus):
    gpu_node.run("mount --bind /dev/nvidia0 /dev/nvidia0")  # as a runtime may have put it there
    confine(node, gpus[1:2])
    assert gpu_node.run("nvidia-smi -L") == [f"GPU 0: Emulated GPU (UUID: {gpus[1].uuid})"]
    confine(node, [])
    assert not list(gpu_node.path("/dev").glob("nvidia[0-9]*"))


def test_nvml_is_told_not_to_make_device_nodes_again(gpu_node, node, gpus):
    gpu_node.run(
        "mkdir /run; mount -t tmpfs driver /proc/driver; mkdir /proc/driver/nvidia;"
        "echo 'ModifyDeviceFiles: 1' >/proc/driver/nvidia/params;"
        "mount -t tmpfs mask /proc/driver/nvidia"
    )
    for _ in range(2):
        confine(node, gpus[:1])
        assert gpu_node.run("cat /proc/driver/nvidia/params") == ["ModifyDeviceFiles: 0"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("rm /usr/bin/nvidia-smi", "not found"),
        ("rm /dev/nvidia1", "GPU 0: Emulated GPU"),
        ("echo other >/proc/sys/kernel/hostname; installer --gpus 3", "GPU 1: Emulated GPU"),
    ],
    ids=["nothing injected", "one missing", "other GPUs"],
)
def test_a_node_that_does_not_see_its_gpus_is_an_error(gpu_node, node, gpus, fault, said):
    gpu_node.run(fault)
    with pytest.raises(InfrastructureError, match=f"(?s)worker was given .*{gpus[1].uuid}.*{said}"):
        confine(node, gpus[:2])
