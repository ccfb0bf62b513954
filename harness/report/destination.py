"""The folder that `report` writes to: what it may replace, and what it brings along."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from harness.core.errors import InputError, Problem
from harness.core.paths import CELLS
from harness.core.results import CellResult
from harness.report.cells import log_folder
from harness.report.files import FILES, RESULTS, write_renderings, write_results
from harness.report.merging import Merged
from harness.report.reading import Source, read_results


def write_report(
    merged: Merged, folder: Path, sources: Sequence[Source], baseline: Sequence[Source] = ()
) -> None:
    """Nothing that was read is changed. A run can be rendered again in its own folder."""
    real = folder.resolve()
    if [(each.path.parent.resolve(), each.path.name) for each in sources] == [(real, RESULTS)]:
        write_renderings(merged.run, folder)
        return
    if reason := _why_not(real, [each.path for each in (*sources, *baseline)]):
        raise InputError([Problem("--out", None, f"{folder} {reason}", "Choose another folder.")])
    if (folder / RESULTS).exists():  # an earlier report, whose logs would pass for these
        shutil.rmtree(folder / CELLS, ignore_errors=True)
    for cell in merged.run.cells:
        _bring_along(cell, merged.homes[cell.id], folder)
    write_results(merged.run, folder)


def _why_not(folder: Path, inputs: Sequence[Path]) -> str | None:
    for path in inputs:
        home, real = path.parent.resolve(), path.resolve()
        overwritten = real in [folder / name for name in FILES] or folder / CELLS in real.parents
        if overwritten or home == folder or folder.is_relative_to(home / CELLS):
            return f"would mix the report with its input {path}"
    if not os.path.lexists(folder / RESULTS):
        return None
    try:
        earlier_report = bool(read_results(folder / RESULTS).merged_from)
    except InputError:
        earlier_report = False
    return None if earlier_report else f"holds a {RESULTS} that `report` did not write"


def _bring_along(cell: CellResult, home: Path, folder: Path) -> None:
    logs = log_folder(cell)
    if _lies_in(home, logs):
        _copy(home / logs, folder / logs)
    if not cell.bundle:
        return
    bundle = PurePosixPath(cell.bundle)
    if not _lies_in(home, bundle) or not _is_plain(logs):
        cell.notes.append(f"its bundle {cell.bundle} is not with its results in {home}")
        cell.bundle = None
    elif not bundle.is_relative_to(logs):  # elsewhere, two shards could use one name
        cell.bundle = str(logs / bundle.name)
        _copy(home / bundle, folder / cell.bundle)


def _is_plain(path: PurePosixPath) -> bool:
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts


def _lies_in(home: Path, path: PurePosixPath) -> bool:
    """Reports get published, so a results file cannot pull in what lies outside its folder."""
    try:
        return _is_plain(path) and (home / path).resolve(strict=True) == home.resolve() / path
    except (OSError, ValueError, RuntimeError):
        return False


def _copy(source: Path, target: Path) -> None:
    """Only folders and regular files, and not their modes: the copy must be replaceable."""
    if source.is_symlink():
        return
    if source.is_dir():
        for child in list(source.iterdir()):
            if child.resolve() not in target.resolve().parents:
                _copy(child, target / child.name)
    elif source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
