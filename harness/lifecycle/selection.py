"""Picks cells with pytest's `-k` grammar, but by their ids alone and not by any test's name."""

from collections.abc import Callable

from _pytest.mark.expression import Expression

from harness.core.errors import InputError, Problem


def id_filter(keyword: str) -> Callable[[str], bool]:
    try:
        expression = Expression.compile(keyword)
    except SyntaxError as error:
        advice = "Join parts of ids with and, or, not. `gpu-harness plan` lists the ids."
        problem = Problem("-k", None, f"cannot read {keyword!r}: {error.msg}", advice)
        raise InputError([problem]) from None

    def matches(cell_id: str) -> bool:
        def contains(name: str, /, **arguments: object) -> bool:
            return name.lower() in cell_id.lower()

        return not keyword.strip() or expression.evaluate(contains)

    return matches
