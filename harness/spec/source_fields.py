"""The `mirror` and `dra` sections of a cluster file."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import Field

from harness.spec import readers
from harness.spec.cluster_fields import read_chart
from harness.spec.text import why_unreadable
from harness.spec.tree import Model, Node
from harness.spec.values import Values, read_values_or_file

_REGISTRY = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?(/[a-z0-9._-]+)*")
_SECRET_ADVICE = "Give a Docker config.json that has the registry's `auth` under `auths`."


class Mirror(Model):
    registry: str | None = None
    """Takes the place of each image's registry host."""
    pull_secret: Path | None = None


class DraSource(Model):
    chart: str | None = None
    values: Values = Field(default_factory=dict)


def read_mirror(node: Node) -> Mirror:
    fields: dict[str, readers.Reader[Any]] = {
        "registry": _read_registry,
        "pull_secret": _read_pull_secret,
    }
    return Mirror(**readers.mapping_of("mirror", fields)(node))


def read_dra(node: Node) -> DraSource:
    fields: dict[str, readers.Reader[Any]] = {"chart": read_chart, "values": read_values_or_file}
    return DraSource(**readers.mapping_of("dra", fields)(node))


def _read_registry(node: Node) -> str:
    registry = readers.text(node).rstrip("/")
    if not _REGISTRY.fullmatch(registry):
        # Not quoted, since it may hold a password.
        advice = "Write host[:port][/path], with no scheme. Credentials go in pull_secret."
        raise node.error("this is not a registry's address", advice)
    return registry


def _read_pull_secret(node: Node) -> Path:
    path = readers.path_beside_file(node)
    if reason := why_unreadable(path):
        raise node.error(f"the pull secret {path} {reason}", _SECRET_ADVICE)
    try:
        entries = json.loads(path.read_bytes())["auths"].values()
        usable = any(entry.get("auth") or entry.get("password") for entry in entries)
    except (ValueError, KeyError, TypeError, AttributeError):
        usable = False
    if not usable:  # as when a credential helper holds them, which kubelet cannot call
        raise node.error(f"the pull secret {path} holds no credentials", _SECRET_ADVICE)
    return path
