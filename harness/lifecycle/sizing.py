"""How many workers `-n auto` means."""

import contextlib
import os
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError
from harness.providers import Provider

WORKERS_PER_CORE = 2  # a cell waits for about half of its time
BYTES_PER_CLUSTER = 1.5e9
BYTES_PER_FURTHER_NODE = 1e9


class Size(NamedTuple):
    workers: int
    reason: str


def auto_size(provider: Provider, chains: int, root: Path = Path("/")) -> Size:
    """The tightest of the limits. `root` holds /proc and /sys."""
    if provider.cost:
        return Size(1, "each cluster costs money, so more need -n")
    cores, memory = usable_cores(root), available_memory(root)
    limits = [Size(chains, f"there are {chains} independent cells or chains of cells")]
    if (most := provider.most_clusters) is not None:
        limits.append(Size(most, f"the hosts and GPUs have room for {most}"))
    limits.append(Size(int(cores * WORKERS_PER_CORE), f"this process may use {cores:g} core(s)"))
    if memory is not None:
        each = BYTES_PER_CLUSTER + provider.spec.workers * BYTES_PER_FURTHER_NODE
        reason = f"{memory / 1e9:.1f} GB are available, and a cluster takes {each / 1e9:.1f}"
        limits.append(Size(int(memory // each), reason))
    workers, reason = min(limits, key=lambda limit: limit.workers)
    return _that_passes_checks(provider, Size(max(workers, 1), reason))


def usable_cores(root: Path) -> float:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [float(allowed or 1)]
    for group in _cgroups(root, "cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                quota, period = map(int, " ".join((group / f).read_text() for f in files).split())
                limits += [quota / period] * (quota > 0)
    return min(limits)


def available_memory(root: Path) -> int | None:
    limits = []
    with contextlib.suppress(OSError, KeyError):
        limits.append(_fields(root / "proc/meminfo")["MemAvailable:"] * 1024)
    for group in _cgroups(root, "memory"):
        for most, used, reclaimable in (
            ("memory.max", "memory.current", ("active_file", "inactive_file")),
            ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_cache",)),
        ):
            with contextlib.suppress(OSError, ValueError):
                room = int((group / most).read_text()) - int((group / used).read_text())
                stat = _fields(group / "memory.stat")
                limits.append(room + sum(stat.get(name, 0) for name in reclaimable))
    return min(limits, default=None)


def _that_passes_checks(provider: Provider, size: Size) -> Size:
    """Disk space and inotify limits, say, must not fail a run that fewer workers would pass."""

    def failures(clusters: int) -> list[str]:
        try:
            return [check.name for check in provider.checks(clusters) if not check.ok]
        except (HarnessError, OSError):
            return ["machine"]  # the run makes the checks again, and says what is wrong

    if size.workers == 1 or not (failed := failures(size.workers)):
        return size
    fits = bisect_left(range(1, size.workers), True, key=lambda n: bool(failures(n)))
    return Size(max(fits, 1), f"the {failed[0]} check fails for {size.workers}")


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's group and all above it, in either version: each one's limit applies."""
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                for each in (group, *group.parents):
                    yield root / "sys/fs/cgroup" / controllers / each


def _fields(file: Path) -> dict[str, int]:
    rows = map(str.split, file.read_text().splitlines())
    return {row[0]: int(row[1]) for row in rows}
