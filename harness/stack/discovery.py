"""Finds the GPU stack that a cluster already runs, wherever it lies. Changes nothing."""

import re
import tomllib
from typing import Any

from harness.core.cluster import Capability, Cluster, Node
from harness.core.errors import InfrastructureError
from harness.core.kube import Json, Kube
from harness.core.results import StackState
from harness.core.waits import Deadline
from harness.spec import GO_BOOLEANS, Values
from harness.stack.workloads import (
    CHART_LABEL,
    PLUGIN,
    TOOLKIT,
    containers,
    is_owned_by,
    labels,
    plain_env,
)

UNKNOWN = "unknown"

_SECONDS = 60
_DAEMONSETS = "/apis/apps/v1/daemonsets"
_POLICIES = "/apis/nvidia.com/v1/clusterpolicies"
_CONTAINER_NAMES = {
    TOOLKIT.key: re.compile(re.escape(TOOLKIT.container)),
    # The operator's, the plugin's own chart's and manifest's, and the clouds'.
    PLUGIN.key: re.compile(r"nvidia-(gpu-)?device-plugin(-ctr)?"),
}
_FLAGS = {
    "ACCEPT_NVIDIA_VISIBLE_DEVICES_AS_VOLUME_MOUNTS": (
        "accept-nvidia-visible-devices-as-volume-mounts"
    ),
    "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED": (
        "accept-nvidia-visible-devices-envvar-when-unprivileged"
    ),
}
_CONFIG = "nvidia-container-runtime/config.toml"


def discover(cluster: Cluster) -> tuple[StackState, Values]:
    """What runs, and its effective settings in the shape of the operator's Helm values.

    `chart_version` is the operator's, `device-plugin-VERSION` for a bare plugin, or `unknown`.
    """
    api = cluster.api
    policies, operators, daemonsets = cluster.wait_for(
        "the cluster's workloads",
        lambda: (api.items(_POLICIES), _operators(api), api.items(_DAEMONSETS)),
        Deadline(_SECONDS),
    )
    policy = next((p for p in policies if p.get("status", {}).get("state") != "ignored"), {})
    spec, found = policy.get("spec", {}), _operands(daemonsets)
    env = {key: plain_env(container) for key, (_, container) in found.items()}
    install_dir = (spec.get(TOOLKIT.key) or {}).get("installDir") or "/usr/local/nvidia"
    config = f"{install_dir}/toolkit/.config/{_CONFIG}" if TOOLKIT.key in env else f"/etc/{_CONFIG}"
    nodes = cluster.gpu_nodes if Capability.NODE_COMMANDS in cluster.capabilities else []
    owned = [each for each in daemonsets if is_owned_by(each, "ClusterPolicy")]
    state = StackState(
        chart_version=_version(operators, found),
        images={
            each["metadata"]["name"]: containers(each)[0]["image"] for each in operators + owned
        }
        | {daemonset["metadata"]["name"]: main["image"] for daemonset, main in found.values()},
        env=env,
        toolkit_config={node.name: toml for node in nodes if (toml := _read(node, config))},
        default_runtime={},
    )
    return state, _values(state, spec)


def stack_parts(api: Kube) -> list[str]:
    """Names each operator, policy, toolkit and device plugin. Belongs inside a wait."""
    operands = [daemonset for daemonset, _ in _operands(api.items(_DAEMONSETS)).values()]
    return [
        "/".join(filter(None, (each["metadata"].get("namespace"), each["metadata"]["name"])))
        for each in (*_operators(api), *api.items(_POLICIES), *operands)
    ]


def _operators(api: Kube) -> list[Json]:
    return [
        each
        for each in api.items("/apis/apps/v1/deployments")
        if any(container["name"] == "gpu-operator" for container in containers(each))
    ]


def _operands(daemonsets: list[Json]) -> dict[str, tuple[Json, Json]]:
    """Each one's DaemonSet and main container. Of several, the one on the most nodes."""
    return {
        key: (daemonset, container)
        for daemonset in sorted(daemonsets, key=_node_count)
        for container in containers(daemonset)
        for key, name in _CONTAINER_NAMES.items()
        if name.fullmatch(container["name"])
    }


def _node_count(daemonset: Json) -> int:
    return int(daemonset.get("status", {}).get("desiredNumberScheduled", 0))


def _version(operators: list[Json], operands: dict[str, tuple[Json, Json]]) -> str:
    if operators:
        return _version_of(operators[0], containers(operators[0])[0])
    if PLUGIN.key in operands:
        return f"device-plugin-{_version_of(*operands[PLUGIN.key])}"
    return UNKNOWN


def _version_of(workload: Json, container: Json) -> str:
    """The image's tag comes first: another chart may have wrapped this one."""
    tag = container["image"].partition("@")[0].rpartition("/")[2].partition(":")[2]
    hints = (tag, *(labels(workload).get(name, "") for name in (CHART_LABEL, "olm.owner")))
    found = re.search(r"[0-9]+\.[0-9]+\.[0-9]+", " ".join(hints))
    return found[0] if found else UNKNOWN


def _read(node: Node, path: str) -> dict[str, Any]:
    """Empty if it cannot be had: a broken node is for the probes to report."""
    try:
        return tomllib.loads(node.run(["cat", path], timeout=_SECONDS).stdout)
    except (InfrastructureError, tomllib.TOMLDecodeError):
        return {}


def _values(state: StackState, policy: Json) -> Values:
    toolkit, plugin = (dict(state.env.get(each.key, {})) for each in (TOOLKIT, PLUGIN))
    for variable, key in _FLAGS.items():
        # The operator's toolkit says what was asked for; a host's says it only in its file.
        on_nodes = {str(each[key]).lower() for each in state.toolkit_config.values() if key in each}
        if TOOLKIT.key not in state.env and len(on_nodes) == 1:
            toolkit[variable] = on_nodes.pop()
        if toolkit.get(variable) not in GO_BOOLEANS:
            toolkit.pop(variable, None)
    values: Values = {
        key: {"env": [{"name": name, "value": value} for name, value in env.items()]}
        for key, env in ((TOOLKIT.key, toolkit), (PLUGIN.key, plugin))
    }
    if isinstance(cdi := (policy.get("cdi") or {}).get("enabled"), bool):
        values["cdi"] = {"enabled": cdi}
    return values
