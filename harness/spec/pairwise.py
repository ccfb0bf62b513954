"""A few rows that hold every pair of values that any allowed row holds."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, product
from math import comb

import covertable

# For each axis, the position of its value.
Row = tuple[int, ...]
_Pair = tuple[tuple[int, int], tuple[int, int]]


def cover(sizes: Sequence[int], is_allowed: Callable[[Row], bool]) -> list[Row]:
    """Excluded rows are replaced afterwards: given constraints, covertable can take minutes."""
    unconstrained = [tuple(row) for row in covertable.make([list(range(n)) for n in sizes])]
    rows = set(filter(is_allowed, unconstrained))
    missing = _pairs(unconstrained) - _pairs(rows)
    spare = list(filter(is_allowed, product(*map(range, sizes)))) if missing else []
    # Rows that restore the most pairs go first.
    for enough in range(comb(len(sizes), 2), 0, -1):
        still_useful = []
        for row in spare:
            gain = missing & _pairs([row])
            if len(gain) >= enough:
                rows.add(row)
                missing -= gain
            elif gain:
                still_useful.append(row)
        spare = still_useful
    return sorted(rows)


def _pairs(rows: Iterable[Row]) -> set[_Pair]:
    return {pair for row in rows for pair in combinations(enumerate(row), 2)}
