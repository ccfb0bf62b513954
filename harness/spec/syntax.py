"""YAML text to parser events, with the slips of editors and word processors named."""

import re
import unicodedata
from collections.abc import Iterator

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import Event
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from harness.core.errors import InputError, Problem
from harness.spec.text import UNDECODABLE

Complaint = tuple[str, str]

_ODD_SPACE = "[\u00a0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]"
_CURLY_QUOTE = "[\u2018-\u201f\u00ab\u00bb]"
_DASH = "[\u2010-\u2015\u2212\u2022]"
# Only where YAML would have read the plain character as syntax. Inside prose they are fine.
_IMPOSTOR = re.compile(
    rf"^({_ODD_SPACE})|({_ODD_SPACE})(?:$|#)|(?::|^-)({_ODD_SPACE})"
    rf"|^({_CURLY_QUOTE})(?:.*{_CURLY_QUOTE}$|[^ ]*$)|^({_DASH})\s"
)
_IMPOSTOR_IN_LINE = re.compile(f"{_ODD_SPACE}|{_CURLY_QUOTE}|{_DASH}")
_BLANK_TO_END_OF_LINE = re.compile(r"[ \t]*[#\n\0]")
_NOT_UTF8 = ("this text is not valid UTF-8", "Save the file as UTF-8.")


class _TabTolerantScanner(Scanner):
    """YAML allows tabs anywhere but in indentation. The stock scanner refuses them all."""

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.reader.peek() == "\t" and not self._in_indentation():
            while self.reader.peek() in " \t":
                self.reader.forward()
            super().scan_to_next_token()

    def _in_indentation(self) -> bool:
        text, here = self.reader.buffer, self.reader.pointer
        before = text[text.rfind("\n", 0, here) + 1 : here]
        return not before.strip() and not _BLANK_TO_END_OF_LINE.match(text, here)


def events(text: str, source: str) -> Iterator[Event]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _TabTolerantScanner
    line = 1
    try:
        for event in yaml.parse(text):
            line = event.end_mark.line + 1
            yield event
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        message = f"found the control character U+{error.character:04X}"
        suggestion = "Remove it, or check that this is a text file."
        raise InputError([Problem(source, line, message, suggestion)]) from error
    except MarkedYAMLError as error:
        raise InputError([_explain(error, text.split("\n"), source)]) from error
    except (AssertionError, OverflowError, ValueError) as error:
        # How the parser refuses `%YAML 1.3`, or an escape beyond Unicode.
        suggestion = "Check any %YAML directive or backslash escape here."
        raise InputError([Problem(source, line, f"invalid YAML: {error}", suggestion)]) from error


def scalar_complaint(text: str, *, quoted: bool) -> Complaint | None:
    """Text that parses, but cannot be what its author meant."""
    if UNDECODABLE in text:
        return _NOT_UTF8
    if not quoted and (found := _IMPOSTOR.search(text)):
        return _impostor(next(filter(None, found.groups())))
    return None


def _impostor(character: str) -> Complaint:
    if re.match(_CURLY_QUOTE, character):
        return f"found the curly quote {character}", "Use straight quotes: \" or '."
    name = f"{unicodedata.name(character).lower()} (U+{ord(character):04X})"
    plain = "hyphen" if re.match(_DASH, character) else "space"
    return f"found a character that is not YAML syntax: {name}", f"Use a plain {plain}."


def _explain(error: MarkedYAMLError, lines: list[str], source: str) -> Problem:
    here = min(error.problem_mark.line, len(lines) - 1)
    opened = min(error.context_mark.line, here) if error.context_mark else here
    for index in (here, opened, max(here - 1, 0)):
        if complaint := _line_complaint(lines[index]):
            return Problem(source, index + 1, *complaint)
    context = f" {error.context} from line {opened + 1}" if error.context_mark else ""
    suggestion = "Check the indentation, brackets and quotes here and just above."
    return Problem(source, here + 1, f"invalid YAML{context}: {error.problem}", suggestion)


def _line_complaint(line: str) -> Complaint | None:
    code = re.split(r"(?:^|[ \t])#", line)[0].rstrip(" \t")
    if re.match(r" *\t", code):
        return "this line is indented with a tab", "Indent with spaces."
    if re.match(r"<{7}|={7}|>{7}", code):
        return "found a merge conflict marker", "Resolve the conflict."
    if code.startswith("```"):
        return "found a Markdown code fence", "Remove this line."
    if UNDECODABLE in code:
        return _NOT_UTF8
    if found := _IMPOSTOR_IN_LINE.search(code):
        return _impostor(found[0])
    if re.search(r"[^\s:,-]\t+[^\s]", code):
        return "found a tab inside unquoted text", "Use a space, or put the text in quotes."
    return None
