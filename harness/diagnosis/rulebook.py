"""The causes that can be named: the shipped ones, and the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.diagnosis.conditions import Condition, phrases_in
from harness.diagnosis.shipped import FOLDER, read_shipped

SHIPPED_RULES = sorted((FOLDER / "rules").glob("*.yaml"))


@dataclass(frozen=True)
class Cause:
    summary: str
    fix: str
    source: str
    rules: Sequence[dict[str, Any]]
    explains: Sequence[str] = ()
    """Causes whose messages this one also produces."""
    scenario: str | None = None


@dataclass
class Rulebook:
    signals: dict[str, Condition] = field(default_factory=dict)
    causes: dict[str, Cause] = field(default_factory=dict)
    """Among equally sure findings, the earlier cause is ranked first."""
    collect: list[dict[str, Any]] = field(default_factory=list)

    def add(self, document: dict[str, Any]) -> None:
        self.signals |= document.get("signals", {})
        self.causes |= {name: Cause(**each) for name, each in document.get("causes", {}).items()}
        self.collect += document.get("collect", [])

    def phrases(self) -> dict[str, bool]:
        """For each, whether it matters where it was seen last."""
        rules = [rule for cause in self.causes.values() for rule in cause.rules]
        return dict(sorted(phrases_in([*rules, *self.collect], self.signals)))  # True sorts last


def load_rules(own_files: Sequence[Path] = ()) -> Rulebook:
    book = Rulebook()
    for path in SHIPPED_RULES:
        book.add(read_shipped(path))
    if own_files:
        from harness.diagnosis.rule_files import add_rule_files  # slow to import

        add_rule_files(book, own_files)
    return book
