"""Reads evidence once, in blocks, and remembers where each phrase was first and last seen."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.diagnosis.cleaning import cleaned, readings
from harness.diagnosis.evidence import Evidence
from harness.diagnosis.phrases import Phrase, compiled
from harness.diagnosis.vocabulary import Vocabulary

BLOCK = 128 * 1024
_OVERLAP = 2048  # so that a message is found when it lies across two blocks
SHOWN = 300
_LEAD = 60
_PREVIOUS = re.compile(r"[._-]previous(?=\.log$|\.txt$|$)")


class Sighting(NamedTuple):
    log: str
    """The source. A container's previous log counts as the start of its current one."""
    place: tuple[bool, int, int]
    evidence: Evidence
    captured: str | None


Sightings = dict[str, list[Sighting]]


def scan(
    evidence: Iterable[Evidence], phrases: Iterable[str], opening_phrases: Iterable[str] = ()
) -> Sightings:
    """`opening_phrases` are looked for only in each source's first block."""
    everywhere = [compiled(text) for text in dict.fromkeys(phrases)]
    at_opening = everywhere + [compiled(text) for text in dict.fromkeys(opening_phrases)]
    seen: dict[str, dict[str, list[Sighting]]] = defaultdict(dict)
    opened = set()
    for block, offset in _blocks(evidence):
        wanted = everywhere if block.source in opened else at_opening
        opened.add(block.source)
        for phrase, sighting in _search(block, offset, wanted):
            both = [*seen[phrase].get(block.source, ()), sighting]
            seen[phrase][block.source] = sorted({min(both, key=_place), max(both, key=_place)})
    return {phrase: [s for kept in by.values() for s in kept] for phrase, by in seen.items()}


def _place(sighting: Sighting) -> tuple[bool, int, int]:
    return sighting.place


def _blocks(evidence: Iterable[Evidence]) -> Iterator[tuple[Evidence, int]]:
    """Joins and cuts what comes into blocks of one size, each with its offset in its source."""
    source, line, offset, next_line, size = "", 1, 0, 0, 0
    held: list[str] = []
    for piece in evidence:
        if piece.source != source or piece.line not in (next_line, next_line + 1):
            if held:
                yield Evidence(source, line, "".join(held)), offset
            source, line, offset, size, held = piece.source, piece.line, 0, 0, []
        elif piece.line > next_line:
            held.append("\n")
        held.append(piece.text)
        size += len(piece.text)
        next_line = piece.line + piece.text.count("\n")
        if size > BLOCK:
            text, start = "".join(held), 0
            while len(text) - start > BLOCK:
                limit = start + BLOCK
                end = text.rfind("\n", limit - _OVERLAP, limit) + 1 or limit
                yield Evidence(source, line, text[start:end]), offset + start
                resume = text.find("\n", end - 2 * _OVERLAP, end - _OVERLAP) + 1 or end - _OVERLAP
                line += text.count("\n", start, resume)
                start = resume
            held, offset, size = [text[start:]], offset + start, len(text) - start
    if held:
        yield Evidence(source, line, "".join(held)), offset


def _search(block: Evidence, offset: int, phrases: list[Phrase]) -> Iterator[tuple[str, Sighting]]:
    lines = block.text.split("\n")
    log, is_previous = _PREVIOUS.subn("", block.source)
    # Only a paste is wrapped by a terminal, and a paste is short.
    for text in readings(lines) if len(block.text) < BLOCK // 2 else [block.text]:
        data = cleaned(text)
        vocabulary = Vocabulary(data)
        for phrase in phrases:
            if not vocabulary.meets(phrase.needs):
                continue
            for match in _first_and_last(phrase, data):
                index = data.count(b"\n", 0, match.start())
                column = match.start() - data.rfind(b"\n", 0, match.start()) - 1
                last = index + match[0].rstrip().count(b"\n")
                shown = _excerpt(lines[index : last + 1], column)
                value = match.groupdict().get("value")
                yield (
                    phrase.text,
                    Sighting(
                        log,
                        (not is_previous, block.line + index, offset + match.start()),
                        Evidence(block.source, block.line + index, shown),
                        value and value.decode(errors="replace"),
                    ),
                )


def _first_and_last(phrase: Phrase, data: bytes) -> list[re.Match[bytes]]:
    first = next(phrase.matches(data), None)
    if first is None:
        return []
    # A common phrase has a match near the end, which spares us those in between.
    for tail in (1024, 16 * 1024, len(data)):
        start = max(first.end(), len(data) - tail)
        if last := deque(phrase.matches(data, start), maxlen=1):
            return [first, *last]
        if start == first.end():
            break
    return [first]


def _excerpt(lines: list[str], column: int) -> str:
    """`column` counts cleaned text, so it is at or a little before the match."""
    start = 0
    if len(lines[0]) > SHOWN and column > _LEAD:  # at a word, or a secret might be half shown
        start = lines[0].find(" ", column - _LEAD, column) + 1 or column
    return ("..." if start else "") + " ".join(lines)[start : start + 3 * SHOWN]
