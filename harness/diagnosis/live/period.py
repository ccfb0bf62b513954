"""The time that evidence must come from."""

import math
import time
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Period:
    since: float | None = None
    """As `time.time()` gives it. None is all time."""

    @property
    def seconds(self) -> int | None:
        """Nodes are told this length, so that their clocks need not agree with ours."""
        return None if self.since is None else max(1, math.ceil(time.time() - self.since))

    def has(self, stamp: str | None) -> bool:
        if self.since is None or not stamp:
            return True
        return datetime.fromisoformat(stamp).timestamp() >= math.floor(self.since)
