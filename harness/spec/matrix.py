"""The points of a matrix: its product or a pairwise cover, less the excludes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations, product
from math import prod
from operator import and_
from typing import Any, Literal

import covertable

from harness.spec.axes import Axes, AxisValue
from harness.spec.limits import MAX_CELLS, MAX_PAIRS

Strategy = Literal["product", "pairwise"]
# The values of each axis: all that a matrix runs, or any that a selector matches.
Choices = Mapping[str, tuple[AxisValue, ...]]
_Row = tuple[AxisValue, ...]


def matches(selector: Choices, axes: Axes) -> bool:
    return all(getattr(axes, name) in values for name, values in selector.items())


def why_too_large(matrix: Choices, strategy: Strategy, included: int) -> str | None:
    """By arithmetic alone, so that a huge matrix is refused before it is expanded."""
    sizes = [len(values) for values in matrix.values()]
    if _is_thinned(matrix, strategy):
        pairs = sum(one * other for one, other in combinations(sizes, 2))
        if pairs > MAX_PAIRS:
            return f"the matrix has {pairs:,} pairs to cover; the limit is {MAX_PAIRS:,}"
        count = min(pairs, prod(sizes)) + included
    else:
        count = (prod(sizes) if sizes else 0) + included
    if count > MAX_CELLS:
        return f"the scenario has {count:,} cells before excludes; the limit is {MAX_CELLS:,}"
    return None


def points(matrix: Choices, exclude: Sequence[Choices], strategy: Strategy) -> list[Axes]:
    """In the order of the product, the last axis changing fastest."""
    if not matrix:
        return []
    excluded = _Excluded(matrix, exclude)
    if _is_thinned(matrix, strategy):
        rows = _pairwise(matrix, excluded)
    else:
        rows = (row for row in product(*matrix.values()) if row not in excluded)
    return [Axes.model_validate(dict(zip(matrix, row, strict=True))) for row in rows]


def _is_thinned(matrix: Choices, strategy: Strategy) -> bool:
    """With two varied axes or fewer, every cell is a pair of its own."""
    return strategy == "pairwise" and sum(len(values) > 1 for values in matrix.values()) > 2


class _Excluded:
    """Gives each exclude one bit, so that a row is tested against all of them at once."""

    def __init__(self, matrix: Choices, exclude: Sequence[Choices]) -> None:
        self._masks: list[dict[AxisValue, int]] = []
        for name, values in matrix.items():
            silent = sum(1 << bit for bit, rule in enumerate(exclude) if name not in rule)
            masks = dict.fromkeys(values, silent)
            for bit, rule in enumerate(exclude):
                for value in rule.get(name, ()):
                    masks[value] = masks.get(value, 0) | 1 << bit
            self._masks.append(masks)

    def __contains__(self, row: _Row) -> bool:
        return bool(reduce(and_, map(dict.__getitem__, self._masks, row)))


def _pairwise(matrix: Choices, excluded: _Excluded) -> Iterator[_Row]:
    def row_at(positions: Mapping[str, int]) -> _Row:
        return tuple(values[positions[name]] for name, values in matrix.items())

    allowed: dict[str, Any] = {
        "operator": "fn",
        "requires": list(matrix),
        "evaluate": lambda positions: row_at(positions) not in excluded,
    }
    factors = {name: list(range(len(values))) for name, values in matrix.items()}
    cover = covertable.make(factors, constraints=[allowed])
    return map(row_at, sorted(cover, key=lambda positions: [positions[name] for name in matrix]))
