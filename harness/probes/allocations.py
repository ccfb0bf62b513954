"""Which GPUs kubelet gave to a pod. The API does not say, so this asks the node."""

import json
from collections.abc import Sequence

from harness.core.cluster import Node
from harness.core.errors import InfrastructureError
from harness.core.waits import NotYet
from harness.probes.manifests import GPU_RESOURCE

CHECKPOINT = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"
_READ_SECONDS = 20


class Allocations:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = {node.name: node for node in nodes}
        self._by_pod: dict[str, list[str]] = {}

    def of(self, node: str, pod_uid: str) -> list[str]:
        """Never empty. One read serves every pod that was running at the time."""
        if not self._by_pod.get(pod_uid):
            self._by_pod |= self._read(self._nodes[node])
        if not self._by_pod.get(pod_uid):
            raise NotYet(f"{CHECKPOINT} has no GPU for this pod")
        return self._by_pod[pod_uid]

    @staticmethod
    def _read(node: Node) -> dict[str, list[str]]:
        try:
            checkpoint = json.loads(node.run(["cat", CHECKPOINT], timeout=_READ_SECONDS).stdout)
            return {
                entry["PodUID"]: _uuids(entry["DeviceIDs"])
                for entry in checkpoint["Data"]["PodDeviceEntries"] or []
                if entry["ResourceName"] == GPU_RESOURCE
            }
        except InfrastructureError as error:
            raise NotYet(" ".join(str(error).split())) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise NotYet(f"{CHECKPOINT} is not in a known format ({error!r})") from error


def _uuids(ids_by_numa_node: dict[str, list[str]]) -> list[str]:
    """A time-sliced GPU is advertised as `UUID::0`, `UUID::1` and so on."""
    return sorted({each.partition("::")[0] for ids in ids_by_numa_node.values() for each in ids})
