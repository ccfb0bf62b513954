"""Holds a cell's violations against the breaks that its scenario expects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.core.results import Violation
from harness.core.vocabulary import Symptom
from harness.probes.findings import Findings, Place
from harness.probes.target import Target
from harness.spec import Axes, Break, KnownIssue


@dataclass
class Comparison:
    differences: list[str] = field(default_factory=list)
    """Violations that nothing expects, and expected ones that did not happen."""
    unseen: list[str] = field(default_factory=list)
    """Expected breaks whose pods proved nothing either way."""


def compare(findings: Findings, issues: Sequence[KnownIssue], axes: Axes) -> Comparison:
    comparison = Comparison()
    expected: set[Place] = set()
    for issue in issues:
        for each in issue.breaks:
            how = f'({each.symptom}, known issue "{issue.name}")'
            if each.version_on(axes) not in axes.operator:
                comparison.differences.append(
                    f"{each.at} was expected to break {how}, but is not on this cell's path."
                )
            for place in _places(each, findings, axes):
                expected.add(place)
                if violation := findings.violations.get(place):
                    if difference := _difference(violation, each, issue.name):
                        comparison.differences.append(difference)
                elif _hidden(place, each, findings):
                    what = f"was expected to break {how}, but that could not be seen"
                    comparison.unseen.append(findings.sentence(place, what))
                else:
                    what = f"was expected to break but did not {how}"
                    comparison.differences.append(findings.sentence(place, what))
    prefix = "Not in any known issue: " if issues else ""
    comparison.differences[:0] = [
        prefix + violation.message
        for place, violation in findings.violations.items()
        if place not in expected
    ]
    return comparison


def _places(expected: Break, findings: Findings, axes: Axes) -> Iterator[Place]:
    for position, version in enumerate(axes.operator[: len(findings.hops)]):
        if version == expected.at if expected.at else position == len(axes.operator) - 1:
            for node in findings.nodes:
                yield position, Target(expected.ask, expected.runtime_class, node)


def _difference(violation: Violation, expected: Break, issue: str) -> str | None:
    if violation.symptom is not expected.symptom:
        wanted = f"{expected.symptom}, not {violation.symptom}"
    elif expected.error and expected.error not in violation.message:
        wanted = f"an error that contains {expected.error!r}"
    else:
        return None
    return f'{violation.message} Known issue "{issue}" expects {wanted}.'


def _hidden(place: Place, expected: Break, findings: Findings) -> bool:
    position, target = place
    # A change takes two hops to see.
    if expected.symptom is Symptom.ROUTE_CHANGED and (position - 1, target) in findings.unproven:
        return True
    return place in findings.unproven or not findings.was_probed(place)
