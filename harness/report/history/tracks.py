"""One cell through the nights, and the failures that they add up to."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from harness.core.results import FAILING, Breakage, Comparison, OpenFailure, Shift
from harness.core.version import Version
from harness.core.vocabulary import Verdict
from harness.report.history.night import BROKEN, Night, Sighting, changes
from harness.report.overview import night_words
from harness.report.shifts import NO_VERDICT, moved_versions, sort_verdict


@dataclass
class Spell:
    """The nights from a cell's break to its next pass. Those with no verdict do not end it."""

    last_pass: Sighting | None
    first: Sighting
    last: Sighting
    mended: Sighting | None = None

    @cached_property
    def broken_by(self) -> list[str]:
        return changes(self.last_pass, self.first) if self.last_pass else []

    @cached_property
    def mended_by(self) -> list[str]:
        return changes(self.last, self.mended) if self.mended else []

    @property
    def is_a_flake(self) -> bool:
        """It failed, and then passed although nothing had changed."""
        is_over = self.mended is not None and self.last.cell.verdict in FAILING
        return is_over and not self.mended_by

    @property
    def bisect(self) -> str | None:
        """From the step before the one that broke, or else from the release that last passed."""
        cell = self.first.cell
        command, bad = self.last.cell.bisect, cell.broke_at
        if not command or bad is None or bad not in cell.path:
            return None
        earlier = cell.path[: cell.path.index(bad)]
        goods = earlier[-1:] or (self.last_pass.cell.path[:1] if self.last_pass else [])
        if not goods or Version(goods[0]) >= Version(bad):
            return None
        via = "upgrade" if earlier else "install"
        return f"{command} {shlex.join(['--good', goods[0], '--bad', bad, '--via', via])}"


@dataclass
class Track:
    name: str
    """The cell's id as its scenario writes it, which stays when `latest` moves."""
    sightings: list[Sighting] = field(default_factory=list)
    spells: list[Spell] = field(default_factory=list)
    last_judged: Sighting | None = None
    nights_judged: int = 0

    def add(self, seen: Sighting) -> None:
        self.sightings.append(seen)
        if seen.cell.verdict in NO_VERDICT:
            return
        if self.last_judged and seen.only_repeats(self.last_judged):
            return
        self.nights_judged += 1
        if spell := self.open_spell:
            if seen.cell.verdict in BROKEN:
                spell.last = seen
            else:
                spell.mended = seen
        elif seen.cell.verdict in BROKEN:
            self.spells.append(Spell(self.last_judged, seen, seen))
        self.last_judged = seen

    def retire(self) -> None:
        if self.open_spell:
            self.spells.pop()
            self.last_judged = None

    @property
    def now(self) -> Sighting:
        return self.sightings[-1]

    @property
    def open_spell(self) -> Spell | None:
        return self.spells[-1] if self.spells and not self.spells[-1].mended else None

    @property
    def is_failing(self) -> bool:
        return self.last_judged is not None and self.last_judged.cell.verdict in FAILING

    def is_in(self, night: Night) -> bool:
        return self.now.night is night and self.now.cell.verdict is not Verdict.SKIPPED

    @property
    def flakes(self) -> int:
        """Nights on which two runs disagreed, and failures that went away by themselves."""
        flaky = sum(each.cell.verdict is Verdict.FLAKY for each in self.sightings)
        return flaky + sum(
            spell.is_a_flake and spell.last.cell.verdict is Verdict.FAILED for spell in self.spells
        )


def tracks_of(nights: Iterable[Night]) -> dict[str, Track]:
    """`nights` are in order."""
    tracks: dict[str, Track] = {}
    for night in nights:
        _add_night(tracks, night)
    return tracks


def compare_with(earlier: Sequence[Night], tonight: Night) -> Comparison:
    """Each cell is held against its last verdict, so a night with none hides nothing."""
    result = Comparison(
        baseline=f"the night of {night_words(earlier[-1].when)}" if earlier else "the start"
    )
    tracks = tracks_of(earlier)
    _follow_renamings(tracks, tonight)
    for cell in tonight.cells:
        track = next((tracks[name] for name in cell.names if name in tracks), None)
        is_judged = cell.verdict not in NO_VERDICT
        before = track and ((is_judged and track.last_judged) or track.now)
        sort_verdict(result, before.cell if before else None, cell)
    _add_night(tracks, tonight)
    if earlier:
        result.notes += moved_versions(earlier[-1].resolved, tonight.resolved)
        gone = {t.now.cell.id: t.now.cell for t in tracks.values() if t.is_in(earlier[-1])}
        for cell in tonight.cells:
            gone.pop(cell.id, None)
        result.vanished += [Shift(id=c.id, before=c.verdict, now=None) for c in gone.values()]
    else:
        result.added.clear()
    failing = [(t, t.spells[-1]) for t in tracks.values() if t.is_failing]
    still_open = {
        track.now.cell.id: OpenFailure(
            id=track.now.cell.id, since=spell.first.night.when, regression=bool(spell.last_pass)
        )
        for track, spell in failing
    }
    result.open_failures = list(still_open.values())
    groups = by_cause(spell for track, spell in failing if track.is_in(tonight))
    result.breakages = list(map(breakage, groups))
    return result


def by_cause(spells: Iterable[Spell]) -> list[list[Spell]]:
    """The newest group first, and in each the oldest spell. With no cause, by the symptom."""
    groups: dict[str, list[Spell]] = defaultdict(list)
    for spell in sorted(spells, key=lambda each: (each.first.night.started, not each.last_pass)):
        cell = spell.last.cell
        groups[cell.cause or cell.summary].append(spell)
    return list(reversed(groups.values()))


def breakage(group: Sequence[Spell]) -> Breakage:
    oldest = group[0]
    return Breakage(
        cause=oldest.last.cell.cause,
        summary=oldest.last.cell.summary,
        cells=list(dict.fromkeys(spell.last.cell.id for spell in group)),
        since=oldest.first.night.when,
        last_pass=oldest.last_pass.ran if oldest.last_pass else None,
        changes=oldest.broken_by,
        bisect=next(filter(None, (spell.bisect for spell in group)), None),
    )


def _follow_renamings(tracks: dict[str, Track], night: Night) -> None:
    """A cell keeps its past when `latest` is rewritten as the release that it is, or back."""
    names = {name for cell in night.cells for name in cell.names}
    unnamed = {track.now.cell.id: track for track in tracks.values() if track.name not in names}
    for cell in (each for each in night.cells if each.id in unnamed):
        if new := next((name for name in cell.names if name not in tracks), None):
            track = tracks[new] = tracks.pop(unnamed.pop(cell.id).name)
            track.name = new


def _add_night(tracks: dict[str, Track], night: Night) -> None:
    _follow_renamings(tracks, night)
    for cell in night.cells:
        for name in cell.names:
            if name not in tracks:
                tracks[name] = Track(name)
            tracks[name].add(Sighting(night, cell))
    for track in tracks.values() if night.retired else ():
        if not track.is_in(night) and {track.name, track.now.cell.id} & set(night.retired):
            track.retire()
