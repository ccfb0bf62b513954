"""What every fault has."""

from abc import ABC, abstractmethod
from typing import ClassVar

from harness.faults.bench import Bench
from harness.spec import Axes


class Fault(ABC):
    """One instance serves one cluster, on which the stack works when `set_up` is called."""

    name: ClassVar[str]
    cause: ClassVar[str]
    """What diagnosis must name first."""
    remedy: ClassVar[str]
    """What `fix` does, in words."""
    caveats: ClassVar[tuple[str, ...]] = ()
    """What stands in for what, and what upstream left open. They go into the result's notes."""
    mends_classes: ClassVar[tuple[str, ...]] = ()
    """Runtime classes that are judged after the fix, beside the cell's own."""
    needs_stand_in: ClassVar[bool] = True
    """It alters a node, or relies on the stand-in's parts."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench

    @staticmethod
    def lacks(axes: Axes) -> str | None:
        """What it needs of a cell and does not find in this one."""
        return None

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def symptom(self) -> str:
        """What a user sees, quoted from the cluster. Raises NotYet until it shows."""

    @abstractmethod
    def fix(self) -> None: ...

    def undo(self) -> None:  # noqa: B027
        """Take away what the fix left, if that would disturb the next fault."""
