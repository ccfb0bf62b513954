"""The one way to wait: look until it holds, the deadline passes, or there is no hope."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import tenacity

from harness.core.errors import InfrastructureError

T = TypeVar("T")

_QUIET_SECONDS = 30

log = logging.getLogger(__name__)


class NotYet(Exception):
    """Raised by a look to say what it saw instead."""


class WaitTimeout(InfrastructureError):
    def __init__(self, what: str, seconds: float, last_seen: NotYet) -> None:
        self.last_seen = last_seen
        super().__init__(f"gave up after {seconds:.0f} s waiting for {what}; last saw: {last_seen}")


@dataclass(frozen=True)
class Deadline:
    """A time limit that the steps of one phase share."""

    seconds: float
    started: float = field(default_factory=lambda: time.monotonic())  # noqa: PLW0108

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def remaining(self) -> float:
        return max(0.0, self.seconds - self.elapsed)


def wait_for(
    what: str,
    look: Callable[[], T],
    deadline: Deadline,
    *,
    give_up: Callable[[NotYet], None] = lambda seen: None,
    steady_for: float = 0,
    interval: float = 0.4,
) -> T:
    """Return what `look` returns once it stops raising NotYet.

    With `steady_for`, it must return the same value for that many seconds on end.
    `give_up` is shown each miss, and ends the wait by raising.
    """
    attempt = _steady(look, steady_for) if steady_for else look
    logged = ""
    quiet = Deadline(_QUIET_SECONDS)

    def after_miss(state: tenacity.RetryCallState) -> None:
        nonlocal logged, quiet
        seen = state.outcome.exception() if state.outcome else None
        assert isinstance(seen, NotYet)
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
        wait=lambda state: min(interval, deadline.remaining),
        after=after_miss,
        reraise=True,
    )
    try:
        return retrying(attempt)
    except NotYet as last_seen:
        raise WaitTimeout(what, deadline.elapsed, last_seen) from None


def _steady(look: Callable[[], T], seconds: float) -> Callable[[], T]:
    streak: list[tuple[T, float]] = []

    def steady_look() -> T:
        try:
            value = look()
        except NotYet:
            streak.clear()
            raise
        if not streak or streak[0][0] != value:
            streak[:] = [(value, time.monotonic())]
        if time.monotonic() - streak[0][1] < seconds:
            raise NotYet(f"it holds, but has not yet stayed unchanged for {seconds:g} s")
        return value

    return steady_look
