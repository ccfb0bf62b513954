"""The `host` section of a cluster file: who puts the driver and the toolkit on GPU nodes."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.core.errors import Problem
from harness.spec.tree import Model, Node


class HostSetup(Model):
    pass


def read_host(node: Node) -> HostSetup:
    raise node.error("host is not available in this release", "Remove it.")


def contradictions(root: Node, fields: Mapping[str, Any]) -> Iterator[Problem]:
    """`fields` are those of the whole cluster file that were read without a problem."""
    yield from ()
