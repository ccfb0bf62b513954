"""What there is to say about one cell, in words that every format shares."""

from collections import defaultdict
from collections.abc import Iterator

from harness.core.results import CellResult, Change, Pod, StackState, Survival, Violation


def details(cell: CellResult) -> list[str]:
    """The gravest first. A cell that passed can still have lost a route."""
    reason = _reason(cell)
    lines = [
        *filter(None, [reason]),
        *([f"cause: {cell.cause}"] if cell.cause else []),
        *(f"{v.symptom}: {v.message}" for v in cell.violations if v.message not in reason),
        *_unjudged_failures(cell),
        *(
            f"route {c.change} from {c.from_version} to {c.to_version}: {_pod(c)}"
            for c in cell.changes
        ),
        *_overrides(cell),
        *map(_survival, cell.survival),
        *(f"note: {note}" for note in cell.notes),
    ]
    if len(nodes := _nodes(cell)) == 1:
        lines = [line.replace(f", node {nodes[0]})", ")") for line in lines]
    return list(dict.fromkeys(lines))


def scenario_and_name(cell: CellResult) -> tuple[str, str]:
    scenario, _, name = cell.id.rpartition("/")
    return scenario, name


def operator_path(cell: CellResult) -> tuple[str, ...]:
    versions = cell.axes.get("operator", ())
    return (versions,) if isinstance(versions, str) else tuple(versions)


def _reason(cell: CellResult) -> str:
    """Empty if it only quotes some violations and counts the rest, which read better as a list."""
    reason = rest = cell.reason or ""
    for violation in cell.violations:
        rest = rest.replace(violation.message, "")
    unquoted = sum(violation.message not in reason for violation in cell.violations)
    return "" if rest.strip() in ("", f"And {unquoted} more.") else reason


def _nodes(cell: CellResult) -> list[str]:
    pods = [pod for _, _, pods in _stops(cell) for pod in pods]
    return list({each.node for group in (pods, cell.violations, cell.changes) for each in group})


def _stops(cell: CellResult) -> Iterator[tuple[str, StackState | None, list[Pod]]]:
    for hop in cell.hops:
        yield hop.version, hop.stack, hop.pods
    for last in [cell.version] if cell.version else operator_path(cell)[-1:]:
        yield last, cell.stack, cell.pods


def _unjudged_failures(cell: CellResult) -> Iterator[str]:
    reported = {(violation.version, _pod(violation)) for violation in cell.violations}
    for version, _, pods in _stops(cell):
        by_outcome: dict[tuple[bool, str | None], list[str]] = defaultdict(list)
        for pod in pods:
            if not pod.started and (version, _pod(pod)) not in reported:
                by_outcome[pod.attempted, pod.error].append(_pod(pod))
        for (attempted, error), names in by_outcome.items():
            outcome = "did not start" if attempted else "never ran"
            why = error or "no error was recorded"
            yield f"not judged, {outcome} at {version}: {', '.join(names)}: {why}"


def _overrides(cell: CellResult) -> Iterator[str]:
    for version, stack, _ in _stops(cell):
        for setting in stack.overridden if stack else ():
            effective = "unset" if setting.effective is None else repr(setting.effective)
            yield (
                f"overridden at {version}: {setting.operand} {setting.name} "
                f"was set to {setting.asked!r}, but is {effective}"
            )


def _survival(result: Survival) -> str:
    line = f"running pod ({result.event}, node {result.node}) at {result.version}: {result.outcome}"
    if (seconds := result.new_pods_blocked_seconds) is None:
        return line
    at_least = "at least " * result.new_pods_still_blocked
    return f"{line}; new GPU pods could not start for {at_least}{seconds:.0f} s"


def _pod(pod: Pod | Violation | Change) -> str:
    shared = "" if pod.resource in (None, "nvidia.com/gpu") else f"{pod.resource}, "
    return f"{pod.ask} pod ({shared}class {pod.runtime_class}, node {pod.node})"
