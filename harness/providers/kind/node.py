"""A node that is a container."""

from dataclasses import dataclass
from pathlib import Path

from harness.core.cluster import Node
from harness.core.errors import InfrastructureError
from harness.core.process import Argv, Completed
from harness.embedded.engine import Engine

_NEARLY_FULL_KIB = 100 * 1024


@dataclass(frozen=True, kw_only=True)
class ContainerNode(Node):
    engine: Engine

    def run(
        self, argv: Argv, *, timeout: float = 60, stdin: Path | None = None, check: bool = True
    ) -> Completed:
        interactive = ["--interactive"] if stdin else []
        command = ["exec", *interactive, self.name, *argv]
        return self.engine.cli(command, timeout=timeout, stdin=stdin, check=check)

    def check_alive(self) -> None:
        with self.engine.api(timeout=20) as client:
            if not client.api.containers(filters={"name": f"^{self.name}$"}):
                raise InfrastructureError(f"the node {self.name} has stopped")
        free = self.run(["df", "--output=avail", "-k", "/var"], timeout=20).stdout.split()[-1]
        if int(free) < _NEARLY_FULL_KIB:
            raise InfrastructureError(f"the disk of the node {self.name} is full")
