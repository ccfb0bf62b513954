"""The one way to wait: look until it holds, the deadline passes, or there is no hope."""

import logging
import time
from collections.abc import Callable, Hashable, Iterable
from typing import Self, TypeVar

import tenacity

from harness.core.errors import InfrastructureError
from harness.core.load import WorkClock, describe_load, slowdown

T = TypeVar("T")

_QUIET_SECONDS = 30
_CAP_TIMES = 6
_USUAL_PAUSE_SECONDS = 0.4
_LONGEST_STEADY_PAUSE_SECONDS = 1
_PAUSE_TIMES = 3

log = logging.getLogger(__name__)


class NotYet(Exception):
    """Raised by a look to say what it saw instead.

    `reached` names the steps that are done, such as `(pod, "scheduled")`. One that its deadline
    has not met before is progress, so whatever goes round in circles must keep its name.
    """

    def __init__(self, *message: object, reached: Iterable[Hashable] = ()) -> None:
        self.reached = frozenset(reached)
        super().__init__(*message)


class _Holding(NotYet):
    def __init__(self, seconds: float, stretch: float = 1) -> None:
        self.pause = min(seconds / 2, _LONGEST_STEADY_PAUSE_SECONDS) * min(stretch, _PAUSE_TIMES)
        super().__init__(f"it holds, but has not yet stayed unchanged for {seconds:.3g} s")


class WaitTimeout(InfrastructureError):
    def __init__(self, what: str, seconds: float, last_seen: NotYet) -> None:
        self.last_seen = last_seen
        pending = f"gave up after {seconds:.0f} s waiting for {what}; last saw: {last_seen}"
        super().__init__(f"{pending}\n  {describe_load()}")


class Deadline:
    """A time limit that the steps of one phase share."""

    def __init__(self, seconds: float, *, cap: float | None = None) -> None:
        """With a `cap`, progress starts the `seconds` anew, until that many have passed in all."""
        self.seconds = seconds
        self.cap = seconds if cap is None else cap
        self.started = self._progressed = time.monotonic()
        self._reached: set[Hashable] = set()

    @classmethod
    def following_progress(cls, seconds: float, nodes: int = 1) -> Self:
        """Ends after `seconds` without progress. Nodes may take turns, so each raises the cap."""
        return cls(seconds, cap=seconds * (_CAP_TIMES + max(nodes, 1) - 1))

    @classmethod
    def stretched(cls, seconds: float) -> Self:
        """For what takes `seconds` on an idle machine, and longer on this one if it is busy."""
        return cls(seconds * slowdown())

    def note(self, reached: Iterable[Hashable]) -> bool:
        """Whether any of it is progress."""
        if new := set(reached) - self._reached:
            self._reached |= new
            self._progressed = time.monotonic()
        return bool(new)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def stalled_for(self) -> float:
        return time.monotonic() - self._progressed

    @property
    def remaining(self) -> float:
        return max(0.0, min(self.seconds - self.stalled_for, self.cap - self.elapsed))


class Lasting:
    """Tells a trouble that lasts from one that passes, which takes longer on a busy machine."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._since: dict[str, float] = {}

    @staticmethod
    def stretch() -> float:
        """Low enough that a trouble has lasted before a usual deadline ends."""
        return slowdown(most=5)

    def among(self, troubles: Iterable[str]) -> list[str]:
        """Those that every call has been given for long enough."""
        now = time.monotonic()
        self._since = {each: self._since.get(each, now) for each in troubles}
        return [each for each, seconds in self.left().items() if seconds <= 0]

    def left(self) -> dict[str, float]:
        """For each trouble of the last call, the seconds until it has lasted."""
        now, patience = time.monotonic(), self._seconds * self.stretch()
        return {each: patience - (now - since) for each, since in self._since.items()}


def wait_for(
    what: str,
    look: Callable[[], T],
    deadline: Deadline,
    *,
    give_up: Callable[[NotYet], None] = lambda seen: None,
    steady_for: float = 0,
    interval: float | None = None,
) -> T:
    """Return what `look` returns once it stops raising NotYet.

    With `steady_for`, it must return the same value for that many seconds on end, or longer
    while the machine is busy. `give_up` is shown each miss, and ends the wait by raising.
    """
    attempt = _steady(look, steady_for) if steady_for else look
    logged = ""
    quiet = Deadline(_QUIET_SECONDS)

    def after_miss(state: tenacity.RetryCallState) -> None:
        nonlocal logged, quiet
        seen = state.outcome.exception() if state.outcome else None
        assert isinstance(seen, NotYet)
        deadline.note(seen.reached)
        if not quiet.remaining:
            quiet = Deadline(_QUIET_SECONDS)
            log.info("still waiting for %s: %s", what, seen)
        elif str(seen) != logged:
            logged = str(seen)
            log.debug("waiting for %s: %s", what, logged)
        give_up(seen)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(NotYet),
        stop=lambda state: deadline.remaining <= 0,
        wait=lambda state: min(_pause(state) if interval is None else interval, deadline.remaining),
        after=after_miss,
        reraise=True,
    )
    try:
        return retrying(attempt)
    except NotYet as last_seen:
        raise WaitTimeout(what, deadline.elapsed, last_seen) from None


def _pause(state: tenacity.RetryCallState) -> float:
    """On a busy machine, looking takes the CPU from what is awaited. A short wait stays prompt."""
    if state.outcome and isinstance(seen := state.outcome.exception(), _Holding):
        return seen.pause
    a_tenth_so_far = (state.seconds_since_start or 0) / 10
    longest = _USUAL_PAUSE_SECONDS * slowdown(most=_PAUSE_TIMES)
    return min(max(_USUAL_PAUSE_SECONDS, a_tenth_so_far), longest)


def _steady(look: Callable[[], T], seconds: float) -> Callable[[], T]:
    streak: list[tuple[T, WorkClock]] = []

    def steady_look() -> T:
        try:
            value = look()
        except NotYet:
            streak.clear()
            raise
        if not streak or streak[0][0] != value:
            streak[:] = [(value, WorkClock())]
            raise _Holding(seconds)
        if (clock := streak[0][1]).read() < seconds:
            raise _Holding(seconds, clock.stretch)
        return value

    return steady_look
