"""Follows one probe from its pod's creation to its result."""

import secrets
from collections.abc import Callable

from harness.core.kube import ApiRefusal, Json, Kube
from harness.core.results import Pod
from harness.core.vocabulary import Ask
from harness.core.waits import Deadline, NotYet
from harness.probes.allocations import Allocations
from harness.probes.manifests import PODS
from harness.probes.obstacles import Means, Obstacle, container_state, obstacle_of
from harness.probes.output import read_output
from harness.probes.target import Target

_LASTING_SECONDS = 15
_RECREATE_AFTER_SECONDS = 1
# Refusals that a namespace gives while it is being set up or deleted.
_PASSING_REFUSALS = ("service account", "serviceaccount", "being terminated")


class Probe:
    """Its steps return a result, or raise NotYet to say what they saw instead."""

    def __init__(self, target: Target, api: Kube, allocations: Allocations) -> None:
        self.target = target
        self.name = self._new_name()
        self.created = False
        self.last_seen = "its turn had not come"
        self._api = api
        self._allocations = allocations
        self._troubles: dict[Means | str, Deadline] = {}
        self._pause = Deadline(0)

    @property
    def paused(self) -> bool:
        return self._pause.remaining > 0

    def create(self, manifest: Json) -> Pod | None:
        try:
            self._api.create(PODS, manifest)
        except ApiRefusal as refusal:
            if any(words in refusal.reason for words in _PASSING_REFUSALS):
                raise NotYet(refusal.reason) from refusal
            return self.target.never_ran(f"the API server refused the pod: {refusal.reason}")
        self.created = True
        return None

    def observe(self, pod: Json | None, events: Callable[[], list[Json]]) -> Pod:
        if pod is None or "deletionTimestamp" in pod["metadata"]:
            return self.gave_up("something else deleted the pod")
        self.created = True
        if obstacle := obstacle_of(pod, events):
            return self._face(obstacle)
        seen = self._read_log(pod)
        return self._with_allocation(seen, pod) if self.target.ask is Ask.RESOURCE else seen

    def delete(self) -> None:
        self._api.delete(f"{PODS}/{self.name}")

    def gave_up(self, last_seen: str) -> Pod:
        return self.target.never_ran(
            f"gave up waiting for the pod to run and report; last saw: {last_seen}"
        )

    def _face(self, obstacle: Obstacle) -> Pod:
        if obstacle.means is Means.OUTAGE:
            self._troubles.clear()
        elif obstacle.means is not Means.WAIT and (obstacle.at_once or self._lasts(obstacle.means)):
            if obstacle.means is Means.NOT_STARTED:
                return self.target.not_started(obstacle.text)
            return self.gave_up(obstacle.text)
        if obstacle.needs_new_pod:
            failed, self.name, self.created = self.name, self._new_name(), False
            self._pause = Deadline(_RECREATE_AFTER_SECONDS)
            self._api.delete(f"{PODS}/{failed}")
        raise NotYet(obstacle.text)

    def _read_log(self, pod: Json) -> Pod:
        try:
            log = self._api.text(f"{PODS}/{self.name}/log?container=probe")
        except ApiRefusal as refusal:
            raise NotYet(f"its log cannot be read: {refusal.reason}") from refusal
        if seen := read_output(self.target, log):
            return seen
        problem = f"its log is incomplete, and ends {log[-200:]!r}"
        if (ended := container_state(pod).get("terminated")) and self._lasts("log"):
            return self.gave_up(f"it exited with status {ended.get('exitCode')}; {problem}")
        raise NotYet(problem)

    def _with_allocation(self, seen: Pod, pod: Json) -> Pod:
        try:
            uuids = self._allocations.of(self.target.node, pod["metadata"]["uid"])
        except NotYet as problem:
            if not self._lasts("allocation"):
                raise
            return seen.model_copy(update={"error": str(problem)})
        return seen.model_copy(update={"allocated_uuids": uuids})

    def _lasts(self, trouble: Means | str) -> bool:
        """Timed from its first sighting, even if that was in an earlier pod."""
        return not self._troubles.setdefault(trouble, Deadline(_LASTING_SECONDS)).remaining

    def _new_name(self) -> str:
        return f"{self.target.ask}-{self.target.runtime_class}-{secrets.token_hex(4)}"
