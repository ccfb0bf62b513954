"""The `kops` section of a cluster file."""

from harness.spec.tree import Model, Node


class KopsSpec(Model):
    pass


def read_kops(node: Node) -> KopsSpec:
    raise node.error("provider kops is not available in this release", "Use kind.")
