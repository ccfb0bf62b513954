"""What the driver and toolkit roles are told, and what that leaves to the operator."""

import platform
from pathlib import Path
from typing import Any

from harness.core.cluster import Node
from harness.embedded import gpu
from harness.embedded.cache import cached
from harness.spec import Axes, ClusterSpec, Step, Values

_LINUX_ARCHITECTURES = {"arm64": "aarch64", "amd64": "x86_64"}


def prepare(spec: ClusterSpec) -> None:
    _driver_installer(spec, platform.machine())


def skip_reason(spec: ClusterSpec, axes: Axes) -> str | None:
    """Why the cell's driver and toolkit versions cannot be had on this cluster."""
    if any(step.driver or step.toolkit for step in axes.steps):
        return "driver and toolkit versions are not available in this release"
    return None


def base_values(spec: ClusterSpec) -> Values:
    """Which of driver and toolkit the operator manages. The user's values go over these."""
    return {}


def step_values(spec: ClusterSpec, step: Step) -> Values:
    """The driver and toolkit axes, where the operator manages them. They go over all values."""
    return {}


def upgrade_roles(spec: ClusterSpec) -> list[str]:
    """The roles that run again before each upgrade or rollback."""
    return []


def role_variables(spec: ClusterSpec, step: Step | None, values: Values) -> dict[str, Any]:
    """`step` is None when only the nodes are prepared. `values` are all that Helm is given."""
    nvidia_stack = ["--nvidia-stack"] if spec.stack == "nvidia" else []
    # The stand-in has no Node Feature Discovery, and an emulated GPU is on no PCI bus.
    unlabelled = spec.gpu == "emulated" or (values.get("nfd") or {}).get("enabled") is False
    return {
        "driver_installer_arguments": ["--gpus", str(spec.gpus), *nvidia_stack],
        "toolkit_label_node": unlabelled,
    }


def node_variables(spec: ClusterSpec, node: Node) -> dict[str, Any]:
    return {
        **node.ansible_variables,
        "driver_installer": _driver_installer(spec, node.architecture) or "",
        "toolkit_containerd_socket": node.containerd_socket,
        "toolkit_containerd_config": node.containerd_config,
    }


def _driver_installer(spec: ClusterSpec, architecture: str) -> Path | None:
    """None for a real GPU, whose node brings its own driver."""
    if spec.gpu == "real":
        return None
    machine = _LINUX_ARCHITECTURES.get(architecture, architecture)
    inputs: list[str | Path] = [machine, Path(gpu.__file__).parent]
    folder = cached("emulated-gpu", inputs, lambda empty: gpu.build_installer(machine, empty))
    return next(folder.glob("*.run"))
