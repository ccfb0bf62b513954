"""Waits until the release that was asked for is running and has settled."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime

from harness.core.cluster import Cluster, Node
from harness.core.errors import InfrastructureError
from harness.core.kube import ApiRefusal, ApiUnavailable, Json
from harness.core.process import CommandError
from harness.core.waits import Deadline, NotYet, WaitTimeout
from harness.stack import blame, rollout
from harness.stack.pod_troubles import pull_failures, troubles
from harness.stack.workloads import PODS, TOOLKIT, Workloads, by_name, container_statuses

_STEADY_SECONDS = 2
_CHANGE_SHOWS_WITHIN_SECONDS = 20
_RECONCILE_FAILURE_SECONDS = 30
_RECOVERY_SECONDS = 30
_TOOLKIT_DONE_WITHIN_SECONDS = 60
_CUT_VERSION = 63 - len("gpu-operator-v") - 1  # a dash at the cut goes too
_TOOLKIT_DONE = "Waiting for signal"
_SOCKET_TIME = 'ctr --address "$1" --connect-timeout 2s version >/dev/null && stat -c %y "$1"'


def wait_until_converged(
    cluster: Cluster, version: str, before: Workloads, deadline: Deadline
) -> None:
    """`before` is how things stood before Helm ran."""
    what, observer = f"operator {version} to converge", _Observer(cluster, version, before)
    try:
        cluster.wait_for(what, observer.look, deadline, steady_for=_STEADY_SECONDS)
    except WaitTimeout as timeout:
        # Time ran out on a stack that looked well, or had no fair chance after an outage.
        if observer.last_look_held or observer.recovery.remaining:
            cluster.check_alive()
            raise
        raise blame.for_stack_failure(cluster, str(timeout)) from None


class _Observer:
    def __init__(self, cluster: Cluster, version: str, before: Workloads) -> None:
        self._cluster, self._version, self._before = cluster, version, before
        self._pulls = blame.PullWatch()
        self._change_may_show: Deadline | None = None
        self._reconcile_may_recover: Deadline | None = None
        self.recovery = Deadline(0)
        self.last_look_held = False

    def look(self) -> object:
        """Returns what must stay the same for the stack to count as settled."""
        self.last_look_held = False
        try:
            now = Workloads.read(self._cluster.api)
            nodes = by_name(self._cluster.api.items("/api/v1/nodes"))
        except ApiUnavailable:
            self.recovery = Deadline(_RECOVERY_SECONDS)
            raise
        if now.chart_version and not _is_label_of(now.chart_version, self._version):
            wrong = f"{self._version} was asked for, but chart {now.chart_version} is running"
            raise InfrastructureError(wrong)
        self._pulls.check(pull_failures(now.pods))
        gaps = list(rollout.operator_gaps(now)) or list(self._operand_gaps(now, nodes))
        gaps += troubles(now.pods)
        if gaps := gaps or list(self._busy_toolkits(now)):
            raise NotYet("; ".join(gaps))
        sockets = [_containerd_socket_time(node) for node in self._cluster.gpu_nodes]
        self.last_look_held = True
        return sockets, {
            pod["metadata"]["uid"]: [each["restartCount"] for each in container_statuses(pod)]
            for pod in now.pods
        }

    def _operand_gaps(self, now: Workloads, nodes: dict[str, Json]) -> Iterator[str]:
        """Asked only once the new operator runs, since the old one's opinions no longer count."""
        self._give_up_on_lasting_failure(now.condition("Error"))
        self._change_may_show = self._change_may_show or Deadline(_CHANGE_SHOWS_WITHIN_SECONDS)
        # Other changes may rightly leave a DaemonSet alone, but this one never does.
        if self._change_may_show.remaining or rollout.cdi_was_switched(self._before, now):
            yield from rollout.unapplied_changes(self._before, now)
        yield from rollout.operand_gaps(now)
        yield from rollout.policy_gaps(now)
        for node in self._cluster.gpu_nodes:
            yield from rollout.node_gaps(now, node.name, nodes.get(node.name, {}))

    def _give_up_on_lasting_failure(self, error: Json) -> None:
        if error.get("reason") != "ReconcileFailed" or self.recovery.remaining:
            self._reconcile_may_recover = None
        elif self._reconcile_may_recover is None:
            self._reconcile_may_recover = Deadline(_RECONCILE_FAILURE_SECONDS)
        elif not self._reconcile_may_recover.remaining:
            message = f"the operator keeps reporting ReconcileFailed: {error.get('message')}"
            raise blame.for_stack_failure(self._cluster, message)

    def _busy_toolkits(self, now: Workloads) -> Iterator[str]:
        """A toolkit pod is Ready from its start, well before it restarts containerd."""
        for pod in now.pods_of(TOOLKIT.daemonset):
            name, log = pod["metadata"]["name"], ""
            with contextlib.suppress(ApiRefusal, ApiUnavailable):  # no logs without containerd
                log = self._cluster.api.text(f"{PODS}/{name}/log?container={TOOLKIT.container}")
            if _TOOLKIT_DONE not in log and _running_seconds(pod) < _TOOLKIT_DONE_WITHIN_SECONDS:
                yield f"pod {name} has not yet logged `{_TOOLKIT_DONE}`"


def _is_label_of(labelled: str, version: str) -> bool:
    """The chart cuts its label at 63 characters."""
    return labelled == version or (len(labelled) >= _CUT_VERSION and version.startswith(labelled))


def _running_seconds(toolkit_pod: Json) -> float:
    states = {each["name"]: each["state"] for each in container_statuses(toolkit_pod)}
    started = states.get(TOOLKIT.container, {}).get("running", {}).get("startedAt")
    return (datetime.now(UTC) - datetime.fromisoformat(started)).total_seconds() if started else 0


def _containerd_socket_time(node: Node) -> str:
    """It moves with each restart of containerd."""
    try:
        return node.run(["sh", "-c", _SOCKET_TIME, "sh", node.containerd_socket], timeout=15).stdout
    except CommandError as error:
        reason = error.result.stderr.strip() or "no reply"
        raise NotYet(f"containerd does not answer on node {node.name}: {reason}") from None
