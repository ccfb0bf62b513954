"""Runs a set of probes, as many at a time as the nodes have room for."""

import logging
import secrets
from collections.abc import Callable, Sequence
from functools import cache

from harness.core.cluster import Cluster
from harness.core.errors import InfrastructureError
from harness.core.interrupts import uninterrupted
from harness.core.kube import ApiUnavailable, Json
from harness.core.results import Pod
from harness.core.vocabulary import Ask
from harness.core.waits import Deadline, NotYet, WaitTimeout
from harness.probes.allocations import Allocations
from harness.probes.capacity import Capacity
from harness.probes.manifests import BATCH_LABEL, EVENTS, PODS, pod_manifest
from harness.probes.probe import Probe
from harness.probes.target import Target

log = logging.getLogger(__name__)

_MOST_PODS_AT_ONCE = 16
_CLEAN_UP_SECONDS = 10
# Events matter only for a pod that is stuck, and most batches are nearly over by then.
_READ_EVENTS_AFTER_SECONDS = 5


class Batch:
    def __init__(
        self, cluster: Cluster, image: str, targets: Sequence[Target], deadline: Deadline
    ) -> None:
        self._cluster = cluster
        self._image = image
        self._deadline = deadline
        self._id = secrets.token_hex(4)
        self._capacity = Capacity(cluster.api)
        allocations = Allocations(cluster.nodes)
        self._open = [Probe(target, cluster.api, allocations) for target in targets]
        self._results: dict[Target, Pod] = {}

    def run(self) -> dict[Target, Pod]:
        try:
            self._cluster.wait_for("the probe pods", self._poll, self._deadline)
        except WaitTimeout as late:
            outage = (
                f"; then {late.last_seen}" if isinstance(late.last_seen, ApiUnavailable) else ""
            )
            time_up = f" ({self._deadline.seconds:g} s were up)"
            for probe in self._open:
                pod = probe.gave_up(probe.last_seen + outage + time_up)
                self._results.setdefault(probe.target, pod)
        finally:
            self._delete_pods()
        return self._results

    def _poll(self) -> None:
        pods = {pod["metadata"]["name"]: pod for pod in self._cluster.api.items(PODS)}
        events = cache(self._events)
        for probe in list(self._open):
            if probe.target not in self._results and self._deadline.remaining:
                self._advance(probe, pods, events)
            if probe.target in self._results:
                probe.delete()
                self._open.remove(probe)
        if self._open:
            first = self._open[0]
            raise NotYet(f"{len(self._open)} to go; {first.target}: {first.last_seen}")

    def _advance(
        self, probe: Probe, pods: dict[str, Json], events: Callable[[], list[Json]]
    ) -> None:
        try:
            # A creation whose answer was lost may still have made the pod.
            if probe.created or probe.name in pods:
                self._results[probe.target] = probe.observe(pods.get(probe.name), events)
            elif not probe.paused and self._pods_at_work() < _MOST_PODS_AT_ONCE:
                self._launch(probe, pods)
        except NotYet as seen:
            probe.last_seen = str(seen)
            if isinstance(seen, ApiUnavailable):
                # Ends this poll if the whole API is out, but not if only one kubelet is.
                self._cluster.api.get("/version")

    def _launch(self, probe: Probe, pods: dict[str, Json]) -> None:
        target = probe.target
        if target.ask is Ask.RESOURCE:
            self._capacity.require_room(target.node, list(pods.values()))
        manifest = pod_manifest(target, probe.name, self._id, self._image, self._deadline.seconds)
        if refused := probe.create(manifest):
            self._results[target] = refused
        else:
            pods[probe.name] = manifest

    def _pods_at_work(self) -> int:
        return sum(probe.created for probe in self._open)

    def _events(self) -> list[Json]:
        early = self._deadline.elapsed < _READ_EVENTS_AFTER_SECONDS
        return [] if early else self._cluster.api.items(EVENTS)

    def _delete_pods(self) -> None:
        path = f"{PODS}?labelSelector={BATCH_LABEL}%3D{self._id}"
        try:
            with uninterrupted():
                self._cluster.wait_for(
                    "the probe pods' deletion",
                    lambda: self._cluster.api.delete(path),
                    Deadline(_CLEAN_UP_SECONDS),
                )
        except InfrastructureError as error:
            # They end by themselves, and this must not hide a result or an earlier error.
            log.warning("probe pods may be left behind: %s", error)
