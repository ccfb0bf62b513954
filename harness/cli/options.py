"""The arguments that several verbs share."""

import json
from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


Scenarios = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SCENARIO]...", help="Scenario files, or the names of shipped ones."),
]
ClusterFile = Annotated[
    str, typer.Option("--cluster", metavar="NAME|FILE", help="A cluster file, or a shipped one.")
]
OutputFormat = Annotated[
    Format, typer.Option("--format", help="With json, standard output is one JSON document.")
]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))
