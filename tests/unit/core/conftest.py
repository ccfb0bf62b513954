import subprocess
import sys
import textwrap
import time

import pytest


class Clock:
    def __init__(self):
        self.now = 0.0

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    """Time passes only by sleeping, and sleeping takes none."""
    clock = Clock()
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(time, "sleep", clock.sleep)
    return clock


@pytest.fixture
def python():
    """Runs code in another process, which may send itself signals or mount things."""

    def run(code, *arguments, through=()):
        argv = [*through, sys.executable, "-u", "-c", textwrap.dedent(code), *arguments]
        return subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60, check=False
        )

    return run
