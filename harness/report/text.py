"""Makes text from logs safe for a terminal and for markup."""

import re

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# With the marks that reverse the direction of text, which can disguise a command.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Drop colour codes, and spell out each other control character but tab and newline."""
    text = _COLOUR_CODE.sub("", text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
