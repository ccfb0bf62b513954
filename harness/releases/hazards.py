"""Predicts what Helm values will break. A run's verdict never comes from here: it is observed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

from harness.core.vocabulary import Ask, Symptom
from harness.releases.catalog import numbers
from harness.releases.hazards_setup import SOCKETS, Setup
from harness.spec import Break, KnownIssue


@dataclass(frozen=True)
class Hazard:
    """One that has no `cause` is a note."""

    name: str
    summary: str
    source: str
    cause: str | None = None
    confidence: str = "medium"
    fix: str = ""
    keys: list[str] = field(default_factory=list)
    breaks: tuple[Break, ...] = ()

    def as_known_issue(self) -> KnownIssue:
        return KnownIssue(name=self.name, link=self.source, breaks=self.breaks)


@dataclass(frozen=True)
class Assessment:
    hazards: list[Hazard]
    consulted: set[str]
    """Dotted keys, in which an env entry goes by its name."""


def assess(
    values: Mapping[str, Any], to: str, start: str | None = None, distribution: str = "other"
) -> Assessment:
    setup = Setup(values, to, distribution)
    facts = setup.facts() | {
        "upgrading": start not in (None, to),
        "default_was_nvidia": bool(start)
        and setup.toolkit
        and Setup(values, start or to, distribution).default_is_nvidia(),
    }
    found = []
    for entry in _entries():
        breaks = tuple(
            Break(
                ask=Ask.RESOURCE,
                runtime_class=runtime_class,
                symptom=Symptom(entry["symptom"]),
                error=entry.get("error"),
            )
            for runtime_class, handler in setup.handlers().items()
            if handler in _listed(entry.get("under", []))
            and _holds(entry["when"], facts | {"request": setup.request(handler)}, setup)
        )
        if breaks if "under" in entry else _holds(entry["when"], facts, setup):
            fields = {key: entry[key] for key in entry.keys() & Hazard.__annotations__.keys()}
            names = {"distribution": distribution, "socket": SOCKETS.get(distribution)}
            texts = {key: fields.get(key, "").format(**names) for key in ("summary", "fix")}
            setup.consulted.update(entry.get("keys", []))
            found.append(Hazard(**fields | texts, breaks=breaks))
    return Assessment(found, setup.consulted)


@cache
def _entries() -> list[dict[str, Any]]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ruamel would double `check`'s time
    return list(yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), loader)["hazards"])


def _holds(when: Mapping[str, Any], facts: Mapping[str, bool | str], setup: Setup) -> bool:
    """A name with a dot is a key of the values, and `false` there means that it is not set."""
    for name, wanted in when.items():
        if name in ("from", "before"):
            holds = (numbers(setup.version) >= numbers(wanted)) == (name == "from")
        else:
            holds = ((setup.text(name) or False) if "." in name else facts[name]) in _listed(wanted)
        if not holds:
            return False
    return True


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
