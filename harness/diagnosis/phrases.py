"""A phrase is a regular expression for cleaned text. docs/diagnose.md gives the differences."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from harness.diagnosis.vocabulary import CHARACTER_CLASS, needs_of

_MOST = 200  # Every repeat is bounded, so that one huge line takes linear time.
_SHORTHANDS = {
    " ... ": rf"(?![a-z])(?s:.{{0,{_MOST}}}?)(?<![a-z])",
    " := ": r"[\s:=,|\[]{1,80}+(?:(?:--set\S{0,8}\s+)?\S{0,40}value[\s:=]{1,20}+)?(?<![a-z])",
    " ?": r"\s*+",
    " ": r"\s++",
    ".": r"\.",
    "*": f"{{0,{_MOST}}}",
    "+": f"{{1,{_MOST}}}",
}
_TOKEN = re.compile(rf"\\.|{CHARACTER_CLASS}| \.\.\. | := | \?|[ .*+]")
_OPENING = re.compile(r"((?:\(\?<![^()|]*\))+)([a-z]+)(?![a-z?*+{])")
_OPENING_CHOICE = re.compile(
    r"((?:\(\?<![^()|]*\))*)\(((?:[\w /|-]|\[[\\\w.-]+\]\*?)+)\)(?![?*+{])"
)


class Phrase:
    def __init__(self, text: str) -> None:
        self.text = text
        self.needs = needs_of(text)

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        body = _TOKEN.sub(lambda token: _SHORTHANDS.get(token[0], token[0]), self.text)
        if opening := _OPENING.match(body):
            # A pattern that opens with letters is found many times faster: look behind after them.
            behind, word = opening.groups()
            body = word + behind.replace(")", f"{word})") + body[opening.end() :]
        return re.compile(f"(?:{body})(?:(?<![a-z])|(?![a-z]))".encode())

    def matches(self, data: bytes, start: int = 0) -> Iterator[re.Match[bytes]]:
        """None of them starts or ends inside a word."""
        while start < len(data) and (match := self.pattern.search(data, start)):
            start = match.start() + 1
            if start == 1 or not data[start - 2 : start].isalpha():
                yield match
                start = max(start, match.end())


@cache
def forms(text: str) -> list[Phrase]:
    """`(a|b) c` is searched as `a c` and `b c`, for the sake of their opening letters."""
    choice = _OPENING_CHOICE.match(text)
    if not choice:
        return [Phrase(text)]
    return [Phrase(choice[1] + each + text[choice.end() :]) for each in choice[2].split("|")]
