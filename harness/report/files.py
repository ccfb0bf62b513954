"""Writes the files that a run leaves behind."""

import contextlib
import json
from pathlib import Path

from harness.core.files import write_atomically
from harness.core.results import RunResult
from harness.report.junit import junit_xml


def write_results(run: RunResult, folder: Path) -> None:
    """Replace results.json, then junit.xml: with room for only one, keep the fuller record."""
    folder.mkdir(parents=True, exist_ok=True)
    # Unlike model_dump_json, this copes with the surrogates of an undecodable file name.
    document = json.dumps(run.model_dump(mode="json"), indent=2)
    write_atomically(folder / "results.json", document + "\n")
    write_atomically(folder / "junit.xml", junit_xml(run))


def remove_results(folder: Path) -> None:
    """So that an earlier run's files are never taken for those of one that wrote none."""
    for name in ("results.json", "junit.xml"):
        with contextlib.suppress(OSError):
            (folder / name).unlink()
