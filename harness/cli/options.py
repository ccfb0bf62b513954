"""The arguments that several verbs share."""

import json
from enum import StrEnum
from typing import Annotated

import typer

from harness.cli.completion import cluster_names, scenario_names


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


Scenarios = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SCENARIO]...",
        help="Scenario files, or the names of shipped ones.",
        autocompletion=scenario_names,
    ),
]
ClusterFile = Annotated[
    str,
    typer.Option(
        "--cluster",
        metavar="NAME|FILE",
        help="A cluster file, or a shipped one.",
        autocompletion=cluster_names,
    ),
]
Candidate = Annotated[
    str | None,
    typer.Option(metavar="CHART", help="The chart for the version `candidate`: a path or oci://."),
]
Keyword = Annotated[
    str, typer.Option("-k", metavar="EXPR", help="Only cells whose id matches, as in pytest.")
]
ShardOption = Annotated[
    str | None,
    typer.Option("--shard", metavar="I/N", help="Only the Ith of N balanced parts of the cells."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Create clusters that cost money, unasked.")]
OutputFormat = Annotated[
    Format, typer.Option("--format", help="With json, standard output is one JSON document.")
]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))
