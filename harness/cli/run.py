import os
import secrets
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import ClusterFile, Format, OutputFormat, Scenarios
from harness.core.errors import InputError, Problem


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
        bool, typer.Option("--fresh", help="A new cluster for each cell. This is the default.")
    ] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Leave each cell's cluster up.")] = False,
    output: OutputFormat = Format.TEXT,
) -> None:
    """Run the matrix. With no scenario, run a quick default one."""
    from rich.console import Console

    from harness.cli.pytest_front import keyword_problems, run_cells
    from harness.lifecycle.planning import make_plan
    from harness.report import print_summary

    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    folder = (out or Path("results", name)).expanduser().absolute()
    problems = [*_folder_problems(folder), *keyword_problems(keyword)]
    try:
        make_plan(scenarios or [], cluster)
    except InputError as error:
        problems[:0] = error.problems
    if problems:
        raise InputError(problems)

    arguments = [f"--gpu-scenario={scenario}" for scenario in scenarios or []]
    arguments += [f"--gpu-cluster={cluster}", f"--gpu-out={folder}", f"--numprocesses={processes}"]
    arguments += [f"-k={keyword}"] * bool(keyword) + ["--gpu-keep"] * keep
    result = run_cells(arguments)
    if output is Format.JSON:
        print(result.model_dump_json(indent=2))
    else:
        print_summary(result, Console())
    if result.cells:
        print(f"Results are in {folder}", file=sys.stderr)
    raise typer.Exit(result.exit_status)


def _folder_problems(folder: Path) -> list[Problem]:
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if existing.is_dir() and os.access(existing, os.W_OK | os.X_OK):
        return []
    trouble = "cannot be written to" if existing.is_dir() else "is not a folder"
    return [Problem("--out", None, f"{existing} {trouble}", "Choose another folder with --out.")]
