"""Tells a trouble that lasts from one that passes."""

from harness.core.results import Pod
from harness.core.waits import Deadline
from harness.probes.obstacles import Means, Obstacle
from harness.probes.target import Target

_LASTING_SECONDS = 15


class Troubles:
    def __init__(self) -> None:
        self._since: dict[Means | str, Deadline] = {}

    def lasts(self, trouble: Means | str) -> bool:
        """Timed from its first sighting, even if that was in an earlier pod."""
        return not self._since.setdefault(trouble, Deadline(_LASTING_SECONDS)).remaining

    def result_of(self, obstacle: Obstacle, target: Target) -> Pod | None:
        """None while the pod may yet run."""
        if obstacle.means is Means.OUTAGE:
            self._since.clear()
        elif obstacle.means is not Means.WAIT and (obstacle.at_once or self.lasts(obstacle.means)):
            if obstacle.means is Means.NOT_STARTED:
                return target.not_started(obstacle.text)
            return target.gave_up(obstacle.text)
        return None
