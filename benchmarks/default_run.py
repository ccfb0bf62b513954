"""Times `scripts/run` on a fresh clone of HEAD: once with empty caches, then warm.

Usage: python3 benchmarks/default_run.py [WARM_RUNS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
LIMIT_SECONDS = 1800


def timed_run(label: str, folder: Path) -> None:
    caches = {name: str(folder / name) for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME")}
    moved = ("GPU_HARNESS_CACHE_DIR", "GPU_HARNESS_STATE_DIR", "PIP_CACHE_DIR", "UV_CACHE_DIR")
    env = {name: value for name, value in os.environ.items() if name not in moved} | caches
    started = time.monotonic()
    done = subprocess.run(
        ["timeout", str(LIMIT_SECONDS), "scripts/run", "--format=json"],
        cwd=folder / "clone",
        env=env,
        stdout=subprocess.PIPE,
        check=True,
    )
    results = json.loads(done.stdout)
    phases = results["cells"][0]["seconds"]
    print(f"{label}: {time.monotonic() - started:.0f} s; {phases}; {results['environment']}")


def main(warm_runs: int) -> None:
    with tempfile.TemporaryDirectory(prefix="gpu-harness benchmark ") as name:
        folder = Path(name)
        subprocess.run(["git", "clone", "-q", CHECKOUT, folder / "clone"], check=True, timeout=120)
        print(f"{os.cpu_count()} cores", flush=True)
        for label in ["cold", *["warm"] * warm_runs]:
            timed_run(label, folder)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
