"""Finds Helm values in a values file, `helm get values` output or a manifest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from harness.core.errors import InputError, Problem, collect
from harness.spec import Values, readers
from harness.spec.parsing import parse
from harness.spec.tree import Node
from harness.spec.values import HELM_GET_HEADER, read_values

_NEXT_DOCUMENT = re.compile(r"^(?=---[ \t]*(?:#.*)?$)", re.MULTILINE)
_KINDS = ("ClusterPolicy", "HelmChart", "HelmChartConfig")
_MAX_DOCUMENTS = 200


@dataclass(frozen=True)
class Stated:
    values: Values
    tree: Node
    version: str | None = None
    distribution: str | None = None
    has_defaults: bool = False
    """The running release's defaults are mixed in with the user's own values."""


def read_stated(text: str, source: str) -> Stated:
    problems: list[Problem] = []
    header = HELM_GET_HEADER.search(text)
    roots = list(_documents(HELM_GET_HEADER.sub("", text, count=1), source, problems))
    manifests = [each for root in roots for each in _manifests(root)]
    with collect(problems):
        if manifests:
            stated = _from_manifest(_the_operators(manifests), text, problems)
        else:
            tree = roots[0] if roots else Node(source, 1, None)
            problems += [
                extra.problem("found another YAML document", "Keep one in a values file.")
                for extra in roots[1:]
            ]
            computed = bool(header and header[1] == "COMPUTED")
            stated = Stated(read_values(tree), tree, has_defaults=computed)
    readers.raise_any(problems)
    return stated


def _documents(text: str, source: str, problems: list[Problem]) -> Iterator[Node]:
    parts = [text] if re.search(r"^%", text, re.MULTILINE) else _NEXT_DOCUMENT.split(text)
    if len(parts) > _MAX_DOCUMENTS:
        message = f"holds more than {_MAX_DOCUMENTS} documents"
        raise InputError([Problem(source, None, message, "Give only the GPU Operator's.")])
    lines = 0
    for part in parts:
        if (root := parse("\n" * lines + part, source, problems)).value is not None:
            yield root
        lines += part.count("\n")


def _at(node: Node | None, *path: str) -> Node | None:
    for step in path:
        node = node.child(step) if node and isinstance(node.value, dict) else None
    return node


def _text(node: Node, *path: str) -> str:
    found = _at(node, *path)
    return found.value if found and isinstance(found.value, str) else ""


def _manifests(root: Node) -> list[Node]:
    items = _at(root, "items")
    if _text(root, "kind").endswith("List") and items and items.value:
        return readers.items(items)
    return [root] if _text(root, "kind") else []


def _the_operators(manifests: list[Node]) -> Node:
    fitting = [each for each in manifests if _text(each, "kind") in _KINDS]
    found = [
        each
        for each in fitting
        if _text(each, "kind") == "ClusterPolicy"
        or "gpu-operator" in (_text(each, "spec", "chart") or _text(each, "metadata", "name"))
    ]
    if len(found) > 1:
        raise found[1].error("found a second manifest of the GPU Operator", "Give only one.")
    if not found:
        advice = "Give Helm values, a ClusterPolicy, or the gpu-operator chart's HelmChart."
        kind = _text(manifests[0], "kind") or "manifest"
        raise manifests[0].error(f"this {kind[:60]} holds no values of the GPU Operator", advice)
    return found[0]


def _from_manifest(manifest: Node, text: str, problems: list[Problem]) -> Stated:
    empty = replace(manifest, value=None)
    if _text(manifest, "kind") == "ClusterPolicy":
        tree = _at(manifest, "spec") or empty
        chart = _text(manifest, "metadata", "labels", "helm.sh/chart")
        return Stated(read_values(tree), tree, _version(chart), has_defaults=True)
    if hidden := _at(manifest, "spec", "valuesSecrets"):
        advice = "Check the output of `helm get values` instead."
        raise hidden.error("some of this chart's values are in secrets", advice)
    tree = _at(manifest, "spec", "values") or empty
    if (content := _at(manifest, "spec", "valuesContent")) and isinstance(content.value, str):
        is_block = "|" in text.split("\n")[content.line - 1]
        inner = parse("\n" * content.line + content.value, content.source, problems)
        tree = _merged(inner if is_block else _on_line(inner, content.line), tree)
    if (flags := _at(manifest, "spec", "set")) and isinstance(flags.value, dict):
        for key, node in flags.value.items():
            if "[" in key:
                raise node.error(f"{key[:60]} sets an item of a list", "Move it to valuesContent.")
            for step in reversed(key.split(".")[:20]):
                node = replace(node, value={step: node})  # noqa: PLW2901
            tree = _merged(tree, node)
    return Stated(read_values(tree), tree, _version(_text(manifest, "spec", "version")), "rke2")


def _version(text: str) -> str | None:
    found = re.fullmatch(r"(?:gpu-operator-)?v?([1-9]\d?\.[1-9]\d?\.\d)", text, re.ASCII)
    return found[1] if found else None


def _merged(below: Node, above: Node) -> Node:
    if not isinstance(below.value, dict) or not isinstance(above.value, dict):
        return below if above.value is None else above
    both = below.value.keys() & above.value.keys()
    merged = {key: _merged(below.value[key], above.value[key]) for key in both}
    return replace(below, value=below.value | above.value | merged)


def _on_line(node: Node, line: int) -> Node:
    """For values inside one quoted string, which have no lines of their own."""
    value = node.value
    if isinstance(value, dict):
        value = {key: _on_line(child, line) for key, child in value.items()}
    elif isinstance(value, list):
        value = [_on_line(child, line) for child in value]
    return replace(node, line=line, value=value)
