"""Writes the files that a run leaves behind."""

import contextlib
import json
import time
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import PydanticSerializationError

from harness.core.files import write_atomically
from harness.core.results import RunResult
from harness.report.junit import junit_xml
from harness.report.markdown import summary_markdown
from harness.report.page import report_html

RESULTS, JUNIT, SUMMARY, PAGE = "results.json", "junit.xml", "summary.md", "report.html"
FILES = (RESULTS, JUNIT, SUMMARY, PAGE)

_CHECKPOINTS_A_RUN = 100
_SECONDS_UNSAVED = 30


def write_results(run: RunResult, folder: Path) -> None:
    """results.json goes first: with room for only one file, keep the fullest record."""
    _write_record(run, folder)
    write_renderings(run, folder)


def write_renderings(run: RunResult, folder: Path) -> None:
    write_atomically(folder / JUNIT, junit_xml(run))
    write_atomically(folder / SUMMARY, summary_markdown(run))
    write_atomically(folder / PAGE, report_html(run, folder))


def remove_results(folder: Path, names: Iterable[str] = FILES) -> None:
    """So that an earlier run's files are never taken for those of one that wrote none."""
    for name in names:
        with contextlib.suppress(OSError):
            (folder / name).unlink()


class Checkpoints:
    """Keeps results.json and junit.xml current while a run goes on, at a cost linear in its size.

    A run of up to 100 cells is saved on every call. A larger one is saved after each hundredth of
    its cells, or sooner if they are slow.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsaved = 0
        self._saved_at: float | None = None

    def save(self, run: RunResult) -> None:
        self._unsaved += 1
        recent = self._saved_at is not None and time.monotonic() - self._saved_at < _SECONDS_UNSAVED
        if recent and self._unsaved * _CHECKPOINTS_A_RUN < len(run.cells):
            return
        remove_results(self._folder, (SUMMARY, PAGE))
        _write_record(run, self._folder)
        write_atomically(self._folder / JUNIT, junit_xml(run))
        self._unsaved, self._saved_at = 0, time.monotonic()


def _write_record(run: RunResult, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        document = run.model_dump_json(indent=2)
    except PydanticSerializationError:  # the surrogates of an undecodable file name
        document = json.dumps(run.model_dump(mode="json"), indent=2)
    write_atomically(folder / RESULTS, document + "\n")
