"""Builds node images for kind from Debian and conda-forge packages, with no registry.

One base has Debian and its containerd. Each Kubernetes is a layer over that.
"""

import logging
from functools import partial
from pathlib import Path

from harness.core.paths import cache_dir
from harness.emulation import workloads
from harness.emulation.image_archive import Image, Layer, write_archive, write_layer
from harness.machine import conda, debian
from harness.machine.cache import fingerprint
from harness.machine.engine import Engine
from harness.machine.engine.layers import add_layer, ensure_image, imported

ETCD_TAG = "3.5.16-0"  # kubeadm picks etcd's flags by this tag
KUBEADM_PATCHES = "/kind/patches"

_HERE = Path(__file__).parent
_PACKAGES = (
    *("?essential", "apt", "systemd", "systemd-sysv", "dbus", "procps", "mount"),
    *("containerd", "runc", "iproute2", "iptables", "conntrack", "python3"),
)
_IMAGE_SETTINGS = (
    "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin container=docker",
    'ENTRYPOINT ["/usr/local/bin/boot-node"]',
    "STOPSIGNAL SIGRTMIN+3",
)
_RUN_INPUTS = ["tar -x -C /inputs && sh /inputs/script.sh"]
# containerd 2 falls back to its built-in name when a toolkit's drop-in hides ours.
_PAUSE_TAGS = ("3.8", "3.10", "3.10.1", "3.10.2")
# Go programs spend less CPU time with rarer collections, and with no second thread to wake for each
# request. The units of containerd and kubelet set the same.
_ONE_THREAD = "GOMAXPROCS=1"
_RARE_COLLECTIONS = "GOGC=400"
# What the API server takes within a few cells, so a long run needs no more. It holds under a third
# of that, and nearer to it Go collects sooner.
_MEMORY_AIM = "GOMEMLIMIT=430MiB"

log = logging.getLogger(__name__)


def kubernetes_versions() -> list[str]:
    """The first is the default."""
    return list(conda.versions_of("kubernetes-node"))


def reference(kubernetes: str | None = None) -> str:
    locks = [each.sha256 for each in _kubernetes_packages(kubernetes)]
    return f"gpu-harness-node:{fingerprint([_base_reference(), *locks])}"


def packages_are_cached() -> bool:
    return any(cache_dir().glob("debian-node-image-*"))


def ensure_node_image(engine: Engine, kubernetes: str | None = None) -> str:
    if not engine.has_image(name := reference(kubernetes)):
        ensure_image(engine, _base_reference(), partial(_build_base, engine))
        ensure_image(engine, name, partial(_add_kubernetes, engine, kubernetes))
    return name


def _base_reference() -> str:
    locks = [conda.lock()[name].sha256 for name in ("cni-plugins", "kubectl")]
    return f"gpu-harness-node:base-{fingerprint([_HERE, *locks, *workloads.RECIPE])}"


def _kubernetes_packages(version: str | None) -> list[conda.Locked]:
    version = version or kubernetes_versions()[0]
    return [conda.versions_of(name)[version] for name in ("kubernetes-node", "kubernetes-server")]


def _build_base(engine: Engine, scratch: Path) -> None:
    tree = debian.tree("node image", _PACKAGES)
    inputs = {
        "script.sh": _HERE / "configure.sh",
        "debs": tree / "debs",
        "files": _HERE / "files",
        f"files/kind/{debian.VERSIONS_FILE}": tree / debian.VERSIONS_FILE,
        "files/opt/cni/bin": conda.programs("cni-plugins"),
        "files/usr/bin/kubectl": conda.programs("kubectl") / "kubectl",
    }
    log.info("building the node image")
    write_layer(inputs, scratch / "inputs.tar")
    write_layer({".": tree / "root"}, scratch / "root.tar")
    with imported(engine, scratch / "root.tar", _IMAGE_SETTINGS) as unconfigured:
        add_layer(engine, unconfigured, _base_reference(), _RUN_INPUTS, scratch / "inputs.tar")


def _add_kubernetes(engine: Engine, version: str | None, scratch: Path) -> None:
    node, server = _kubernetes_packages(version)
    programs = node.programs()
    servers = [*server.programs().iterdir(), programs / "kube-proxy"]
    write_archive(_images(servers, node.version), scratch / "images.tar")
    log.info("adding Kubernetes %s to the node image", node.version)
    (scratch / "version").write_text(f"v{node.version}")
    inputs = {
        "script.sh": _HERE / "add-kubernetes.sh",
        "images.tar": scratch / "images.tar",
        "files/kind/version": scratch / "version",
        "files/usr/bin/kubeadm": programs / "kubeadm",
        "files/usr/bin/kubelet": programs / "kubelet",
    }
    write_layer(inputs, scratch / "inputs.tar")
    add_layer(engine, _base_reference(), reference(version), _RUN_INPUTS, scratch / "inputs.tar")


def _images(servers: list[Path], version: str) -> list[Image]:
    etcd = debian.tree("etcd image", ["etcd-server"]) / "root/usr/bin/etcd"
    base = workloads.base_layer()
    images = [
        Image(
            [f"registry.k8s.io/{file.name}:v{version}"],
            [base, {f"usr/local/bin/{file.name}": file}],
            env=(_ONE_THREAD, _RARE_COLLECTIONS, _MEMORY_AIM),
        )
        for file in servers
    ]
    etcd_layers: list[Layer] = [base, {"usr/local/bin/etcd": etcd}]
    # Its heap is bytes, which are cheap to collect.
    images.append(Image([f"registry.k8s.io/etcd:{ETCD_TAG}"], etcd_layers, env=(_ONE_THREAD,)))
    pauses = [f"registry.k8s.io/pause:{tag}" for tag in _PAUSE_TAGS]
    return [*images, Image(pauses, [base], command=["catatonit", "-P"])]
