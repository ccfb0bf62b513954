"""kind's configuration for a cluster file."""

import json
from collections.abc import Sequence
from typing import Any

from harness.emulation.node import ETCD_TAG, KUBEADM_PATCHES
from harness.machine.gpus import Gpu
from harness.providers.kind.gpus import mounts

_KUBEADM = "kubeadm.k8s.io/v1beta3"
# Both pods have this folder, and only root may write to the socket.
_ETCD_SOCKET = "unix:///etc/kubernetes/pki/etcd/client.sock"


def kind_config(
    workers: int,
    *,
    local_image: bool,
    cgroup_v1: bool,
    seconds: float,
    gpus: Sequence[Sequence[Gpu]] = (),
) -> dict[str, Any]:
    """`gpus` are each node's real ones, starting with the control plane's."""
    # One control plane needs no elections, and they make it exit during an API outage.
    no_election = {"extraArgs": {"leader-elect": "false"}}
    patches: list[dict[str, Any]] = [
        {
            "apiVersion": _KUBEADM,
            "kind": "ClusterConfiguration",
            "apiServer": {
                # It has one user, so there is nobody to be fair to.
                "extraArgs": {"enable-priority-and-fairness": "false"},
                # kubeadm would otherwise give up after 4 minutes, whatever the cluster file says.
                "timeoutForControlPlane": f"{seconds:.0f}s",
            },
            "controllerManager": no_election,
            "scheduler": no_election,
            # The cluster is thrown away, so a crash may lose its data.
            "etcd": {"local": {"extraArgs": {"unsafe-no-fsync": "true"}}},
        },
        {
            "kind": "KubeletConfiguration",
            # A node's GPU count otherwise lags its device plugin by up to 10 s.
            "nodeStatusUpdateFrequency": "1s",
            # The default, which the line above would turn into 1 s even when nothing has changed.
            "nodeStatusReportFrequency": "5m",
        },
    ]
    config: dict[str, Any] = {
        "apiVersion": "kind.x-k8s.io/v1alpha4",
        "kind": "Cluster",
        "nodes": [{"role": role} for role in ["control-plane"] + ["worker"] * workers],
    }
    for node, own in zip(config["nodes"], gpus, strict=False):
        node["extraMounts"] = mounts(own)
    if local_image:
        # Its nodes set up their own network, and conda-forge's CoreDNS is too old to serve.
        config["networking"] = {"disableDefaultCNI": True}
        patches.append({"kind": "InitConfiguration", "skipPhases": ["preflight", "addon/coredns"]})
        patches += _local_control_plane()
        if cgroup_v1:  # to match the containerd of such a node
            patches.append({"kind": "KubeletConfiguration", "cgroupDriver": "cgroupfs"})
    else:
        if cgroup_v1:  # from 1.35, kubelet otherwise refuses to start
            patches.append({"kind": "KubeletConfiguration", "failCgroupV1": False})
        # Lowering a score needs CAP_SYS_RESOURCE, which some machines withhold.
        config["containerdConfigPatches"] = [
            '[plugins."io.containerd.grpc.v1.cri"]\nrestrict_oom_score_adj = true'
        ]
    return config | {"kubeadmConfigPatches": [json.dumps(patch) for patch in patches]}


def _local_control_plane() -> list[dict[str, Any]]:
    """Spares CPU time and memory, by flags that a published node's programs may not have."""
    etcd = {
        # One install of NVIDIA's operator makes thousands of reads, which TCP and TLS make dearer.
        "listen-client-urls": _ETCD_SOCKET,
        # kubeadm's 5 s wakes the API server for each kind of object. A read asks by itself.
        "experimental-watch-progress-notify-interval": "10m",
        "backend-batch-interval": "1s",
        "snapshot-count": "1000",  # the writes between two trims of the log in its memory
    }
    api_server = {
        "etcd-servers": _ETCD_SOCKET,
        **dict.fromkeys(("etcd-cafile", "etcd-certfile", "etcd-keyfile"), ""),
        # A cache holds at least 100 changes. These are large, and come anew with each install.
        "watch-cache-sizes": "customresourcedefinitions.apiextensions.k8s.io#0,secrets#0",
        "etcd-compaction-interval": "1m",
    }
    return [
        {"kind": "InitConfiguration", "patches": {"directory": KUBEADM_PATCHES}},
        {
            "apiVersion": _KUBEADM,
            "kind": "ClusterConfiguration",
            # RSA costs milliseconds for each connection, and for each pod's token.
            "featureGates": {"PublicKeysECDSA": True},
            "apiServer": {"extraArgs": api_server},
            "etcd": {"local": {"imageTag": ETCD_TAG, "extraArgs": etcd}},
        },
    ]
