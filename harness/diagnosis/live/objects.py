"""Kubernetes objects as the text that rules know, without the errors that have passed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.core.kube import Json
from harness.core.secrets import redact_values
from harness.core.vocabulary import PROBE_NAMESPACE_PREFIX
from harness.diagnosis.live.period import Period

OURS = re.compile(r"nvidia|gpu|nvdp|dcgm|node-feature-discovery")
# Some probes are meant to be refused, so only the contract can say which errors are faults.
_COUNTS = (
    "desiredNumberScheduled",
    "currentNumberScheduled",
    "numberReady",
    "updatedNumberScheduled",
    "numberAvailable",
)


def is_ours(pod: Json) -> bool:
    if pod["metadata"]["namespace"].startswith(PROBE_NAMESPACE_PREFIX):
        return False
    # A static pod's name ends with its node's, which often has `gpu` in it.
    named = OURS.search(pod["metadata"]["name"].removesuffix(pod["spec"].get("nodeName", "")))
    return bool(named) or "nvidia" in json.dumps(pod.get("spec")).lower()


def statuses(pod: Json) -> list[Json]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def is_well(pod: Json) -> bool:
    containers = statuses(pod)
    done = pod.get("status", {}).get("phase") == "Succeeded"
    return done or (bool(containers) and all(each.get("ready") for each in containers))


def last_exit_counts(status: Json, period: Period) -> bool:
    """Not if the container has become ready since, or has run again for all of the period."""
    running = status.get("state", {}).get("running")
    return not status.get("ready") and (running is None or period.has(running.get("startedAt")))


def pod_summary(pod: Json, period: Period) -> Json:
    """A pod that has recovered still carries its start-up's errors."""
    status = dict(pod.get("status", {}))
    for key in status.keys() & {"initContainerStatuses", "containerStatuses"}:
        status[key] = [
            each if last_exit_counts(each, period) else each | {"lastState": {}}
            for each in status[key]
        ]
    return trimmed(pod) | {"status": None if is_well(pod) else status}


def pod_row(pod: Json) -> str:
    """As `kubectl get pods` has it, which is the form that rules know."""
    status = pod.get("status", {})
    inits, mains = status.get("initContainerStatuses", []), status.get("containerStatuses", [])
    word = "Completed" if status.get("phase") == "Succeeded" else status.get("phase", "Pending")
    for index, each in enumerate([] if is_well(pod) else [*inits, *mains]):
        if not each.get("ready"):
            state = each.get("state", {})
            reason = (state.get("waiting") or state.get("terminated") or {}).get("reason")
            starting = reason in (None, "PodInitializing")
            in_init = f"Init:{index}/{len(inits)}" if starting else f"Init:{reason}"
            word = in_init if index < len(inits) else reason or word
            break
    ready = f"{sum(bool(each.get('ready')) for each in mains)}/{len(pod['spec']['containers'])}"
    return f"{pod['metadata']['namespace']} {pod['metadata']['name']} {ready} {word}\n"


def daemon_set_rows(daemon_sets: list[Json]) -> Iterator[str]:
    for each in daemon_sets:
        meta, status = each["metadata"], each.get("status", {})
        # Until its controller has seen it, a daemon set shows zeros that mean nothing.
        if OURS.search(meta["name"]) and status.get("observedGeneration"):
            counts = " ".join(str(status.get(name, 0)) for name in _COUNTS)
            yield f"{meta['namespace']} {meta['name']} {counts}\n"


def settings(values: Json, prefix: str = "") -> Iterator[str]:
    """Each switch as `--set` has it, since JSON puts a key far from its parent's name."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from settings(value, f"{prefix}{key}.")
        elif isinstance(value, bool):
            yield f"{prefix}{key}={json.dumps(value)}\n"


def node_summary(node: Json) -> Json:
    status = node.get("status", {})
    kept = {key: status.get(key) for key in ("nodeInfo", "allocatable", "conditions")}
    return trimmed(node) | {"status": kept}


def trimmed(item: Json) -> Json:
    """Annotations go, because one of them holds an older copy of the object."""
    kept = {key: item["metadata"].get(key) for key in ("name", "namespace", "labels")}
    return item | {"metadata": kept}


def as_text(document: Any) -> str:
    return json.dumps(redact_values(document), indent=1) + "\n"
