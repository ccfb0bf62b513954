"""Times what needs no cluster: `--help`, `plan`, and the plugin in an unrelated pytest run.

Usage: .venv/bin/python benchmarks/overheads.py [REPEATS]

Each figure is the least of the repeats. On a busy machine, go by the CPU time.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HARNESS = [sys.executable, "-m", "harness"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "--disable-plugin-autoload"]
SIZES = (2_500, 5_000, 10_000)


class Cost(NamedTuple):
    wall: float
    cpu: float


def least(repeats: int, folder: Path, *commands: list[str]) -> list[Cost]:
    """The commands take turns, so that a busy spell slows them alike."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def once(argv: list[str]) -> Cost:
        began, used = time.perf_counter(), _children_cpu()
        subprocess.run(
            argv, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True, timeout=300
        )
        return Cost(time.perf_counter() - began, _children_cpu() - used)

    rounds = [[once(argv) for argv in commands] for _ in range(repeats)]
    return [Cost(*map(min, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def plan_of(cells: int, folder: Path) -> list[str]:
    """Installs and upgrades over the four settings, 100 cells for each version of the toolkit."""
    matrix = {
        "operator": ["25.3.2", "25.3.4", "25.10.0", ["25.3.2", "25.10.0"], ["25.3.4", "25.10.0"]],
        "cdi": ["on", "off"],
        "accept_envvar_unprivileged": ["default", "false"],
        "device_list_strategy": [
            "default",
            "envvar",
            "volume-mounts",
            "cdi-cri",
            "cdi-annotations",
        ],
        "toolkit": [f"1.17.{patch}" for patch in range(cells // 100)],
    }
    (folder / f"{cells}.yaml").write_text(json.dumps({"matrix": matrix}))
    return [*HARNESS, "plan", f"{cells}.yaml", "--cluster=kind-emulated", "--format=json"]


def show(label: str, cost: Cost, target: str = "") -> None:
    print(f"{label:<32}{cost.wall:8.3f} s wall{cost.cpu:8.3f} s CPU   {target}", flush=True)


def main(repeats: int) -> None:
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, least of {repeats}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        show("--help", *least(repeats, folder, [*HARNESS, "--help"]), "under 0.3 s")

        (folder / "test_unrelated.py").write_text("def test_unrelated(): pass\n")
        bare, loaded = least(repeats, folder, PYTEST, [*PYTEST, "-pgpu-harness"])
        show("pytest alone", bare)
        added = Cost(loaded.wall - bare.wall, loaded.cpu - bare.cpu)
        show("the plugin's cost to it", added, "under 0.05 s")

        plans = [plan_of(cells, folder) for cells in SIZES]
        plans.append([*plans[-1], "--shard=1/8"])
        labels = [*(f"plan of {cells:,} cells" for cells in SIZES), "the same, one shard of 8"]
        for label, cost in zip(labels, least(repeats, folder, *plans), strict=True):
            show(label, cost, "under 3 s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
