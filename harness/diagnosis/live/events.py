"""The events of what is unwell now, each object's apart and in order, so that a recovery shows."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote

from harness.core.kube import Json
from harness.core.secrets import redact
from harness.diagnosis.live.objects import OURS
from harness.diagnosis.live.period import Period

_MOST_FOR_EACH = 100
_MOST_IN_ALL = 2000
# An older release may be running well beside it, which rules would take for a recovery.
_STILL_REFUSED = "Its pods are still refused.\n"
_OWNERS = {"ReplicaSet": "/apis/apps/v1", "Job": "/apis/batch/v1"}


def refused_owners(events: list[Json]) -> dict[str, str]:
    """By name, the path of each ReplicaSet and Job that could not create a pod at some time."""
    refused = (each["involvedObject"] for each in events if each.get("reason") == "FailedCreate")
    return {
        _name(about): f"{group}/namespaces/{about['namespace']}/{kind.lower()}s/{about['name']}"
        for about in refused
        if (group := _OWNERS.get(kind := about.get("kind", ""))) and OURS.search(about["name"])
    }


def lacks_pods(owner: Json) -> bool:
    status = owner.get("status", {})
    if owner.get("kind") == "Job":
        return not status.get("active") and not status.get("succeeded")
    if owner.get("kind") == "ReplicaSet":
        return bool(status.get("replicas", 0) < owner["spec"].get("replicas", 1))
    desired = status.get("desiredNumberScheduled", 0)
    return not desired or status.get("currentNumberScheduled", 0) < desired


def event_texts(
    events: list[Json], unwell: list[Json], period: Period
) -> Iterator[tuple[str, str]]:
    uids = {each["metadata"].get("uid") for each in unwell}
    by_object = defaultdict(list)
    for event in sorted(events, key=_stamp):
        if (about := event.get("involvedObject", {})).get("uid") in uids:
            by_object[_name(about)].append(event)
    for name, (*earlier, last) in sorted(by_object.items()):
        counted = [each for each in earlier[-_MOST_FOR_EACH:] if period.has(_stamp(each))]
        # A controller retries ever more rarely, so its last refusal stands while it lacks pods.
        is_refused = last.get("reason") == "FailedCreate"
        if is_refused or period.has(_stamp(last)):
            text = "".join(map(_line, [*counted, last])) + _STILL_REFUSED * is_refused
            yield f"events/{quote(name, safe='')}.txt", redact(text)


def all_events(events: list[Json], period: Period) -> str:
    recent = [each for each in sorted(events, key=_stamp) if period.has(_stamp(each))]
    named = ((each, _name(each.get("involvedObject", {}))) for each in recent)
    lines = [f"{_stamp(each)} {name} {_line(each)}" for each, name in named if OURS.search(name)]
    return redact("".join(lines[-_MOST_IN_ALL:]))


def _name(about: Json) -> str:
    return "_".join(str(about.get(key)) for key in ("namespace", "kind", "name"))


def _stamp(event: Json) -> str:
    latest = (event.get("series") or {}).get("lastObservedTime")
    return str(latest or event.get("lastTimestamp") or event.get("eventTime") or "")


def _line(event: Json) -> str:
    return f"{event.get('type')} {event.get('reason')} {event.get('message')}\n"
