"""Collects a cluster's evidence as named texts, with GET requests alone.

Written to a folder, the texts are a bundle on which `diagnose` gives the same answer.
"""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from harness.core.errors import InfrastructureError, Problem
from harness.core.kube import ApiRefusal, ApiUnavailable, Json, Kube
from harness.core.secrets import redact, redact_values
from harness.core.waits import Deadline
from harness.diagnosis.evidence import Evidence

MAX_PODS = 200
_OURS = re.compile(r"nvidia|gpu|nvdp|dcgm|node-feature-discovery")
_LOG_LIMITS = "tailLines=5000&limitBytes=4000000"
_COUNTS = (
    "desiredNumberScheduled",
    "currentNumberScheduled",
    "numberReady",
    "updatedNumberScheduled",
    "numberAvailable",
)


class Collector:
    def __init__(self, kube: Kube, deadline: Deadline) -> None:
        self._kube, self._deadline = kube, deadline
        self.skipped: list[Problem] = []

    def evidence(self) -> Iterator[Evidence]:
        return (Evidence(name, 1, text) for name, text in self.texts())

    def texts(self) -> Iterator[tuple[str, str]]:
        """Each has a relative path for its name, and is redacted."""
        try:
            pods = [pod for pod in self._kube.items("/api/v1/pods") if _is_ours(pod)]
        except ApiUnavailable as error:
            raise InfrastructureError(f"the cluster's pods cannot be listed: {error}") from error
        pods.sort(key=_is_well)
        nodes = self._items("/api/v1/nodes")
        daemon_sets = self._items("/apis/apps/v1/daemonsets")
        yield "nodes.json", _as_text([_node(each) for each in nodes])
        yield "pods.txt", "".join(map(_pod_row, pods))
        yield "daemonsets.txt", "".join(_daemon_set_rows(daemon_sets))
        policies = self._items("/apis/nvidia.com/v1/clusterpolicies")
        yield "clusterpolicies.json", _as_text(list(map(_trimmed, policies)))
        yield from _events(self._items("/api/v1/events"), pods, daemon_sets)
        if len(pods) > MAX_PODS:
            message = f"only {MAX_PODS} of {len(pods)} were read, the unready ones first"
            self.skipped.append(Problem("pods", None, message))
        for pod in pods[:MAX_PODS]:
            yield from self._pod(pod)

    def _pod(self, pod: Json) -> Iterator[tuple[str, str]]:
        namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
        # A pod that has recovered still carries its start-up's errors.
        shown = _trimmed(pod) | {"status": None if _is_well(pod) else pod.get("status")}
        yield f"pods/{namespace}/{name}/pod.json", _as_text(shown)
        for status in _statuses(pod):
            url = f"/api/v1/namespaces/{namespace}/pods/{name}/log?container={status['name']}"
            wanted = {"log": ""} if "waiting" not in status.get("state", {}) else {}
            if status.get("restartCount") and not status.get("ready"):
                wanted["previous.log"] = "&previous=true"
            for suffix, flag in wanted.items():
                path = f"pods/{namespace}/{name}/{status['name']}.{suffix}"
                if text := self._ask(path, self._kube.text, f"{url}&{_LOG_LIMITS}{flag}"):
                    yield path, redact(text)

    def _items(self, url: str) -> list[Json]:
        return self._ask(url.rpartition("/")[2], self._kube.items, url) or []

    def _ask(self, what: str, request: Any, url: str) -> Any:
        """Once: the evidence of a sick cluster is worth having in part."""
        try:
            if self._deadline.remaining:
                return request(url)
            reason = f"not asked for, after {self._deadline.seconds:.0f} s"
        except (ApiUnavailable, ApiRefusal) as error:
            reason = redact(str(error))
        self.skipped.append(Problem(what, None, reason))
        return None


def _is_ours(pod: Json) -> bool:
    named = _OURS.search(pod["metadata"]["name"])
    return bool(named) or "nvidia" in json.dumps(pod.get("spec")).lower()


def _statuses(pod: Json) -> list[Json]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def _is_well(pod: Json) -> bool:
    statuses = _statuses(pod)
    done = pod.get("status", {}).get("phase") == "Succeeded"
    return done or (bool(statuses) and all(each.get("ready") for each in statuses))


def _pod_row(pod: Json) -> str:
    """As `kubectl get pods` has it, which is the form that rules know."""
    status = pod.get("status", {})
    inits, mains = status.get("initContainerStatuses", []), status.get("containerStatuses", [])
    word = "Completed" if status.get("phase") == "Succeeded" else status.get("phase", "Pending")
    for index, each in enumerate([] if _is_well(pod) else [*inits, *mains]):
        if not each.get("ready"):
            state = each.get("state", {})
            reason = (state.get("waiting") or state.get("terminated") or {}).get("reason")
            starting = reason in (None, "PodInitializing")
            in_init = f"Init:{index}/{len(inits)}" if starting else f"Init:{reason}"
            word = in_init if index < len(inits) else reason or word
            break
    ready = f"{sum(bool(each.get('ready')) for each in mains)}/{len(pod['spec']['containers'])}"
    return f"{pod['metadata']['namespace']} {pod['metadata']['name']} {ready} {word}\n"


def _daemon_set_rows(daemon_sets: list[Json]) -> Iterator[str]:
    for each in daemon_sets:
        meta, status = each["metadata"], each.get("status", {})
        # Until its controller has seen it, a daemon set shows zeros that mean nothing.
        if _OURS.search(meta["name"]) and status.get("observedGeneration"):
            counts = " ".join(str(status.get(name, 0)) for name in _COUNTS)
            yield f"{meta['namespace']} {meta['name']} {counts}\n"


def _events(events: list[Json], pods: list[Json], sets: list[Json]) -> Iterator[tuple[str, str]]:
    """Of what is unwell now, each object's apart and in order, so that a recovery shows."""
    unwell = {pod["metadata"].get("uid") for pod in pods if not _is_well(pod)}
    for each in sets:
        desired, current = (each.get("status", {}).get(name, 0) for name in _COUNTS[:2])
        if _OURS.search(each["metadata"]["name"]) and (current < desired or not desired):
            unwell.add(each["metadata"].get("uid"))
    lines: dict[str, str] = {}
    for event in sorted(events, key=lambda e: e.get("lastTimestamp") or e.get("eventTime") or ""):
        about = event.get("involvedObject", {})
        refused = about.get("kind") == "ReplicaSet" and _OURS.search(about.get("name", ""))
        if about.get("uid") in unwell or refused:
            named = "_".join(str(about.get(key)) for key in ("namespace", "kind", "name"))
            path = f"events/{quote(named, safe='')}.txt"
            line = f"{event.get('type')} {event.get('reason')} {event.get('message')}\n"
            lines[path] = lines.get(path, "") + redact(line)
    yield from sorted(lines.items())


def _node(node: Json) -> Json:
    status = node.get("status", {})
    kept = {key: status.get(key) for key in ("nodeInfo", "allocatable", "conditions")}
    return _trimmed(node) | {"status": kept}


def _trimmed(item: Json) -> Json:
    """Annotations go, because one of them holds an older copy of the object."""
    kept = {key: item["metadata"].get(key) for key in ("name", "namespace", "labels")}
    return item | {"metadata": kept}


def _as_text(document: Any) -> str:
    return json.dumps(redact_values(document), indent=1) + "\n"
