"""The `existing` section of a cluster file."""

from harness.spec.tree import Model, Node


class ExistingSpec(Model):
    may_install: bool = False


def read_existing(node: Node) -> ExistingSpec:
    raise node.error("provider existing is not available in this release", "Use kind.")
