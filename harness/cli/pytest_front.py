"""Runs `pytest scenarios/`, untouched by the user's own pytest settings and plugins."""

import contextlib
import io
import os
from collections.abc import Sequence

import pytest

from harness.core.errors import InfrastructureError
from harness.core.paths import shipped
from harness.core.results import RunResult
from harness.core.scratch import lasting_scratch_folder
from harness.core.secrets import redact
from harness.plugin import SESSION_PLUGIN


class _ResultCatcher:
    run: RunResult | None = None
    crashed = False

    def pytest_internalerror(self) -> None:
        self.crashed = True

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        if session := config.pluginmanager.get_plugin(SESSION_PLUGIN):
            self.run = session.recorder.run


def run_cells(arguments: Sequence[str]) -> RunResult:
    folder = shipped("scenarios")
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    isolation = [f"--config-file={folder / 'pytest.ini'}", f"--rootdir={folder}", "--noconftest"]
    isolation.append(f"--basetemp={lasting_scratch_folder() / 'pytest'}")  # xdist makes one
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
    ending = "\n".join(redact(chatter.getvalue()).splitlines()[-20:])
    if catcher.run is None:
        if status == pytest.ExitCode.INTERRUPTED:
            raise KeyboardInterrupt
        raise InfrastructureError(f"pytest did not start:\n{ending}")
    if catcher.crashed or status == pytest.ExitCode.USAGE_ERROR:
        catcher.run.errors.append(f"pytest stopped:\n{ending}")
    elif not catcher.run.cells and not catcher.run.interrupted:
        catcher.run.errors.append("no cell's id matches -k; `gpu-harness plan` lists them")
    return catcher.run
