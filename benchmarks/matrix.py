"""Times the matrix, and checks that every way of running it observes what was recorded.

Usage: scripts/in-venv run python benchmarks/matrix.py speed|scale|steadiness OUT [OPTIONS]
A run that is already in OUT is not repeated, so an interrupted benchmark goes on where it was.
"""

import argparse
import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from harness.core.results import CellResult, RunResult
from tests.recording import OBSERVED_KEYS, differences

SCENARIO = Path(__file__).resolve().with_name("matrix.yaml")
CHECKOUT = SCENARIO.parent.parent
RECORDING = CHECKOUT / "tests/data/operator-matrix.yaml"
LIMIT_SECONDS = 3 * 3600
SAMPLE_SECONDS = 0.5
SEEN = {"ask", "runtime_class", "started", *OBSERVED_KEYS}


@dataclass(frozen=True)
class Timed:
    name: str
    seconds: float
    busy_seconds: float
    peak_mib: float
    cells: list[CellResult]

    def __str__(self) -> str:
        phases = sum((Counter(cell.seconds) for cell in self.cells), Counter[str]())
        return (
            f"{self.name}: {self.seconds:.0f} s, {self.busy_seconds:.0f} s of CPU, "
            f"{self.peak_mib:.0f} MiB\n"
            f"  verdicts: {dict(Counter(str(cell.verdict) for cell in self.cells))}\n"
            f"  clusters: {dict(Counter(cell.cluster_use for cell in self.cells))}\n"
            f"  phases:   { ({phase: round(seconds) for phase, seconds in phases.items()}) }"
        )


@dataclass(frozen=True)
class Harness:
    """One commit's, on one cluster file."""

    command: Sequence[str]
    cluster: str
    out: Path

    def timed(self, name: str, *arguments: str | Path) -> Timed:
        folder = self.out / name
        figures = folder.with_suffix(".json")
        if not figures.exists():
            flags = [f"--out={folder}", f"--cluster={self.cluster}", *map(str, arguments)]
            measured = measure([*self.command, "run", *flags], folder.with_suffix(".log"))
            figures.write_text(json.dumps(measured))
        results = RunResult.model_validate_json((folder / "results.json").read_bytes())
        if results.errors:
            sys.exit(f"{name} had errors, so its figures do not hold: {'; '.join(results.errors)}")
        seconds, busy, peak_mib = json.loads(figures.read_text())
        run = Timed(name, seconds, busy, peak_mib, results.cells)
        print(run, flush=True)
        return run

    def warm_up(self, name: str) -> None:
        scenario = self.out / "one-cell.yaml"
        scenario.write_text("matrix: {operator: [[25.3.2, 25.10.0]]}\n")
        self.timed(name, scenario)


def busy_seconds() -> float:
    """Of the whole machine, since the nodes' processes are not this one's children."""
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def available_mib() -> float:
    words = Path("/proc/meminfo").read_text().split()
    return int(words[words.index("MemAvailable:") + 1]) / 1024


def measure(command: Sequence[str], log: Path) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and the most memory that the machine lacked meanwhile."""
    started, busy, available = time.monotonic(), busy_seconds(), [available_mib()]
    limited = ["timeout", str(LIMIT_SECONDS), *command]
    with log.open("w") as file, subprocess.Popen(limited, stdout=file, stderr=file) as child:
        while child.poll() is None:
            available.append(available_mib())
            time.sleep(SAMPLE_SECONDS)
    if child.returncode not in (0, 1):
        sys.exit(f"a run ended with status {child.returncode}; see {log}")
    return time.monotonic() - started, busy_seconds() - busy, available[0] - min(available)


def at_commit(commit: str, like: Harness) -> Harness:
    """With a cache of its own, and so its own private engine."""
    clone, cache = like.out / commit, like.out / f"{commit}-cache"
    if not clone.exists():
        subprocess.run(["git", "clone", "-q", "-n", CHECKOUT, clone], check=True, timeout=120)
        subprocess.run(["git", "-C", clone, "checkout", "-q", commit], check=True, timeout=120)
    program = [str(clone / "scripts/in-venv"), "run", "gpu-harness"]
    return Harness(["env", f"GPU_HARNESS_CACHE_DIR={cache}", *program], like.cluster, like.out)


@contextlib.contextmanager
def under_load() -> Iterator[None]:
    """One process for each core, that never waits."""
    with contextlib.ExitStack() as cleanup:
        for _ in range(os.cpu_count() or 1):
            spin = ["timeout", str(LIMIT_SECONDS), sys.executable, "-c", "while True: pass"]
            cleanup.callback(cleanup.enter_context(subprocess.Popen(spin)).terminate)
        yield


def speed(ours: Harness, flags: argparse.Namespace) -> list[Timed]:
    """The sides take turns, so that a change in the machine's pace meets each of them."""
    sides = {"fresh": (ours, ["--fresh", "-n0"]), "default": (ours, [])}
    if flags.against:
        sides["earlier"] = at_commit(flags.against, ours), []
        sides["earlier"][0].warm_up("warm-up-earlier")
    runs: dict[str, list[Timed]] = {side: [] for side in sides}
    for number in range(1, flags.rounds + 1):
        for side, (harness, arguments) in sides.items():
            runs[side].append(harness.timed(f"{side}-{number}", SCENARIO, *arguments))
    seconds = {side: statistics.median(run.seconds for run in runs[side]) for side in sides}
    busy = {side: statistics.median(run.busy_seconds for run in runs[side]) for side in sides}
    for side in sides:
        print(f"median of {side}: {seconds[side]:.0f} s, {busy[side]:.0f} s of CPU")
    print(f"the default run is {seconds['fresh'] / seconds['default']:.2f} times as fast as fresh")
    if flags.against:
        print(f"it takes {busy['default'] / busy['earlier']:.2f} of the CPU of {flags.against}")
    return [run for side in sides for run in runs[side]]


