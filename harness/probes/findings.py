"""Everything that the probes of one cell showed, or failed to show."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.core.results import Change, Hop, Violation
from harness.core.vocabulary import Ask, Symptom
from harness.probes.contract import Contract
from harness.probes.target import Target

Place = tuple[int, Target]
"""A hop's position and a probe. A version would not do, since a path can return to one."""

_WHO = {
    Ask.RESOURCE: "a pod that requested a GPU",
    Ask.NOTHING: "a pod that asked for no GPU",
    Ask.ENV: "an unprivileged pod that set NVIDIA_VISIBLE_DEVICES",
    Ask.MOUNT: "a pod that asked for GPUs with a volume mount",
    Ask.ENV_PRIVILEGED: "a privileged pod that set NVIDIA_VISIBLE_DEVICES",
}


@dataclass
class Findings:
    hops: Sequence[Hop]
    violations: dict[Place, Violation] = field(default_factory=dict)
    unproven: dict[Place, str] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(pod.node for hop in self.hops for pod in hop.pods))

    def add_violation(self, place: Place, symptom: Symptom, what_happened: str) -> None:
        position, target = place
        self.violations[place] = Violation(
            version=self.hops[position].version,
            **target._asdict(),
            symptom=symptom,
            message=self.sentence(place, what_happened),
        )

    def add_doubt(self, place: Place, what_happened: str) -> None:
        self.unproven.setdefault(place, self.sentence(place, what_happened))

    def was_probed(self, place: Place) -> bool:
        position, target = place
        return any(Target.of(pod) == target and pod.attempted for pod in self.hops[position].pods)

    def sentence(self, place: Place, what_happened: str) -> str:
        position, target = place
        return (
            f"On {self.hops[position].version}, {_WHO[target.ask]} (runtime class "
            f"{target.runtime_class}, node {target.node}) {what_happened.removesuffix('.')}."
        )


def add_contract_findings(findings: Findings, contract: Contract) -> None:
    for position, hop in enumerate(findings.hops):
        for pod in hop.pods:
            if breach := contract.breach(pod):
                findings.add_violation((position, Target.of(pod)), *breach)
            if doubt := contract.doubt(pod):
                findings.add_doubt((position, Target.of(pod)), doubt)
        for node in findings.nodes:
            for runtime_class in contract.runtime_classes:
                place = (position, Target(Ask.RESOURCE, runtime_class, node))
                if not findings.was_probed(place):
                    findings.add_doubt(place, "never ran")
