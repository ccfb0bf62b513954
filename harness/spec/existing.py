"""The `existing` section of a cluster file."""

import re
from pathlib import Path
from typing import Any, Literal, get_args

from harness.spec import readers
from harness.spec.tree import Model, Node

OptIn = Literal["privileged-pods", "node-commands", "install"]

OPT_INS: tuple[OptIn, ...] = get_args(OptIn)
"""Each needs those before it, and so includes them."""


class ExistingSpec(Model):
    kubeconfig: Path
    context: str
    allow: tuple[OptIn, ...] = ()
    node_selector: str | None = None
    containerd_socket: str = "/run/containerd/containerd.sock"
    containerd_config: str = "/etc/containerd/config.toml"

    def allows(self, opt_in: OptIn) -> bool:
        return any(OPT_INS.index(each) >= OPT_INS.index(opt_in) for each in self.allow)

    @property
    def may_install(self) -> bool:
        return self.allows("install")


def _read_selector(node: Node) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_./=!(), -]+", selector := readers.text(node)):
        message = f"{node.describe()} is not a label selector"
        raise node.error(message, "Write it as for `kubectl get nodes -l`, such as pool=gpu.")
    return selector


def _read_node_path(node: Node) -> str:
    if not (path := readers.text(node)).startswith("/"):
        raise node.error(f"{node.describe()} is not an absolute path", "Give the path on a node.")
    return path


_FIELDS: dict[str, readers.Reader[Any]] = {
    "kubeconfig": readers.path_beside_file,
    "context": readers.text,
    "allow": readers.list_of(readers.one_of("allow", OPT_INS)),
    "node_selector": _read_selector,
    "containerd_socket": _read_node_path,
    "containerd_config": _read_node_path,
}
# Never the current context, which changes under a file that names none.
_REQUIRED = {"kubeconfig": "~/.kube/config", "context": "staging"}


def read_existing(node: Node) -> ExistingSpec:
    return ExistingSpec(**readers.mapping_of("existing", _FIELDS, _REQUIRED)(node))
