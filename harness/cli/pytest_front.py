"""Runs `pytest scenarios/`, untouched by the user's own pytest settings and plugins."""

import contextlib
import io
import os
from collections.abc import Sequence

import pytest
from _pytest.mark.expression import Expression

from harness.core.errors import InfrastructureError, Problem
from harness.core.paths import shipped
from harness.core.results import RunResult
from harness.plugin import SESSION_PLUGIN

_CRASHES = (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)


class _ResultCatcher:
    run: RunResult | None = None

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        if session := config.pluginmanager.get_plugin(SESSION_PLUGIN):
            self.run = session.recorder.run


def keyword_problems(keyword: str) -> list[Problem]:
    try:
        Expression.compile(keyword)
    except SyntaxError as error:
        advice = "Join parts of ids with and, or, not. `gpu-harness plan` lists the ids."
        return [Problem("-k", None, f"cannot read {keyword!r}: {error.msg}", advice)]
    return []


def run_cells(arguments: Sequence[str]) -> RunResult:
    folder = shipped("scenarios")
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    isolation = [f"--config-file={folder / 'pytest.ini'}", f"--rootdir={folder}", "--noconftest"]
    plugins = ["--disable-plugin-autoload", "-pharness.plugin", "-pxdist", "-pno:cacheprovider"]
    catcher, chatter = _ResultCatcher(), io.StringIO()
    with contextlib.redirect_stdout(chatter):
        status = pytest.main(
            [
                str(folder / "test_matrix.py"),
                *isolation,
                *plugins,
                "-s",
                "--gpu-progress",
                *arguments,
            ],
            plugins=[catcher],
        )
    ending = "\n".join(chatter.getvalue().splitlines()[-20:])
    if catcher.run is None:
        if status == pytest.ExitCode.INTERRUPTED:
            raise KeyboardInterrupt
        raise InfrastructureError(f"pytest did not start:\n{ending}")
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        catcher.run.errors.append("no cell's id matches -k; `gpu-harness plan` lists them")
    elif status in _CRASHES and not catcher.run.errors:
        catcher.run.errors.append(f"pytest stopped:\n{ending}")
    return catcher.run
