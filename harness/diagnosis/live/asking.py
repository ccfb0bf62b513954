"""Asks many things at once, and takes what has answered by the deadline."""

from collections.abc import Callable, Mapping
from concurrent import futures
from typing import TypeVar

from harness.core.errors import HarnessError, Problem
from harness.core.secrets import redact
from harness.core.waits import Deadline, NotYet

T = TypeVar("T")

_AT_ONCE = 8


def ask_all(
    questions: Mapping[str, Callable[[], T]], deadline: Deadline, skipped: list[Problem]
) -> dict[str, T]:
    """Each is asked once: the evidence of a sick cluster is worth having in part."""
    pool = futures.ThreadPoolExecutor(_AT_ONCE)
    try:
        asked = {name: pool.submit(ask) for name, ask in questions.items() if deadline.remaining}
        done = futures.wait(asked.values(), deadline.remaining).done
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # each question has its own time limit
    answers = {}
    for name in questions:
        if asked.get(name) not in done:
            skipped.append(Problem(name, None, f"no answer within {deadline.seconds:.0f} s"))
            continue
        try:
            answers[name] = asked[name].result()
        except (NotYet, HarnessError, OSError, ValueError) as error:
            skipped.append(Problem(name, None, redact(str(error))))
    return answers
