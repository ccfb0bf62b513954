"""Whose objects a collection reads. Each test takes a pod, a daemon set or an event."""

import re
from collections.abc import Callable

from harness.core.kube import Json
from harness.core.vocabulary import DRA_NAMESPACE, OPERATOR_NAMESPACE

Scope = Callable[[Json], bool]

_STACKS = (OPERATOR_NAMESPACE, DRA_NAMESPACE)
_PART_OF_A_STACK = re.compile(
    r"gpu-operator|gpu-feature-discovery|node-feature-discovery|dcgm|nvdp"
    r"|nvidia-(?:device-plugin|container-toolkit|driver|dra-driver|mig-manager|\w+-validator)"
)


def everyones(item: Json) -> bool:
    return True


def any_stacks(item: Json) -> bool:
    """For a bundle, which gets passed around: other people's workloads stay out of it."""
    about = item.get("involvedObject") or item["metadata"]
    namespace = about.get("namespace", "")
    is_ours = namespace in _STACKS or namespace.startswith("gpu-harness-")
    return is_ours or bool(_PART_OF_A_STACK.search(about.get("name", "")))


def our_stacks(item: Json) -> bool:
    """For a wait, which neither a stranger's pod nor one that has ended can hold up."""
    about = item.get("involvedObject") or item["metadata"]
    return about.get("namespace") in _STACKS and item.get("status", {}).get("phase") != "Failed"
