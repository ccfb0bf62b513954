"""Bytes to numbered text, a block at a time."""

import io
from collections.abc import Iterator
from typing import IO

from harness.diagnosis.evidence import Evidence
from harness.spec.text import marked_encoding

_CHARACTERS_AT_ONCE = 64 * 1024
_CONTROLS = bytes(range(1, 8)) + bytes(range(14, 27)) + bytes(range(28, 32))


def encoding_of(head: bytes) -> str | None:
    """None for a binary file. A run of zero bytes, as a crash leaves in a log, is still text."""
    if marked := marked_encoding(head):
        return marked
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) <= len(head) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    content = head.replace(b"\0", b"")
    controls = len(content) - len(content.translate(None, _CONTROLS))
    return "utf-8-sig" if content and controls <= len(content) / 25 else None


def numbered(source: str, stream: IO[bytes], head: bytes, encoding: str) -> Iterator[Evidence]:
    # A lone CR redraws a progress bar and starts no line, unless the file has no other ending.
    old_mac = "\n" not in head.decode(encoding, errors="replace")
    text = io.TextIOWrapper(stream, encoding, errors="replace", newline=None if old_mac else "")
    line = 1
    while piece := text.read(_CHARACTERS_AT_ONCE):
        yield Evidence(source, line, piece.replace("\r\n", "\n"))
        line += piece.count("\n")
