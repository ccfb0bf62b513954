"""Finds a message where a user would: in a pod's status, events and logs."""

import contextlib
import re
from collections.abc import Iterable, Iterator

from harness.core.kube import ApiRefusal, ApiUnavailable, Kube
from harness.core.waits import NotYet
from harness.stack.workloads import container_statuses

_SHOWN_CHARACTERS = 200


def shown_by_pod(api: Kube, name_start: str, pattern: str) -> str:
    return first_match(f"pod {name_start}", _pod_texts(api, name_start), pattern)


def first_match(source: str, texts: Iterable[str], pattern: str) -> str:
    """Raises NotYet, with the last thing that was said, if no text matches."""
    last = "nothing"
    for text in filter(None, map(str.strip, texts)):
        if found := re.search(pattern, text):
            return f"{source}: {' '.join(found[0].split())}"
        last = repr(text[-_SHOWN_CHARACTERS:])
    # Without the pattern: a failed cell's reason is diagnosed, and it would count as seen.
    raise NotYet(f"{source} shows {last}")


def warnings(api: Kube, uid: str) -> list[str]:
    events = api.items(f"/api/v1/events?fieldSelector=involvedObject.uid%3D{uid},type%3DWarning")
    return [event.get("message", "") for event in events]


def _pod_texts(api: Kube, name_start: str) -> Iterator[str]:
    for pod in api.items("/api/v1/pods"):
        meta = pod["metadata"]
        if not meta["name"].startswith(name_start) or "deletionTimestamp" in meta:
            continue
        yield from warnings(api, meta["uid"])
        log = f"/api/v1/namespaces/{meta['namespace']}/pods/{meta['name']}/log?tailLines=20"
        for status in container_statuses(pod):
            states = status.get("state", {})
            yield from (state.get("message", "") for state in states.values())
            if "waiting" not in states or status.get("restartCount"):
                with contextlib.suppress(ApiRefusal, ApiUnavailable):  # no logs without containerd
                    yield api.text(f"{log}&container={status['name']}")
