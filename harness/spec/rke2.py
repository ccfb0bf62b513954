"""The `rke2` section of a cluster file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from harness.core.errors import Problem, collect
from harness.spec import readers
from harness.spec.rke2_hosts import (
    SSH_FIELDS,
    Rke2Host,
    SshSettings,
    read_file,
    read_rke2_host,
    read_truth,
)
from harness.spec.tree import Model, Node

Rke2Config = dict[str, str | tuple[str, ...]]

VERSION = re.compile(r"v1\.[0-9]+\.[0-9]+(?:-[a-z0-9]+)?\+rke2r[0-9]+")

# With no user or query, since a URL becomes an argument on the host.
_URL = re.compile(r"https?://[A-Za-z0-9.:\[\]-]+(?:/[A-Za-z0-9._~%+/-]*)?")
_OURS_TO_SET = (
    *("server", "token", "token-file", "agent-token", "agent-token-file", "node-name"),
    *("with-node-id", "data-dir", "write-kubeconfig", "container-runtime-endpoint"),
)
_EXCLUSIVE = (
    *(("inventory", "server"), ("inventory", "agents")),
    *(("version", "channel"), ("version", "channel_server")),
    *(("artifacts", "channel"), ("artifacts", "channel_server"), ("artifacts", "mirror")),
)


class Rke2Spec(Model):
    server: Rke2Host | None = None
    agents: tuple[Rke2Host, ...] = ()
    inventory: Path | None = None
    ssh: SshSettings = SshSettings()
    take_over: bool = False
    version: str | None = None
    channel: str = "stable"
    artifacts: Path | None = None
    installer: Path | str | None = None
    """Text is a URL."""
    mirror: str | None = None
    channel_server: str | None = None
    registries: Path | None = None
    server_config: Rke2Config = Field(default_factory=dict, repr=False)
    agent_config: Rke2Config = Field(default_factory=dict, repr=False)


def _read_version(node: Node) -> str:
    if VERSION.fullmatch(version := "v" + readers.text(node).removeprefix("v")):
        return version
    raise node.error(f"{node.describe()} is not an RKE2 version", "Write it as v1.34.3+rke2r1.")


def _read_channel(node: Node) -> str:
    if re.fullmatch(r"[a-z][a-z0-9.-]{0,39}", channel := readers.text(node)):
        return channel
    raise node.error(f"{node.describe()} is not a channel", "Use stable, latest or one like v1.34.")


def _read_url(node: Node) -> str:
    if _URL.fullmatch(url := readers.text(node)):
        return url.rstrip("/")
    raise node.error("this is not a plain http(s) URL", "Give one with no password and no query.")


def _read_installer(node: Node) -> Path | str:
    return _read_url(node) if "://" in readers.text(node) else read_file(node)


def _read_folder(node: Node) -> Path:
    folder = readers.path_beside_file(node)
    if not folder.is_dir():
        raise node.error(f"there is no folder {folder}", "Paths are relative to this file.")
    return folder


def _read_config(node: Node) -> Rke2Config:
    """RKE2 turns each entry into a flag, so text serves for every type."""
    if not isinstance(node.value, dict):
        raise node.error(f"expected a mapping, found {node.describe()}", "Write it as config.yaml.")
    problems: list[Problem] = []
    config: Rke2Config = {}
    for key, child in node.value.items():
        with collect(problems):
            if key.rstrip("+") in _OURS_TO_SET:
                raise child.error(f"the harness decides RKE2's {key}", "Remove it.")
            read = readers.list_of(readers.text) if isinstance(child.value, list) else readers.text
            config[key] = read(child)
    readers.raise_any(problems)
    return config


_FIELDS: dict[str, readers.Reader[Any]] = {
    "server": read_rke2_host,
    "agents": readers.list_of(read_rke2_host),
    "inventory": read_file,
    "ssh": readers.mapping_of("ssh", SSH_FIELDS),
    "take_over": read_truth,
    "version": _read_version,
    "channel": _read_channel,
    "artifacts": _read_folder,
    "installer": _read_installer,
    "mirror": _read_url,
    "channel_server": _read_url,
    "registries": read_file,
    "server_config": _read_config,
    "agent_config": _read_config,
}


def read_rke2(node: Node) -> Rke2Spec:
    problems: list[Problem] = []
    fields = readers.read_fields(node, "the rke2 section", _FIELDS, problems)
    readers.raise_any([*problems, *_contradictions(node)])
    return Rke2Spec(**fields)


def _contradictions(node: Node) -> Iterator[Problem]:
    for one, other in _EXCLUSIVE:
        if readers.is_stated(node, one) and readers.is_stated(node, other):
            yield node.nearest([other]).problem(f"{other} has no effect with {one}", "Remove one.")
    if not readers.is_stated(node, "server") and not readers.is_stated(node, "inventory"):
        yield node.problem(
            "the rke2 section names no server",
            "Add `server: ADDRESS` or `inventory: FILE`. Copy the shipped file first.",
        )
