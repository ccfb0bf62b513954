"""Operator versions and upgrade paths. Both are text, never numbers."""

import re
from collections.abc import Sequence
from itertools import pairwise

from harness.spec.readers import Reader, items, list_of
from harness.spec.tree import Node

_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-[0-9A-Za-z][0-9A-Za-z.-]{{0,63}})?")
_SERIES = re.compile(r"[0-9]+\.[0-9]+")
_THREE_PARTS = re.compile(r"[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}")


def without_v(version: str) -> str:
    return version[1:] if version.startswith(("v", "V")) else version


def version_reader(known: Sequence[str] = ()) -> Reader[str]:
    """`known` only improves suggestions: any well-formed version is accepted."""

    def read(node: Node) -> str:
        version = without_v(node.value.strip()) if isinstance(node.value, str) else ""
        if _SERIES.fullmatch(version):
            meant = [each for each in known if each.startswith(f"{version}.")]
            # A tool that took 25.10 for a number has written it back as 25.1.
            meant = meant or [each for each in known if each.startswith(f"{version}0.")]
            raise node.error(
                f"{node.describe()} is ambiguous: it names a series, not one release",
                f"Write {' or '.join(meant or [f'{version}.0'])}.",
            )
        found = _THREE_PARTS.findall(version)
        if len(found) > 1:
            raise node.error(
                f"{node.describe()} holds more than one version",
                f"Write an upgrade path as a list: [{', '.join(found[:5])}].",
            )
        if not _VERSION.fullmatch(version):
            raise node.error(
                f"expected a version, found {node.describe()}",
                "Write three numbers with no leading zeros, such as 25.10.0 or 25.10.0-rc.1.",
            )
        return version

    return read


def path_reader(known: Sequence[str] = ()) -> Reader[tuple[str, ...]]:
    read_versions = list_of(version_reader(known))

    def read(node: Node) -> tuple[str, ...]:
        path = read_versions(node)
        if not path:
            raise node.error("this upgrade path is empty", "List the versions, first to last.")
        for (before, after), place in zip(pairwise(path), items(node)[1:], strict=True):
            if before == after:
                raise place.error(f"this path has {after} twice in a row", "Remove one.")
        return path

    return read
