"""Expands a scenario into the cells to run."""

from pydantic import Field

from harness.core.errors import InputError, Problem
from harness.spec.axes import Axes
from harness.spec.matrix import points, why_too_large
from harness.spec.scenario import NO_CELLS, TOO_LARGE_ADVICE, Scenario
from harness.spec.tree import Model


class Cell(Model):
    id: str
    axes: Axes
    scenario: Scenario = Field(repr=False)
    forced: bool = False

    def __hash__(self) -> int:
        return hash(self.id)


def expand(scenario: Scenario) -> list[Cell]:
    """The matrix, then the includes. An include that repeats a cell forces that cell."""
    if reason := why_too_large(scenario.matrix, scenario.strategy, len(scenario.include)):
        raise InputError([Problem(*scenario.locate("matrix"), reason, TOO_LARGE_ADVICE)])
    from_matrix = points(scenario.matrix, scenario.exclude, scenario.strategy)
    is_forced = dict.fromkeys(from_matrix, False) | dict.fromkeys(scenario.include, True)
    if not is_forced:
        raise InputError([Problem(*scenario.locate("exclude"), *NO_CELLS)])
    slug = scenario.slug
    return [
        Cell(id=f"{slug}/{axes.id}", axes=axes, scenario=scenario, forced=forced)
        for axes, forced in is_forced.items()
    ]
