"""Readers for the fields that are made of axes: matrix, exclude, include and when."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from harness.core.errors import Problem
from harness.spec.axes import AXES, DEFAULT, Axes, AxisValue, spell
from harness.spec.matrix import Choices
from harness.spec.readers import Reader, items, raise_any, read_fields, some
from harness.spec.tree import Node
from harness.spec.versions import path_reader

_PATH_AXES = ("operator", "driver", "toolkit", "dra")


class AxisReaders:
    def __init__(self, known_versions: Sequence[str]) -> None:
        self._value = {name: axis.read for name, axis in AXES.items()}
        self._value["operator"] = path_reader(known_versions)
        self._values = {name: some(name, read) for name, read in self._value.items()}

    def matrix(self, node: Node) -> Choices:
        stated = _read_axes(node, "the matrix", self._values, needs_operator=True)
        return {name: stated.get(name, (DEFAULT,)) for name in AXES}

    def selector(self, node: Node) -> Choices:
        readers = self._values | {name: partial(self._paths, name) for name in _PATH_AXES}
        return _read_axes(node, "a choice of cells", readers, needs_operator=False)

    def include(self, node: Node) -> Axes:
        readers = {name: self._single(name) for name in AXES}
        return Axes(**_read_axes(node, "an include", readers, needs_operator=True))

    def exclude(self, node: Node, matrix: Choices | None) -> Choices:
        """`matrix` is None when it has problems of its own, and cannot be compared."""
        selector = self.selector(node)
        if not selector:
            raise node.error("an empty exclude would match every cell", "Name an axis in it.")
        if matrix is not None:
            raise_any(stray_values(node, selector, matrix, "this exclude"))
        return selector

    def _paths(self, name: str, node: Node) -> tuple[AxisValue, ...]:
        """A flat list is one upgrade path. A list that holds a list reads as in the matrix."""
        if any(isinstance(item.value, list) for item in items(node)):
            return self._values[name](node)
        return (self._value[name](node),)

    def _single(self, name: str) -> Reader[AxisValue]:
        def read(node: Node) -> AxisValue:
            values = self._paths(name, node) if name in _PATH_AXES else self._values[name](node)
            if len(values) > 1:
                message = f"an include is one cell, but this one has {len(values)} values of {name}"
                raise node.error(message, "Write one include for each.")
            return values[0]

        return read


def stray_values(
    node: Node, selector: Choices, present: Mapping[str, Collection[AxisValue]], what: str
) -> list[Problem]:
    """A value that no cell has is most likely a typo."""
    return [
        node.nearest([name]).problem(
            f"{what} names {name}: {spell(value)}, which matches no cell",
            f"Remove it, or use one of: {', '.join(map(spell, islice(present[name], 10)))}."
            if present.get(name)
            else "Remove it.",
        )
        for name, values in selector.items()
        for value in values
        if value not in present.get(name, ())
    ]


def _read_axes(
    node: Node, what: str, readers: dict[str, Reader[Any]], *, needs_operator: bool
) -> dict[str, Any]:
    problems: list[Problem] = []
    required = {"operator": "25.10.0"} if needs_operator else {}
    fields = read_fields(node, what, readers, problems, required)
    for name in AXES:
        # Taking a blank for "left out" would quietly widen an exclude.
        if name not in required and (child := node.child(name)) and child.value is None:
            problems.append(child.problem(f"{name} is empty", "Give it a value, or remove it."))
    raise_any(problems)
    return fields
