"""What this machine has to spare, and how busy it is. `root` holds /proc and /sys."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

_SAMPLE_SECONDS = 0.5


def slowdown(most: float = 10) -> float:
    """How many times longer than usual work takes now: the tasks that queue for each CPU."""
    return min(max(os.getloadavg()[0] / (os.cpu_count() or 1), 1), most)


class WorkClock:
    """Counts the seconds in which an idle machine would have got as much done as this one has.

    The load average stays high for a minute after a burst, but nothing queues for a CPU that idles.
    """

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self._seconds = 0.0
        self.stretch = 1.0
        """How long each of those seconds took, between the last two readings."""
        self._read_at, self._ticks = time.monotonic(), _idle_and_all_ticks(root)

    def read(self) -> float:
        now, ticks = time.monotonic(), _idle_and_all_ticks(self._root)
        idle = (ticks[0] - self._ticks[0]) / max(ticks[1] - self._ticks[1], 1)
        self.stretch = 1 / (1 - (1 - idle) * (1 - 1 / slowdown()))
        self._seconds += (now - self._read_at) / self.stretch
        self._read_at, self._ticks = now, ticks
        return self._seconds


def describe_load(root: Path = Path("/")) -> str:
    text = f"this machine's load is {os.getloadavg()[0]:.1f} on {usable_cores(root):g} core(s)"
    with contextlib.suppress(OSError):
        if found := re.search(r"some .*avg60=([0-9.]+)", (root / "proc/pressure/cpu").read_text()):
            text += f", and work waited for a CPU {float(found[1]):.0f}% of the last minute"
    return text


def usable_cores(root: Path) -> float:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [float(allowed or 1)]
    for group in _cgroups(root, "cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                quota, period = map(int, " ".join((group / f).read_text() for f in files).split())
                limits += [quota / period] * (quota > 0)
    return min(limits)


def free_cores(root: Path) -> float:
    """Those of the usable ones that other work leaves idle just now."""
    try:
        before = _ticks(root)
        time.sleep(_SAMPLE_SECONDS)
        idle = sum(
            (idle - before[cpu][0]) / max(total - before[cpu][1], 1)
            for cpu, (idle, total) in _ticks(root).items()
        )
    except OSError:  # not Linux
        idle = max((os.cpu_count() or 1) - os.getloadavg()[0], 0)
    return min(idle, usable_cores(root))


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


def _idle_and_all_ticks(root: Path) -> tuple[int, int]:
    """Of the whole machine. A wait for the disk is not idleness, since it slows work too."""
    try:
        counts = list(map(int, (root / "proc/stat").read_text().split()[1:9]))
    except OSError:  # not Linux
        return 0, 0
    return counts[3], sum(counts)


def _ticks(root: Path) -> dict[int, tuple[int, int]]:
    """Idle and in all, for each CPU that this process may use."""
    rows = re.findall(r"^cpu([0-9]+) (.*)", (root / "proc/stat").read_text(), re.MULTILINE)
    counts = {int(cpu): list(map(int, row.split())) for cpu, row in rows}
    allowed = os.sched_getaffinity(0) & counts.keys()
    # The fourth and fifth are idle and iowait. Those after the eighth count guests again.
    return {cpu: (sum(counts[cpu][3:5]), sum(counts[cpu][:8])) for cpu in allowed or counts}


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
