"""Holds the arguments of install() and upgrade() to the rules of a scenario file."""

from collections.abc import Mapping
from dataclasses import replace

from harness.core.errors import InputError, Problem
from harness.spec import AXES, Axes
from harness.spec.tree import Node

_FOR_WHOLE_PATHS = ("operator", "rollback", "survival")


def read_axes(version: str, axes: Mapping[str, object]) -> Axes:
    known = [name for name in AXES if name not in _FOR_WHOLE_PATHS]
    problems = [
        Problem(name, None, "there is no such axis", f"Use one of {', '.join(known)}.")
        for name in axes
        if name not in known
    ]
    fields = {}
    for name, value in {**axes, "operator": version}.items():
        try:
            if name in AXES:
                fields[name] = AXES[name].read(Node(name, 0, str(value)))
        except InputError as error:
            problems += [replace(problem, line=None) for problem in error.problems]
    if problems:
        raise InputError(problems)
    return Axes.model_validate(fields)
