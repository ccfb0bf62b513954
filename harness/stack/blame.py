"""Decides whether a failure is the stack's, which is a verdict, or the infrastructure's."""

import re
from collections.abc import Iterator

from harness.core.cluster import Cluster
from harness.core.errors import HarnessError, InfrastructureError, StackError
from harness.core.waits import Deadline, NotYet
from harness.stack.ansible_events import PlaybookError
from harness.stack.pod_troubles import pull_failures
from harness.stack.workloads import NAMESPACE, live_pods

HELM_TASKS = ("Install or upgrade the Helm release", "Roll the Helm release back")

_PULL_FAILURE_SECONDS = 30
_LEAST_FREE_MIB = 200
_MACHINE_TROUBLE = re.compile(
    r"no space left on device|too many open files|cannot allocate memory|database space exceeded"
    r"|another operation \S+ is in progress|failed to get sandbox image",
    re.IGNORECASE,
)


class PullWatch:
    """Ends a wait once an image has stayed out of reach."""

    def __init__(self) -> None:
        self._patience: dict[str, Deadline] = {}

    def check(self, failures: dict[str, str]) -> None:
        self._patience = {
            image: self._patience.get(image) or Deadline(_PULL_FAILURE_SECONDS)
            for image in failures
        }
        for image, patience in self._patience.items():
            if not patience.remaining:
                raise InfrastructureError(f"the image {image} cannot be pulled: {failures[image]}")


def for_playbook(cluster: Cluster, error: PlaybookError) -> HarnessError:
    failure = error.failure
    # A second attempt follows an outage, which may have left the release half-made.
    if failure and failure.task in HELM_TASKS and (failure.returncode, failure.attempts) == (1, 1):
        return for_stack_failure(cluster, f"Helm rejected the release: {failure.message}")
    cluster.check_alive()
    return error


def for_stack_failure(
    cluster: Cluster, what_happened: str, namespace: str = NAMESPACE
) -> HarnessError:
    """A StackError, unless something is wrong with the cluster itself."""
    cluster.check_alive()
    try:
        cluster.check_healthy()
        what_happened += "".join(f"\n  {warning}" for warning in _warnings(cluster, namespace))
        faults = [*_unreachable_images(cluster, namespace), *_full_disks(cluster)]
    except (NotYet, InfrastructureError) as unhealthy:
        faults = [str(unhealthy)]
    faults += _MACHINE_TROUBLE.findall(what_happened)[:1]
    if faults:
        return InfrastructureError(f"the cluster is unfit ({'; '.join(faults)}): {what_happened}")
    return StackError(what_happened)


def _warnings(cluster: Cluster, namespace: str) -> list[str]:
    """Why a pod has no sandbox is told only in events."""
    pods = live_pods(cluster.api, namespace)
    pending = {pod["metadata"]["uid"] for pod in pods if pod["status"].get("phase") == "Pending"}
    events = cluster.api.items(f"/api/v1/namespaces/{namespace}/events")
    latest = {
        event["involvedObject"]["name"]: event.get("message", "")
        for event in sorted(events, key=lambda event: event.get("lastTimestamp") or "")
        if event.get("type") == "Warning" and event["involvedObject"].get("uid") in pending
    }
    return [f"last warning for pod {name}: {message}" for name, message in latest.items()]


def _unreachable_images(cluster: Cluster, namespace: str) -> Iterator[str]:
    for image, reason in pull_failures(live_pods(cluster.api, namespace)).items():
        yield f"the image {image} cannot be pulled: {reason}"


def _full_disks(cluster: Cluster) -> Iterator[str]:
    for node in cluster.nodes:
        table = node.run(["df", "-Pk", "/", "/var/lib"], timeout=20).stdout
        free = min(int(kib) for kib in re.findall(r"([0-9]+) +[0-9]+% ", table)) // 1024
        if free < _LEAST_FREE_MIB:
            yield f"the disk of node {node.name} is full, with {free} MiB free"
