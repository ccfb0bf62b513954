"""The first reporter's words, out of a pasted or exported thread."""

import contextlib
import json
import re

_COMMENT = re.compile(
    r"^[ \t#*>_-]{0,12}(?:\S{1,40} (?:commented|replied)(?: on| ?[*:]|$| \d| last| yesterday)"
    r"|comments?(?: by | from | #?\d|[ \t:*-]*$)|author:\t\S+\nassociation:"
    r"|(?:reply|response) (?:by|from) )",
    re.IGNORECASE | re.MULTILINE,
)
_SHORTEST_POST = 120


def first_post(text: str) -> str:
    with contextlib.suppress(ValueError, RecursionError):
        exported = json.loads(text)  # `gh issue view --json`, or GitHub's API
        if isinstance(exported, dict) and isinstance(exported.get("body"), str):
            return f"{exported.get('title', '')}\n{exported['body']}".replace("\r\n", "\n")
    # A page copied from the browser has such a line above the first post too.
    comment = _COMMENT.search(text, _SHORTEST_POST)
    return text[: comment.start()] if comment else text