def scale(ours: Harness, flags: argparse.Namespace) -> list[Timed]:
    """Copies of the scenario, under other names so that no two of them share a hop."""
    scenario = yaml.safe_load(SCENARIO.read_text())
    copies = [ours.out / f"copy-{number}.yaml" for number in range(flags.copies)]
    for copy in copies:
        copy.write_text(json.dumps(scenario | {"name": copy.stem}))
    few, many = ours.timed("alone", SCENARIO), ours.timed(f"copies-{flags.copies}", *copies)
    pace = (many.seconds / len(many.cells)) / (few.seconds / len(few.cells))
    memory = many.peak_mib / few.peak_mib
    print(f"{len(many.cells)} cells: {pace:.2f} times the time a cell, {memory:.2f} the memory")
    return [few, many]


def steadiness(ours: Harness, flags: argparse.Namespace) -> list[Timed]:
    """The runs of `scale`, and half as many cells again, shuffled and with the cores contested."""
    # As if the load came later. Left to choose, a run on a busy machine takes one worker.
    crowded = [str(SCENARIO), f"-n{(os.cpu_count() or 1) + 1}"]
    seeds = range(1, math.ceil((flags.copies + 1) / 2) + 1)
    with under_load():
        loaded = [ours.timed(f"loaded-{seed}", *crowded, f"--shuffle={seed}") for seed in seeds]
    return [*scale(ours, flags), *loaded]


def observed(cell: CellResult) -> object:
    hops = [*(hop.pods for hop in cell.hops), cell.pods]
    return (
        cell.verdict,
        cell.cause,
        [[pod.model_dump(include=SEEN) for pod in pods] for pods in hops],
    )


def agree(first: Timed, *others: Timed) -> bool:
    expected = {json.dumps(cell.axes): observed(cell) for cell in first.cells}
    differing = [
        f"{run.name} {cell.id}"
        for run in others
        for cell in run.cells
        if observed(cell) != expected[json.dumps(cell.axes)]
    ]
    verdicts = [cell.verdict for run in (first, *others) for cell in run.cells]
    print(f"flaky: {verdicts.count('flaky')} of {len(verdicts)} cell runs")
    print(f"differing from {first.name}: {', '.join(differing) or 'none'}")
    return not differing


def is_as_recorded(cell: CellResult, recording: Sequence[dict[str, Any]]) -> bool:
    [recorded] = (each for each in recording if each["axes"] == cell.axes)
    return not differences(cell.model_dump(mode="json"), recorded)


def are_right(runs: Sequence[Timed]) -> bool:
    recording = yaml.safe_load(RECORDING.read_bytes())["cells"]
    wrong = [f"{r.name} {c.id}" for r in runs for c in r.cells if not is_as_recorded(c, recording)]
    print(f"differing from the recording: {', '.join(wrong) or 'none'}")
    return not wrong


def claim(out: Path, cluster: str) -> None:
    """Runs of another commit or cluster must not pass for this one's."""
    head = subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "HEAD"], timeout=120)
    ours, file = f"{cluster} at {head.decode().strip()}", out / "measured.txt"
    out.mkdir(parents=True, exist_ok=True)
    if file.exists() and file.read_text() != ours:
        sys.exit(f"{out} has runs of {file.read_text()}; choose another folder")
    file.write_text(ours)


def main() -> int:
    parts = {part.__name__: part for part in (speed, scale, steadiness)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cluster", default="embedded")
    parser.add_argument("--against", metavar="COMMIT", help="speed: also time its default run")
    parser.add_argument("--rounds", type=int, default=3, help="speed: runs of each side")
    parser.add_argument("--copies", type=int, default=10, help="scale, steadiness: of the matrix")
    flags = parser.parse_args()
    claim(flags.out, flags.cluster)
    ours = Harness([sys.executable, "-m", "harness"], flags.cluster, flags.out.resolve())
    ours.warm_up("warm-up")
    runs = parts[flags.part](ours, flags)
    return not all([agree(*runs), are_right(runs)])


if __name__ == "__main__":
    sys.exit(main())
