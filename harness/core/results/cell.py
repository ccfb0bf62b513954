"""One cell's result."""

from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat, model_validator

from harness.core.chain import Chain
from harness.core.results.observations import (
    Change,
    Check,
    CheckOutcome,
    Hop,
    NodePlatform,
    Pod,
    StackState,
    Survival,
    Violation,
    Workload,
)
from harness.core.vocabulary import Verdict

UNCONFIRMED = "not confirmed on a fresh cluster"


class EvidenceLine(BaseModel):
    source: str
    line: int
    text: str


class Explanation(BaseModel):
    """What the rules say of a cell's `cause`."""

    summary: str
    fix: str
    evidence: list[EvidenceLine] = []


class PossibleCause(BaseModel):
    cause: str
    summary: str
    next: str


class Located(BaseModel):
    """Where a failure lies, in the form that `diagnose` gives."""

    layer: str
    evidence: str = ""
    """The decisive line."""
    source: str | None = None
    line: int | None = None
    next: str = ""
    """The command to run next."""
    confidence: str | None = None
    where: str = ""
    candidates: list[PossibleCause] = []


class StepOutcome(BaseModel):
    """One install, upgrade or rollback. `stopped` was begun, and never probed."""

    version: str
    outcome: Literal["held", "broke", "unproven", "stopped", "not-reached"]


class LeftOut(BaseModel):
    reason: str
    names: list[str]


class ValueUse(BaseModel):
    """The user's Helm values by their dotted names, and never their contents."""

    tested: list[str]
    left_out: list[LeftOut]


class IssueUse(BaseModel):
    """An entry of `known_issues` that applies to a cell, and what came of it there."""

    name: str
    link: str | None = None
    expires: str | None = None
    state: Literal["accepted", "expired", "absent", "undecided"]
    """`absent` if the cell passed, and `undecided` if it failed otherwise or has no verdict."""


class Kept(BaseModel):
    """The cluster that a cell left up."""

    cluster: str
    kubeconfig: str
    namespace: str | None = None
    """Of the failing pods, which stay until the next `probe`."""
    manifests: str | None = None
    """Theirs, relative to results.json."""
    next_step: str | None = None
    """The step of its path that `probe --next` would take."""
    paused: bool = False
    """It did not begin that step."""


class Reprobe(BaseModel):
    """What `gpu-harness probe` judged, and what it and earlier ones had changed there."""

    cluster: str
    cell: str | None = None
    """The id of the cell that left the cluster, if one is on record."""
    values: list[str] = []
    """By their dotted names."""
    images: dict[str, str] = {}
    """The id of each that was loaded, by its name."""


class CellResult(BaseModel):
    """One cell's verdict, and what was seen on the way to it."""

    id: str
    follows: list[str] = []
    """Its ids as the scenario writes them, if any has a relative version. These outlast `id`."""
    test: str | None = None
    """pytest's node id, if this is a hand-written test and no cell. `scenario` is then its file."""
    scenario: str = ""
    settings: list[str] = []
    """The axes that are set, other than the operator's path, in the id's words."""
    verdict: Verdict
    cause: str | None = None
    explanation: Explanation | None = None
    location: Located | None = None
    """None unless it was diagnosed."""
    chain: list[Chain] = []
    """How the links from GPU to pod stood at its first failure."""
    axes: dict[str, Any]
    platform: NodePlatform | None = None
    """At the last step that it probed, or before its install. None if it had no cluster."""
    reason: str | None = None
    """Why the verdict is not `passed`, in words."""
    seconds: dict[str, FiniteFloat] = {"provision": 0, "install": 0, "upgrade": 0, "probe": 0}
    """By phase. There can be others than these."""
    version: str | None = None
    """The release that `pods` and `stack` are about. After a rollback it is not the path's last."""
    pods: list[Pod] = []
    """What the last version on the path showed; empty if the cell did not get there."""
    stack: StackState | None = None
    hops: list[Hop] = []
    """The earlier versions on the path."""
    steps: list[StepOutcome] = []
    """How each step of the path ended; empty if the cell began none."""
    values: ValueUse | None = None
    """None if the user gave none."""
    value_digests: dict[str, str] | None = None
    """By dotted name, to tell which of the user's values changed. All secrets have the same."""
    known_issues: list[IssueUse] = []
    violations: list[Violation] = []
    changes: list[Change] = []
    survival: list[Survival] = []
    workloads: list[Workload] = []
    checks: list[Check] = []
    notes: list[str] = []
    bundle: str | None = None
    """Where a failed cell's evidence lies, relative to results.json."""
    rerun: str | None = None
    """The command that runs this cell alone, and keeps its cluster."""
    bisect: str | None = None
    """The command that bisects with this cell's settings, less its --good and --bad."""
    kept: Kept | None = None
    reprobe: Reprobe | None = None
    reproduced: bool | None = None
    """Whether it showed the failure of the report that its scenario was made from."""
    cluster_use: Literal["fresh", "reset", "continued"] | None = None
    """A new cluster, one that was reset and verified, or an earlier cell's same install."""
    carried_from: str | None = None
    """When the run began that judged it, if that was not this one."""
    inputs: str | None = None
    """A digest of all that decides the verdict. A resumed run keeps the cell only if it holds."""

    @property
    def is_unconfirmed(self) -> bool:
        """It failed on a shared cluster, and an earlier cell may be why."""
        return any(note.startswith(UNCONFIRMED) for note in self.notes)

    def checks_that(self, outcome: CheckOutcome) -> list[Check]:
        return [each for each in self.checks if each.outcome == outcome]

    @model_validator(mode="before")
    @classmethod
    def _add_what_older_files_lack(cls, cell: Any) -> Any:
        """Early files of schema 1 have the scenario and the settings only inside the id."""
        if not isinstance(cell, dict) or not isinstance(cell.get("id"), str):
            return cell
        scenario, _, name = cell["id"].rpartition("/")
        return {"scenario": scenario, "settings": name.split("+")[1:]} | cell
