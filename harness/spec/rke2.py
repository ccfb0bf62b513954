"""The `rke2` section of a cluster file."""

from harness.spec.tree import Model, Node


class Rke2Spec(Model):
    pass


def read_rke2(node: Node) -> Rke2Spec:
    raise node.error("provider rke2 is not available in this release", "Use kind.")
