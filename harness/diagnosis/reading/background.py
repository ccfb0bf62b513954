"""A bundle's files that are for people alone, since they hold errors that are no faults."""

import json
import re
from typing import Any

from harness.core.errors import InputError, Problem

BUNDLE_SCHEMA = 1
_HEADING = "# gpu-harness: background, which `diagnose` does not read\n"
_MARK = re.compile(rb'# gpu-harness: background|\{\s*"gpu-harness": "background"')
_SCHEMA = re.compile(rb',\s*"schema": (\d{1,9})')


def background_text(text: str) -> str:
    return _HEADING + text


def background_json(document: dict[str, Any]) -> str:
    marked = {"gpu-harness": "background", "schema": BUNDLE_SCHEMA, **document}
    return json.dumps(marked, indent=1) + "\n"


def is_background(source: str, head: bytes) -> bool:
    """The mark is in the content, so it holds in an archive and under any name."""
    if not (mark := _MARK.match(head)):
        return False
    if (schema := _SCHEMA.match(head, mark.end())) and int(schema[1]) > BUNDLE_SCHEMA:
        message = f"is a bundle of schema {int(schema[1])}, and this reads up to {BUNDLE_SCHEMA}"
        raise InputError([Problem(source, None, message, "Upgrade gpu-harness.")])
    return True
