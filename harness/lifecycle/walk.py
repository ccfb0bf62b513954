"""Takes one cell along its path, and keeps what was seen on the way."""

import contextlib
import logging
import time
from collections.abc import Iterator, Sequence

from harness import releases
from harness.core.cluster import Cluster
from harness.core.results import Hop, Survival
from harness.core.waits import Deadline
from harness.probes import Prober
from harness.stack import Request, Stack

_HEALTH_SECONDS = 30

log = logging.getLogger(__name__)


@contextlib.contextmanager
def timed(seconds: dict[str, float], phase: str) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        seconds[phase] = round(seconds.get(phase, 0) + time.monotonic() - started, 1)


class Walk:
    def __init__(
        self,
        cluster: Cluster,
        stack: Stack,
        prober: Prober,
        runtime_classes: Sequence[str],
        seconds: dict[str, float],
    ) -> None:
        self._cluster, self._stack, self._prober = cluster, stack, prober
        self._runtime_classes, self._seconds = runtime_classes, seconds
        self.hops: list[Hop] = []
        self.settings: list[releases.Settings] = []
        self.survival: list[Survival] = []

    @property
    def notes(self) -> Sequence[str]:
        return self._stack.notes

    def follow(self, requests: Sequence[Request]) -> None:
        """A hop that breaks the contract does not stop the later ones."""
        for position, request in enumerate(requests):
            with timed(self._seconds, "upgrade" if position else "install"):
                self._stack.apply(request)
            self._probe(request.step.operator)

    def _probe(self, version: str) -> None:
        state = self._stack.state
        assert state is not None
        with timed(self._seconds, "probe"):
            log.info("probing pods on %s", version)
            pods = self._prober.run_all(self._runtime_classes)
        self._require_health()
        self.hops.append(Hop(version=version, stack=state, pods=pods))
        self.settings.append(releases.settings_from(self._stack.values))

    def _require_health(self) -> None:
        """Pods also fail when a disk fills up, and that says nothing about the stack."""
        self._cluster.check_alive()
        self._cluster.wait_for(
            "Ready nodes", self._cluster.check_healthy, Deadline(_HEALTH_SECONDS)
        )
