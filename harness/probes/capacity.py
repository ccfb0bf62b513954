"""How many GPUs a node has left for probes."""

from harness.core.kube import Json, Kube
from harness.core.waits import NotYet
from harness.probes.manifests import GPU_RESOURCE, GPUS_REQUESTED, NAMESPACE, NODE_ANNOTATION


class Capacity:
    def __init__(self, api: Kube) -> None:
        self._api = api
        self._usable: dict[str, int] = {}

    def require_room(self, node: str, probe_pods: list[Json]) -> None:
        """Raises NotYet unless one more `resource` probe fits beside `probe_pods`."""
        if node not in self._usable:
            self._usable[node] = self._count_usable(node)
        held = sum(
            _gpus_held(pod)
            for pod in probe_pods
            if pod["metadata"].get("annotations", {}).get(NODE_ANNOTATION) == node
        )
        if self._usable[node] - held < GPUS_REQUESTED:
            raise NotYet(f"other probes hold every free {GPU_RESOURCE} on {node}")

    def _count_usable(self, node: str) -> int:
        status = (self._api.get(f"/api/v1/nodes/{node}") or {}).get("status", {})
        allocatable = _count(status.get("allocatable", {}).get(GPU_RESOURCE, "0"))
        pods = self._api.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{node}")
        taken = sum(_gpus_held(pod) for pod in pods if pod["metadata"]["namespace"] != NAMESPACE)
        if allocatable - taken < GPUS_REQUESTED:
            raise NotYet(
                f"{node} has {allocatable} allocatable {GPU_RESOURCE}, and other pods hold {taken}"
            )
        return allocatable - taken


def _gpus_held(pod: Json) -> int:
    if pod.get("status", {}).get("phase") in ("Succeeded", "Failed"):
        return 0
    starting, running = (
        [
            _count(container.get("resources", {}).get("limits", {}).get(GPU_RESOURCE, "0"))
            for container in pod["spec"].get(kind, [])
        ]
        for kind in ("initContainers", "containers")
    )
    return max([sum(running), *starting])


def _count(quantity: str) -> int:
    """Kubernetes writes 1000 as `1k`, which time-slicing can reach."""
    return int(quantity.replace("k", "000"))
