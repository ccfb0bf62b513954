"""Runs the canaries in the background while the stack changes."""

import contextlib
import logging
import math
import threading
from collections.abc import Iterator, Sequence

from harness.core.errors import InfrastructureError
from harness.core.waits import Deadline, NotYet, wait_for
from harness.probes.canary import BATCH, Canary
from harness.probes.manifests import BATCH_LABEL
from harness.probes.workspace import Workspace

log = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 1
_SEE_THE_RECOVERY_SECONDS = 15
# Longer than the last look's requests can take.
_JOIN_SECONDS = 60


@contextlib.contextmanager
def measuring(workspace: Workspace, canaries: Sequence[Canary]) -> Iterator[None]:
    """The block's own deadlines bound the measurement."""
    last_call: Deadline | None = None

    def look() -> None:
        for canary in canaries:
            try:
                canary.advance()
            except (NotYet, InfrastructureError) as error:
                log.debug("no canary on %s: %s", canary.target.node, error)
        unsure = [c.target.node for c in canaries if c.is_blocked or c.blocked_seconds is None]
        if last_call is None or (unsure and last_call.remaining):
            raise NotYet(f"no new GPU pod works on {', '.join(unsure)}" if unsure else "they start")

    def watch() -> None:
        what = "the step to end, and trying new GPU pods"
        wait_for(what, look, Deadline(math.inf), interval=_LOOK_EVERY_SECONDS)

    if not canaries:
        yield
        return
    thread = threading.Thread(target=watch, name="canaries", daemon=True)
    try:
        thread.start()
        yield
        last_call = Deadline(_SEE_THE_RECOVERY_SECONDS)
        thread.join(_JOIN_SECONDS)
    finally:
        last_call = Deadline(0)
        thread.join(_JOIN_SECONDS)
        workspace.delete_pods(BATCH_LABEL, BATCH)
