"""The control plane of a node image that is built here, whose flags spare CPU time and memory."""

import contextlib

import pytest

from harness.core.platform import Platform
from harness.core.waits import Deadline
from harness.emulation.node import kubernetes_versions
from harness.plan.planning import read_cluster
from harness.pool.pool import Pool, new_run_id

pytestmark = pytest.mark.full

SECRETS = "/api/v1/namespaces/default/secrets"
CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
ETCD_SOCKET = "/etc/kubernetes/pki/etcd/client.sock"


@pytest.fixture(scope="module", params=[0, -1], ids=["newest", "oldest"])
def cluster(request):
    platform = Platform(kubernetes=kubernetes_versions()[request.param])
    with (
        contextlib.closing(Pool(read_cluster("embedded"), new_run_id())) as pool,
        pool.lease(platform) as cluster,
    ):
        yield cluster


def test_only_root_on_the_node_reaches_etcd(cluster):
    node, connect = cluster.nodes[0], ["python3", "-c", CONNECT, ETCD_SOCKET]
    node.run(connect)
    assert "PermissionError" in node.run(["setpriv", "--reuid=1", *connect], check=False).stderr
    listening = node.run(["ss", "--listening", "--tcp", "--numeric"]).stdout
    assert ":6443" in listening and ":2379" not in listening


def test_kubeadm_took_the_patches_and_the_cheaper_keys(cluster):
    read = "cd /etc/kubernetes && cat manifests/*.yaml pki/apiserver.key"
    files = cluster.nodes[0].run(["sh", "-c", read]).stdout
    facts = ("livenessProbe", "readinessProbe", "BEGIN EC ")
    assert [files.count(each) for each in facts] == [4, 0, 1]


def test_the_last_write_outlives_a_restart_of_the_node(cluster):
    deadline = Deadline.stretched(180)
    cluster.api.create(SECRETS, {"metadata": {"name": "last"}})
    cluster.nodes[0].reboot(deadline)
    secrets = cluster.wait_for("the API", lambda: cluster.api.items(SECRETS), deadline)
    assert [each["metadata"]["name"] for each in secrets] == ["last"]
