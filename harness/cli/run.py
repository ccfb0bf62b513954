import os
import secrets
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.options import (
    Candidate,
    ClusterFile,
    Format,
    OutputFormat,
    Scenarios,
    Yes,
    print_json,
)
from harness.core.errors import InputError, Problem

if TYPE_CHECKING:
    from harness.spec import ClusterSpec


def run(
    scenarios: Scenarios = None,
    cluster: ClusterFile = "embedded",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For results. [default: a new folder under ./results]"),
    ] = None,
    processes: Annotated[
        int, typer.Option("-n", metavar="N", min=0, help="Run this many cells at once.")
    ] = 0,
    keyword: Annotated[
        str, typer.Option("-k", metavar="EXPR", help="Only cells whose id matches, as in pytest.")
    ] = "",
    fresh: Annotated[
        bool, typer.Option("--fresh", help="A new cluster for each cell, not one a worker.")
    ] = False,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Replace a fixed or paid cluster that cannot be reset."),
    ] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Leave each cell's cluster up.")] = False,
    candidate: Candidate = None,
    yes: Yes = False,
    output: OutputFormat = Format.TEXT,
) -> None:
    """Run the matrix. With no scenario, run a quick default one."""
    from harness.core.interrupts import interruptible

    with interruptible():
        from rich.console import Console

        from harness.cli.consent import confirmed
        from harness.cli.pytest_front import run_cells
        from harness.report import print_summary, remove_results
        from harness.spec.text import expand_home

        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        folder = expand_home(out or Path("results", name)).absolute()
        spec, cells = _check_input(scenarios or [], cluster, candidate, folder, keyword)
        at_once = cells if keep else min(cells, processes or 1)
        yes = bool(cells) and confirmed(spec, yes=yes, clusters=cells, at_once=at_once)
        remove_results(folder)

    arguments = [f"--gpu-scenario={scenario}" for scenario in scenarios or []]
    arguments += [f"--gpu-cluster={cluster}", f"--gpu-out={folder}"]
    arguments += [f"--numprocesses={min(processes, cells)}"]
    arguments += [f"--gpu-match={keyword}"] + ["--gpu-keep"] * keep + ["--gpu-yes"] * yes
    arguments += ["--gpu-fresh"] * fresh + ["--gpu-replace"] * replace
    arguments += [f"--gpu-candidate={candidate}"] if candidate else []
    result = run_cells(arguments)
    if output is Format.JSON:
        print_json(result.model_dump(mode="json"))
    else:
        print_summary(result, Console())
    if os.path.lexists(folder / "results.json"):
        print(f"Results are in {folder}", file=sys.stderr)
    raise typer.Exit(result.exit_status)


def _check_input(
    scenarios: list[str], cluster: str, candidate: str | None, folder: Path, keyword: str
) -> tuple["ClusterSpec", int]:
    """Also counts the cells that will run. Raises with every problem of the files and the flags."""
    from harness.lifecycle.planning import make_plan
    from harness.lifecycle.selection import id_filter

    problems = _folder_problems(folder)
    try:
        matches = id_filter(keyword)
    except InputError as error:
        problems += error.problems
    try:
        plan = make_plan(scenarios, cluster, candidate)
    except InputError as error:
        raise InputError([*error.problems, *problems]) from None
    if problems:
        raise InputError(problems)
    return plan.cluster, sum(not each.skip_reason and matches(each.cell.id) for each in plan.cells)


def _folder_problems(folder: Path) -> list[Problem]:
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if existing.is_dir() and os.access(existing, os.W_OK | os.X_OK):
        return []
    trouble = "cannot be written to" if existing.is_dir() else "is not a folder"
    return [Problem("--out", None, f"{existing} {trouble}", "Choose another folder with --out.")]
