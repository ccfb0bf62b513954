"""What identifies a probe, and the results of one that has nothing to report."""

from typing import NamedTuple, Self

from harness.core.results import Pod
from harness.core.vocabulary import Ask


class Target(NamedTuple):
    ask: Ask
    runtime_class: str
    node: str

    @classmethod
    def of(cls, pod: Pod) -> Self:
        return cls(pod.ask, pod.runtime_class, pod.node)

    def __str__(self) -> str:
        return f"the {self.ask}/{self.runtime_class} probe on {self.node}"

    def not_started(self, error: str) -> Pod:
        """The runtime tried, and failed."""
        return Pod(**self._asdict(), started=False, error=error)

    def never_ran(self, error: str) -> Pod:
        """Something other than the GPU stack was in the way."""
        return Pod(**self._asdict(), started=False, attempted=False, error=error)
