from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import Format, OutputFormat, print_json
from harness.core.errors import ExitStatus

_SKIPPED_SHOWN = 10

RuleFiles = Annotated[
    list[Path] | None,
    typer.Option("--rules", metavar="FILE", help="Add the rules of this file. May be repeated."),
]


def diagnose(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Text, folders or archives. - is standard input."),
    ],
    rules: RuleFiles = None,
    output: OutputFormat = Format.TEXT,
) -> None:
    """Name the cause of a failure, from a report, logs or a must-gather."""
    from harness import diagnosis
    from harness.diagnosis.wording import described, listed

    book, reader = diagnosis.load_rules(rules or []), diagnosis.Reader()
    found = diagnosis.diagnose(reader.read(paths), book)
    skipped = [str(problem) for problem in reader.skipped]
    if output is Format.JSON:
        findings = [each.as_json() for each in found.findings]
        print_json({"schema": 1, **vars(found), "findings": findings, "skipped": skipped})
    else:
        if len(skipped) > _SKIPPED_SHOWN:
            skipped[_SKIPPED_SHOWN:] = [f"and {len(skipped) - _SKIPPED_SHOWN} more"]
        nothing = "No known cause shows in this evidence. That does not prove a healthy stack."
        lines = [
            *(described(found.findings) if found.findings else [nothing]),
            *listed("To learn more, collect:", found.collect),
            *listed("Not read:", skipped),
        ]
        print("\n".join(lines).rstrip())
    raise typer.Exit(ExitStatus.FAILED if found.findings else ExitStatus.GOOD)
