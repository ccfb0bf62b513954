"""The summary that closes a run in the terminal."""

from collections import Counter, defaultdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.core.results import CellResult, RunResult
from harness.core.vocabulary import Verdict
from harness.report.details import details, scenario_and_name
from harness.report.grid import grids, verdict_word
from harness.report.text import printable

_GRID_WIDTH_IN_A_FILE = 160
_STAND_IN_CAVEAT = "A pass on the stand-in says nothing about NVIDIA's code."


def print_summary(run: RunResult, console: Console) -> None:
    _say(console, f"provider: {run.provider}   gpu: {run.gpu}   stack: {run.stack}", style="bold")
    for part in run.substituted:
        _say(console, part if ": " in part else f"substituted: {part}")
    if run.stack == "stand-in":
        _say(console, _STAND_IN_CAVEAT)
    _print_grids(run, console)
    _print_details(run, console)
    for error in run.errors:
        console.print()
        _say(console, f"run error: {error}")
    console.print()
    _say(console, _count_line(run), style="bold")


def _print_grids(run: RunResult, console: Console) -> None:
    by_scenario: dict[str, list[CellResult]] = defaultdict(list)
    for cell in run.cells:
        by_scenario[scenario_and_name(cell)[0]].append(cell)
    width = console.width if console.is_terminal else _GRID_WIDTH_IN_A_FILE
    for scenario, cells in by_scenario.items():
        for number, table in enumerate(grids(cells, width)):
            console.print()
            _say(console, f"{scenario} (continued)" if number else scenario, style="bold")
            _print_table(console, table, width)


def _print_table(console: Console, table: Table, width: int) -> None:
    for segments in console.render_lines(table, console.options.update_width(width), pad=False):
        _print_line(console, Text.assemble(*((s.text, s.style or "") for s in segments)))


def _print_details(run: RunResult, console: Console) -> None:
    # One dead engine gives a hundred cells the same reason, which needs saying only once.
    alike: dict[tuple[Verdict, tuple[str, ...]], list[str]] = defaultdict(list)
    for cell in run.cells:
        lines = tuple(details(cell))
        if lines or cell.verdict is not Verdict.PASSED:
            alike[cell.verdict, lines].append(cell.id)
    for (verdict, lines), ids in alike.items():
        console.print()
        for cell_id in ids:
            # Unbroken, so that it can be copied.
            console.print(verdict_word(verdict), _literal(console, cell_id), soft_wrap=True)
        for line in lines:
            _say(console, line, indent="  ")


def _count_line(run: RunResult) -> str:
    counts = Counter(cell.verdict for cell in run.cells)
    total = "1 cell" if len(run.cells) == 1 else f"{len(run.cells)} cells"
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    line = f"{total}: {tally}" if tally else total
    if run.errors:
        line += "; 1 run error" if len(run.errors) == 1 else f"; {len(run.errors)} run errors"
    if run.interrupted:
        return f"{line}; interrupted"
    return f"{line}; nothing was judged" if counts.keys() <= {Verdict.SKIPPED} else line


def _say(console: Console, text: str, style: str = "", indent: str = "") -> None:
    literal = _literal(console, text)
    # In a file or a pipe a message stays on one line, where grep can find it.
    if console.is_terminal:
        lines = literal.wrap(console, console.width - len(indent))
    else:
        lines = literal.split(allow_blank=True)
    for line in lines:
        _print_line(console, Text.assemble(indent, line, style=style))


def _print_line(console: Console, line: Text) -> None:
    line.rstrip()
    console.print(line, soft_wrap=True)


def _literal(console: Console, text: str) -> Text:
    """A Text, in which rich reads no markup, of characters that this terminal can take."""
    encoded = printable(text).encode(console.encoding, "backslashreplace")
    return Text(encoded.decode(console.encoding))
