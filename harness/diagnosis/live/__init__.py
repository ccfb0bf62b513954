"""Collects a cluster's evidence as named texts, with GET requests alone."""

from collections.abc import Callable, Iterator
from functools import partial

from harness.core.errors import InfrastructureError, Problem
from harness.core.kube import Json, Kube
from harness.core.secrets import redact, redact_values
from harness.core.waits import Deadline
from harness.diagnosis.evidence import Evidence
from harness.diagnosis.live import events, objects
from harness.diagnosis.live.asking import ask_all
from harness.diagnosis.live.period import Period
from harness.diagnosis.live.scopes import Scope, everyones
from harness.diagnosis.reading.background import background_text

MAX_PODS = 200
_LOG_BYTES = 4_000_000
_ALL_LOGS_BYTES = 32_000_000
_BYTES_A_LINE = 400
_MOST_LINES = 5000
_LISTS = {
    "pods": "/api/v1/pods",
    "nodes": "/api/v1/nodes",
    "daemonsets": "/apis/apps/v1/daemonsets",
    "clusterpolicies": "/apis/nvidia.com/v1/clusterpolicies",
    "events": "/api/v1/events",
}


class Collector:
    def __init__(
        self, kube: Kube, deadline: Deadline, since: float | None = None, scope: Scope = everyones
    ) -> None:
        """What happened before `since`, a `time.time()`, is left out. What is so now never is."""
        self._kube, self._deadline, self._period = kube, deadline, Period(since)
        self._scope = scope
        self.skipped: list[Problem] = []
        self.background: dict[str, str] = {}
        """More texts, for people. It is complete once the texts have been consumed."""

    def evidence(self) -> Iterator[Evidence]:
        return (Evidence(name, 1, text) for name, text in self.texts())

    def texts(self) -> Iterator[tuple[str, str]]:
        """Each has a relative path for its name, and is redacted."""
        lists = {name: partial(self._kube.items, path) for name, path in _LISTS.items()}
        found = ask_all(lists, self._deadline, self.skipped)
        if "pods" not in found:
            reason = self.skipped[0].message
            raise InfrastructureError(f"the cluster's pods cannot be listed: {reason}")
        for name in found.keys() & {"pods", "daemonsets", "events"}:
            found[name] = list(filter(self._scope, found[name]))
        nodes, daemon_sets, policies, happened = (found.get(name, []) for name in list(_LISTS)[1:])
        pods = sorted(filter(objects.is_ours, found["pods"]), key=objects.is_well)
        yield "nodes.json", objects.as_text(list(map(objects.node_summary, nodes)))
        yield "pods.txt", "".join(map(objects.pod_row, pods))
        yield "daemonsets.txt", "".join(objects.daemon_set_rows(daemon_sets))
        yield "clusterpolicies.json", objects.as_text(list(map(objects.trimmed, policies)))
        specs = (redact_values(each.get("spec", {})) for each in policies)
        yield "switches.txt", "".join(line for spec in specs for line in objects.settings(spec))
        if len(pods) > MAX_PODS:
            message = f"only {MAX_PODS} of {len(pods)} were read, the unready ones first"
            self.skipped.append(Problem("pods", None, message))
        # Before events and logs, which may repeat the secrets that a pod's variables make known.
        for pod in pods[:MAX_PODS]:
            summary = objects.pod_summary(pod, self._period)
            yield f"{_folder(pod)}/pod.json", objects.as_text(summary)
        unwell = [pod for pod in pods if not objects.is_well(pod)]
        unwell += filter(events.lacks_pods, self._owners(daemon_sets, happened))
        yield from events.event_texts(happened, unwell, self._period)
        self.background["all-events.txt"] = background_text(
            events.all_events(happened, self._period)
        )
        yield from self._logs(pods[:MAX_PODS])

    def _owners(self, daemon_sets: list[Json], happened: list[Json]) -> list[Json]:
        paths = events.refused_owners(happened)
        questions = {name: partial(self._kube.get, path) for name, path in paths.items()}
        refused = filter(None, ask_all(questions, self._deadline, self.skipped).values())
        return [*(s for s in daemon_sets if objects.OURS.search(s["metadata"]["name"])), *refused]

    def _logs(self, pods: list[Json]) -> Iterator[tuple[str, str]]:
        urls = dict(log for pod in pods for log in self._log_urls(pod))
        size = min(_LOG_BYTES, _ALL_LOGS_BYTES // max(1, len(urls)))
        limits = f"&tailLines={min(_MOST_LINES, size // _BYTES_A_LINE)}&limitBytes={size}"
        questions: dict[str, Callable[[], str]] = {
            name: partial(self._kube.text, url + limits) for name, url in urls.items()
        }
        for name, text in ask_all(questions, self._deadline, self.skipped).items():
            # A line that was cut may end in half a secret.
            whole = text.rpartition("\n")[0] if len(text.encode()) >= size else text
            if whole:
                yield name, redact(whole)

    def _log_urls(self, pod: Json) -> Iterator[tuple[str, str]]:
        path = "/api/v1/namespaces/{namespace}/pods/{name}/log".format_map(pod["metadata"])
        for status in objects.statuses(pod):
            name, url = f"{_folder(pod)}/{status['name']}", f"{path}?container={status['name']}"
            state, seconds = status.get("state", {}), self._period.seconds
            has_failed = bool(state.get("terminated", {}).get("exitCode"))
            if "waiting" not in state:
                recent = f"&sinceSeconds={seconds}" if seconds and not has_failed else ""
                yield f"{name}.log", url + recent
            has_exited = status.get("restartCount") or status.get("lastState")
            if has_exited and objects.last_exit_counts(status, self._period):
                yield f"{name}.previous.log", f"{url}&previous=true"


def _folder(pod: Json) -> str:
    return "pods/{namespace}/{name}".format_map(pod["metadata"])
