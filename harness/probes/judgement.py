"""From what the pods saw at every hop to one verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.core.results import Change, Hop, Violation
from harness.core.vocabulary import Ask, Verdict
from harness.probes.changes import add_route_findings, dead_route_notes
from harness.probes.contract import Contract
from harness.probes.findings import Findings, add_contract_findings
from harness.probes.known_issues import compare
from harness.releases import Settings
from harness.spec import Axes, Scenario

_SENTENCES_IN_A_REASON = 3


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str | None
    """None if the cell passed."""
    violations: list[Violation]
    changes: list[Change]
    notes: list[str]


def judge(
    axes: Axes,
    scenario: Scenario,
    settings: Settings,
    runtime_classes: Sequence[str],
    hops: Sequence[Hop],
) -> Judgement:
    """`hops` follow `axes.operator` from its first version, and include the last."""
    contract = Contract(settings, runtime_classes)
    findings = Findings(hops)
    add_contract_findings(findings, contract)
    add_route_findings(findings, contract, scenario.relies_on)
    issues = [issue for issue in scenario.known_issues if issue.applies_to(axes)]
    comparison = compare(findings, issues, axes)
    doubts = [*_gaps(axes, contract, hops), *findings.unproven.values(), *comparison.unseen]

    if comparison.differences:
        verdict, reason = Verdict.FAILED, _summarize(comparison.differences)
    elif doubts:
        verdict, reason = Verdict.ERROR, _summarize(doubts)
    elif issues:
        names = (f"{each.name} ({each.link})" if each.link else each.name for each in issues)
        verdict, reason = Verdict.KNOWN_ISSUE, f"Broke as expected: {'; '.join(names)}."
    else:
        verdict, reason = Verdict.PASSED, None
    violations = list(findings.violations.values())
    notes = dead_route_notes(hops, scenario.relies_on)
    return Judgement(verdict, reason, violations, findings.changes, notes)


def _gaps(axes: Axes, contract: Contract, hops: Sequence[Hop]) -> list[str]:
    unjudged = [
        hop.version
        for hop in hops
        if not any(pod.ask is Ask.RESOURCE and contract.judges(pod) for pod in hop.pods)
    ]
    return [
        f"On {version}, no pod that requested a GPU was judged."
        for version in (*unjudged, *axes.operator[len(hops) :])
    ]


def _summarize(sentences: list[str]) -> str:
    shown = sentences[:_SENTENCES_IN_A_REASON]
    more = len(sentences) - len(shown)
    return " ".join(shown) + (f" And {more} more." if more else "")
