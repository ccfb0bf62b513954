"""Routes to a GPU: a way to ask, under a runtime class."""

import re
from dataclasses import replace

from harness.core.vocabulary import DEFAULT_RUNTIME_CLASS, PROBED_RUNTIME_CLASSES, Ask
from harness.spec.readers import mapping_of, one_of, some, text
from harness.spec.tree import Model, Node


class Route(Model):
    ask: Ask
    runtime_class: str = DEFAULT_RUNTIME_CLASS


_read_runtime_class = one_of("a runtime class", PROBED_RUNTIME_CLASSES)
read_runtime_classes = some("runtime_classes", _read_runtime_class)
ROUTE_FIELDS = {"ask": one_of("a way to ask", tuple(Ask)), "runtime_class": _read_runtime_class}


def _read_resource(node: Node) -> str:
    if not re.fullmatch(r"nvidia\.com/(gpu(\.shared)?|mig-[\w.-]+)", name := text(node)):
        advice = "Write one such as nvidia.com/gpu.shared or nvidia.com/mig-1g.5gb."
        raise node.error(f"{node.describe()} is not a GPU resource", advice)
    return name


read_resources = some("resources", _read_resource)


def read_route(node: Node) -> Route:
    """From `env`, `env/nvidia` or a mapping."""
    if isinstance(node.value, str):
        parts = [replace(node, value=part) for part in text(node).split("/", 1)]
        node = replace(node, value=dict(zip(ROUTE_FIELDS, parts, strict=False)))
    return Route(**mapping_of("a route", ROUTE_FIELDS, {"ask": "env"})(node))
