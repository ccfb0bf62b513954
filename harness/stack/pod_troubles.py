"""Says in words what is wrong with a pod."""

from collections.abc import Iterator

from harness.core.kube import Json
from harness.stack.workloads import container_statuses, is_terminating

_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "RegistryUnavailable")
_SHOWN_CHARACTERS = 400


def troubles(pods: list[Json]) -> Iterator[str]:
    """One line for each pod that is not both ready and staying."""
    for pod in pods:
        name = pod["metadata"]["name"]
        conditions = {each["type"]: each for each in pod["status"].get("conditions", [])}
        if is_terminating(pod):
            yield f"pod {name} is still terminating"
        elif conditions.get("PodScheduled", {}).get("status") == "False":
            yield f"pod {name} is not scheduled: {_explain(conditions['PodScheduled'])}"
        elif conditions.get("Ready", {}).get("status") != "True":
            # Containers start in order, so the first that is not ready holds up the rest.
            stuck = next((each for each in container_statuses(pod) if not each["ready"]), None)
            yield f"pod {name} is not ready" + (f": {_describe(stuck)}" if stuck else "")


def pull_failures(pods: list[Json]) -> dict[str, str]:
    """Each image that cannot be pulled, with the reason."""
    return {
        status["image"]: _explain(status["state"]["waiting"])
        for pod in pods
        if not is_terminating(pod)
        for status in container_statuses(pod)
        if status.get("state", {}).get("waiting", {}).get("reason") in _PULL_FAILURES
    }


def _describe(status: Json) -> str:
    state, details = next(iter(status.get("state", {}).items()), ("waiting", {}))
    text = f"{status['name']} is {state}"
    if explanation := _explain(details):
        text += f" ({explanation})"
    if last := status.get("lastState", {}).get("terminated"):
        text += f", and last exited with status {last['exitCode']} ({_explain(last)})"
    return text


def _explain(details: Json) -> str:
    parts = (details.get("reason", ""), details.get("message", "").strip()[-_SHOWN_CHARACTERS:])
    return ": ".join(filter(None, parts))
