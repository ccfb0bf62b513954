"""Reads from a pod's status and events why its container has not run."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from harness.core.kube import Json

_SOCKET_REFUSAL = re.compile(r"code = Unavailable|dial unix .*(connection refused|no such file)")
_SANDBOX_IMAGE = re.compile(r"failed to (get sandbox|pull) image")
_SET_UP_FAILURES = ("FailedCreatePodSandBox", "FailedPrepareDynamicResources")
_PAST_THE_SANDBOX = ("Pulling", "Pulled", "Created", "Started")


class Means(Enum):
    WAIT = auto()
    """Nothing is wrong yet."""
    OUTAGE = auto()
    """A daemon is restarting, as containerd does in every healthy install."""
    NOT_STARTED = auto()
    NEVER_RAN = auto()


@dataclass(frozen=True)
class Obstacle:
    text: str
    means: Means
    at_once: bool = False
    """Otherwise it counts only if it lasts."""
    needs_new_pod: bool = False
    unschedulable: bool = False
    """The scheduler has tried, and found no room."""

    def if_lasting(self) -> Self:
        return replace(self, at_once=False)


def obstacle_of(pod: Json, events: Callable[[], list[Json]]) -> Obstacle | None:
    """None once the container has run. `events` is called only if the status does not tell."""
    obstacle = _read(pod, events)
    if obstacle and obstacle.means is Means.NOT_STARTED and _SOCKET_REFUSAL.search(obstacle.text):
        return replace(obstacle, means=Means.OUTAGE, at_once=False)
    return obstacle


def container_state(pod: Json) -> Json:
    """Between a survivor's restarts, how its last try ended."""
    statuses = pod.get("status", {}).get("containerStatuses", [])
    status: Json = next((each for each in statuses if each["name"] == "probe"), {"state": {}})
    backing_off = status["state"].get("waiting", {}).get("reason") == "CrashLoopBackOff"
    return dict(status.get("lastState", {}) if backing_off else status["state"])


def has_ended(pod: Json) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def _read(pod: Json, events: Callable[[], list[Json]]) -> Obstacle | None:
    status, state = pod.get("status", {}), container_state(pod)
    if status.get("phase") == "Failed" and status.get("reason"):
        return _rejection(status)
    if state.get("terminated", {}).get("reason") in ("StartError", "ContainerCannotRun"):
        text = _describe(state["terminated"])
        return Obstacle(text, Means.NOT_STARTED, at_once=True, needs_new_pod=True)
    if "running" in state or "terminated" in state:
        return None
    if not pod["spec"].get("nodeName"):
        conditions = [each for each in status.get("conditions", []) if each["status"] == "False"]
        why = "".join(f" ({_describe(each)})" for each in conditions)
        return Obstacle(
            f"the pod is not scheduled{why}", Means.WAIT, unschedulable=bool(conditions)
        )
    waiting = state.get("waiting", {})
    match waiting.get("reason"):
        case "CreateContainerError" | "RunContainerError":
            return Obstacle(_describe(waiting), Means.NOT_STARTED)
        case "ErrImagePull" | "ImagePullBackOff" | "RegistryUnavailable":
            return Obstacle(_describe(waiting), Means.NEVER_RAN)
        case "InvalidImageName" | "ErrImageNeverPull":
            return Obstacle(_describe(waiting), Means.NEVER_RAN, at_once=True)
    text = _describe(waiting) or "kubelet has not reported on the pod"
    return _sandbox_failure(pod, events()) or Obstacle(text, Means.WAIT)


def _rejection(status: Json) -> Obstacle:
    if status["reason"] == "UnexpectedAdmissionError":
        return Obstacle(_describe(status), Means.NOT_STARTED, needs_new_pod=True)
    if status["reason"].startswith("OutOf"):  # kubelet's count lags behind the scheduler's
        return Obstacle(_describe(status), Means.WAIT, needs_new_pod=True)
    return Obstacle(_describe(status), Means.NEVER_RAN, at_once=True)


def _sandbox_failure(pod: Json, events: list[Json]) -> Obstacle | None:
    own = [each for each in events if each["involvedObject"].get("uid") == pod["metadata"]["uid"]]
    failures = [each for each in own if each.get("reason") in _SET_UP_FAILURES]
    if not failures or any(each.get("reason") in _PAST_THE_SANDBOX for each in own):
        return None
    text = _describe(max(failures, key=lambda each: each.get("lastTimestamp") or ""))
    return Obstacle(text, Means.NEVER_RAN if _SANDBOX_IMAGE.search(text) else Means.NOT_STARTED)


def _describe(part: Json) -> str:
    return ": ".join(" ".join(part[key].split()) for key in ("reason", "message") if part.get(key))
