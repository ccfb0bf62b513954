"""What the API's objects still lack. ClusterPolicy's `ready` can be stale, so it is one of many."""

from collections.abc import Iterator

from harness.core.kube import Json
from harness.stack.workloads import (
    CHART_LABEL,
    DRIVER_UPGRADE_LABEL,
    OPERANDS,
    OPERATOR,
    PLUGIN,
    TOOLKIT,
    Workloads,
    containers,
    is_owned_by,
    labels,
)

_GPU_RESOURCES = ("nvidia.com/gpu", "nvidia.com/mig-")  # time-slicing adds a suffix
_DRIVER = "nvidia-driver-daemonset"


def operator_gaps(now: Workloads) -> Iterator[str]:
    deployment = now.deployments.get(OPERATOR)
    if deployment is None:
        yield f"there is no Deployment {OPERATOR}"
        return
    wanted = deployment["spec"].get("replicas", 1)
    yield from _count_gaps(deployment, wanted, "updatedReplicas", "availableReplicas")
    if (running := len(now.pods_of(OPERATOR))) > wanted:
        yield f"an old operator pod is left ({running} exist, {wanted} wanted)"


def operand_gaps(now: Workloads) -> Iterator[str]:
    for operand in OPERANDS:
        name, daemonset = operand.daemonset, now.daemonsets.get(operand.daemonset)
        wanted, found = image_of(now.settings(operand.key)), now.container(operand).get("image")
        if not now.is_enabled(operand):
            if daemonset:
                yield f"{name} is disabled, but still exists"
        elif daemonset is None:
            yield f"there is no DaemonSet {name}"
        elif wanted and found != wanted:
            yield f"{name} has image {found}, not {wanted}"
        elif not daemonset["status"].get("desiredNumberScheduled"):
            yield f"{name} matches no node"
    yield from _driver_gaps(now)
    chart = (now.settings("daemonsets").get("labels") or {}).get(CHART_LABEL)
    for name, daemonset in now.daemonsets.items():
        pods = daemonset["status"].get("desiredNumberScheduled", 0)
        label = labels(daemonset).get(CHART_LABEL)
        if chart and pods and is_owned_by(daemonset, "ClusterPolicy") and label != chart:
            yield f"{name} is from chart {label}, not {chart}"
        yield from daemonset_gaps(daemonset)


def daemonset_gaps(daemonset: Json) -> Iterator[str]:
    wanted = daemonset["status"].get("desiredNumberScheduled", 0)
    return _count_gaps(daemonset, wanted, "updatedNumberScheduled", "numberAvailable")


def unapplied_changes(before: Workloads, now: Workloads) -> Iterator[str]:
    """A change of values alone moves no label or image, only a DaemonSet's generation."""
    for operand in (TOOLKIT, PLUGIN):
        old, new = (look.daemonsets.get(operand.daemonset) for look in (before, now))
        changed = [k for k in (operand.key, "cdi") if before.settings(k) != now.settings(k)]
        if changed and old and new and _revision(old) == _revision(new):
            yield f"{operand.daemonset} has not taken up the new {' and '.join(changed)} settings"


def cdi_was_switched(before: Workloads, now: Workloads) -> bool:
    was_on, is_on = (bool(look.settings("cdi").get("enabled")) for look in (before, now))
    return was_on != is_on


def policy_gaps(now: Workloads) -> Iterator[str]:
    status = now.policy.get("status", {})
    condition = now.condition("Error") or now.condition("Ready")
    # Releases before 23.9 have no conditions.
    is_reconciled = condition.get("reason") == "Reconciled" or "conditions" not in status
    if not now.policy:
        yield "there is no ClusterPolicy"
    elif status.get("state") != "ready" or not is_reconciled:
        why = f" ({condition.get('reason')}: {condition.get('message')})" if condition else ""
        yield f"ClusterPolicy is {status.get('state', 'without a status')}{why}"


def node_gaps(now: Workloads, name: str, node: Json) -> Iterator[str]:
    allocatable = node.get("status", {}).get("allocatable", {})
    has_gpus = any(key.startswith(_GPU_RESOURCES) and n != "0" for key, n in allocatable.items())
    if now.is_enabled(PLUGIN) and not has_gpus:
        yield f"node {name} has no allocatable GPU"
    upgrade = labels(node).get(DRIVER_UPGRADE_LABEL)
    if now.settings("driver").get("enabled") and upgrade not in (None, "", "upgrade-done"):
        yield f"the driver upgrade on node {name} is at {upgrade}"


def _driver_gaps(now: Workloads) -> Iterator[str]:
    """A new driver under the same chart moves no label. Its tag ends in the node's system."""
    version = str(now.settings("driver").get("version") or "")
    for name, daemonset in now.daemonsets.items():
        if name.startswith(_DRIVER) and not any(
            version in c["image"] for c in containers(daemonset)
        ):
            yield f"{name} does not yet have driver {version}"


def _count_gaps(workload: Json, wanted: int, updated_key: str, available_key: str) -> Iterator[str]:
    name, status = workload["metadata"]["name"], workload.get("status", {})
    updated, available = status.get(updated_key, 0), status.get(available_key, 0)
    if status.get("observedGeneration") != workload["metadata"]["generation"]:
        yield f"{name} has not begun to roll out generation {workload['metadata']['generation']}"
    elif updated != wanted or available != wanted:
        yield f"{name} has {updated} updated and {available} available of {wanted} pods"


def image_of(settings: Json) -> str | None:
    """None where the ClusterPolicy leaves the choice to the operator."""
    repository, image, version = (settings.get(key) for key in ("repository", "image", "version"))
    if not (repository and version):
        return None if repository or version else image
    return f"{repository}/{image}{'@' if str(version).startswith('sha256:') else ':'}{version}"


def _revision(daemonset: Json) -> tuple[str, int]:
    return daemonset["metadata"]["uid"], daemonset["metadata"]["generation"]
