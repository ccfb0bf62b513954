"""The hosts of the `rke2` section, and how to log in to them."""

import ipaddress
import re
from pathlib import Path
from typing import Any

from harness.spec import readers
from harness.spec.helm_scalars import YAML_BOOLEANS
from harness.spec.text import why_unreadable
from harness.spec.tree import Model, Node

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"


class SshSettings(Model):
    """None leaves a setting to the section's `ssh`, and then to its default."""

    user: str | None = None
    port: int | None = None
    key_file: Path | None = None
    known_hosts: Path | None = None


class Rke2Host(SshSettings):
    address: str
    name: str | None = None
    internal_address: str | None = None
    api_port: int = 6443
    has_gpus: bool | None = None


def is_ip(address: str) -> bool:
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return False
    return "%" not in address


def is_node_name(name: str) -> bool:
    """Kubernetes also makes a label of it, and Ansible keeps `localhost` for this machine."""
    is_valid = re.fullmatch(rf"{_LABEL}(?:\.{_LABEL})*", name) and len(name) <= 63
    return bool(is_valid) and name != "localhost"


def read_file(node: Node) -> Path:
    path = readers.path_beside_file(node)
    if reason := why_unreadable(path):
        raise node.error(f"{path} {reason}", "Paths are relative to this file.")
    return path


def read_truth(node: Node) -> bool:
    written = readers.text(node).lower()
    if written not in YAML_BOOLEANS:
        raise node.error(f"expected true or false, found {node.describe()}", "Write one of them.")
    return YAML_BOOLEANS[written]


def _read_address(node: Node) -> str:
    address = readers.text(node).lower()
    # ssh would read a short or octal number, such as 10.1 or 010.0.0.1, as some other address.
    is_name = re.fullmatch(rf"(?:{_LABEL}\.)*(?!(?:[0-9]+|0x[0-9a-f]+)$){_LABEL}", address)
    if is_ip(address) or is_name:
        return address
    raise node.error(
        f"{node.describe()} is neither a host name nor an IP address",
        "Give the address alone: user and port have keys of their own.",
    )


def _read_user(node: Node) -> str:
    if re.fullmatch(r"\w[\w.@-]{0,63}", user := readers.text(node), re.ASCII):
        return user
    raise node.error(f"{node.describe()} is not a user name", "Give one such as ubuntu.")


def _read_name(node: Node) -> str:
    if is_node_name(name := readers.text(node)):
        return name
    advice = "Use up to 63 lower-case letters, digits, hyphens and dots, and not localhost."
    raise node.error(f"{node.describe()} cannot be a node's name", advice)


SSH_FIELDS: dict[str, readers.Reader[Any]] = {
    "user": _read_user,
    "port": readers.whole_number("port", 1, 65535),
    "key_file": read_file,
    "known_hosts": read_file,
}
_HOST_FIELDS: dict[str, readers.Reader[Any]] = {
    "address": _read_address,
    "name": _read_name,
    "internal_address": _read_address,
    "api_port": readers.whole_number("api_port", 1, 65535),
    "has_gpus": read_truth,
    **SSH_FIELDS,
}


def read_rke2_host(node: Node) -> Rke2Host:
    if isinstance(node.value, str):
        return Rke2Host(address=_read_address(node))
    return Rke2Host(**readers.mapping_of("a host", _HOST_FIELDS, {"address": "gpu-1"})(node))
