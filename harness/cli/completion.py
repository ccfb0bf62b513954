"""What the shell offers for an argument. With no offer, it completes a path."""

from pathlib import Path

from harness.core.paths import shipped


def scenario_names(incomplete: str) -> list[str]:
    return _names("scenarios", incomplete)


def cluster_names(incomplete: str) -> list[str]:
    return _names("clusters", incomplete)


def _names(folder: str, incomplete: str) -> list[str]:
    # An offer hides the shell's own paths, so the files here are offered too.
    names = [file.stem for file in shipped(folder).glob("*.yaml")]
    names += [file.name for file in Path().glob("*.y*ml")]
    return sorted(name for name in names if name.startswith(incomplete))
