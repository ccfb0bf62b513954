"""The versions, distribution, runtime and OS that evidence states."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from harness.diagnosis.scanning import Sighting, Sightings
from harness.diagnosis.shipped import FOLDER, read_shipped

FACTS = (
    "operator_version",
    "previous_operator_version",
    "toolkit_version",
    "driver_version",
    "kubernetes_version",
    "distribution",
    "runtime",
    "runtime_version",
    "os",
)
_WITH_OWN_CONTAINERD = ("rke2", "k3s")
_OS_NAME_AND_VERSION = re.compile(r"([a-z][a-z\s/]*?)[\s:_-]*(\d.*)?", re.DOTALL)


class Fact(NamedTuple):
    value: str
    sighting: Sighting


@cache
def _knowledge() -> tuple[dict[str, list[list[str]]], dict[str, str]]:
    """For each fact, its phrases in tiers, the most trusted first; and the spellings of names."""
    data = read_shipped(FOLDER / "environment.yaml")

    def filled(phrase: str) -> str:
        return re.sub(r"<([A-Z_]+)>", lambda name: filled(data["parts"][name[1]]), phrase)

    tiers = {
        fact: [[filled(phrase) for phrase in tier] for tier in each]
        for fact, each in data["facts"].items()
    }
    return tiers, data["spellings"]


def fact_phrases() -> Iterator[str]:
    return (phrase for tiers in _knowledge()[0].values() for tier in tiers for phrase in tier)


def facts_from(sightings: Sightings) -> dict[str, Fact]:
    """Within a tier the first statement wins, which in a thread is the first reporter's."""
    all_tiers, spellings = _knowledge()
    facts = {}
    for name, tiers in all_tiers.items():
        for tier in tiers:
            if seen := [each for phrase in tier for each in sightings.get(phrase, ())]:
                first = min(seen, key=lambda each: (each.log, each.place))
                value = " ".join(first.captured.decode(errors="replace").split())
                facts[name] = Fact(_spelled(name, value, spellings), first)
                break
    distribution = facts.get("distribution")
    if distribution and distribution.value in _WITH_OWN_CONTAINERD:
        facts.setdefault("runtime", Fact("containerd", distribution.sighting))
    # Several runtimes can be installed, so the version must be that of the one in use.
    if version := "runtime" in facts and facts.get(f"{facts['runtime'].value}_version"):
        facts["runtime_version"] = version
    return {name: facts[name] for name in FACTS if name in facts}


def _spelled(fact: str, value: str, spellings: dict[str, str]) -> str:
    if fact == "os" and (parts := _OS_NAME_AND_VERSION.fullmatch(value)):
        name = spellings.get(parts[1], parts[1].title())
        return f"{name} {(parts[2] or '').upper()}".strip()
    return spellings.get(value, value)
