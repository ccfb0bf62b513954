"""The Helm commands that need no cluster."""

from pathlib import Path

from ruamel.yaml import YAML

from harness.core.errors import InfrastructureError
from harness.core.process import Argv, run
from harness.embedded.programs import program
from harness.spec import without_v
from harness.stack.isolation import ignored_variables, private_homes

_SECONDS = 120


def pull(source: Argv, folder: Path) -> Path:
    _helm(["pull", *source, f"--destination={folder}"], folder)
    return next(folder.glob("*.tgz"))


def check_chart(chart: Path, version: str, folder: Path) -> None:
    """Done before the install, where an unreadable chart would pass for a rejected release."""
    if not chart.exists():
        raise InfrastructureError(f"there is no chart for {version} at {chart}")
    metadata = YAML(typ="base", pure=True).load(_helm(["show", "chart", chart], folder))
    if (found := without_v(metadata["version"])) != version:
        raise InfrastructureError(f"{version} was asked for, but {chart} holds version {found}")


def _helm(arguments: Argv, folder: Path) -> str:
    homes = private_homes(folder)
    unset = [word for name in ignored_variables() if name not in homes for word in ("-u", name)]
    return run(["env", *unset, program("helm"), *arguments], env=homes, timeout=_SECONDS).stdout
