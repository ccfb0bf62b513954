"""Times `diagnose` and `check` as whole processes, on a report and on generated logs.

Usage: .venv/bin/python benchmarks/diagnose.py [RUNS]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MB = 1_000_000
FAULT = "nvidia-container-cli: initialization error: nvml error: driver/library version mismatch\n"
VALUES = "devicePlugin:\n  env:\n    - {name: DEVICE_LIST_STRATEGY, value: volume-mounts}\n"
# What a healthy GPU node prints, with the words that many rules look for.
LINES = (
    'time="10:{m}:{s}Z" level=info msg="StartContainer for \\"{hex}\\" returns successfully"',
    "I0105 10:{m}:{s}.{n} 1 server.go:{m}] Registered device plugin for 'nvidia.com/gpu'",
    '{{"level":"info","ts":{n},"logger":"controllers.ClusterPolicy","msg":"DaemonSet is ready",'
    '"name":"nvidia-driver-daemonset"}}',
    'E0105 10:{m}:{s}.{n} {n} pod_workers.go:{m}] "Error syncing pod, skipping" err="failed to '
    'get sandbox: connection refused" pod="shop/web-{hex}"',
    "[{n}.{m}] nvidia: module verification failed: signature and/or required key missing",
    "Jan 05 10:{m}:{s} node-{m} systemd[1]: Started libcontainer container {hex}.",
    "gpu-operator   nvidia-dcgm-exporter-{s}   1/1   Running   0   {m}m",
    "| NVIDIA-SMI 580.95.05   Driver Version: 580.95.05   CUDA Version: 13.0 |",
    "/usr/src/nvidia/kernel/nvidia/nv.c:{m}:{s}: warning: no previous prototype for function",
    'level=warning msg="Could not locate libnvidia-vulkan.so: pattern not found" uuid=GPU-{hex}',
    "Normal  Pulled  {m}m  kubelet  Container image nvcr.io/nvidia/k8s-device-plugin is present",
    '10.0.{m}.{s} - - "GET /api/v1/nodes/worker-{m}?watch=true HTTP/1.1" 200 {n}',
)


def write_log(path: Path, size: int, separator: str = "\n") -> None:
    chance = random.Random(0)
    with path.open("w") as file:
        while size > 0:
            m, s, n = chance.randrange(60), chance.randrange(60), chance.randrange(10**6)
            line = chance.choice(LINES).format(m=m, s=s, n=n, hex=chance.randbytes(16).hex())
            size -= file.write(line + separator)
        file.write(FAULT)


def measure(label: str, runs: int, cause: str, *arguments: object) -> float:
    samples = []
    for _ in range(runs):
        started = time.monotonic()
        command = [sys.executable, "-m", "harness", *map(str, arguments), "--format=json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            answer = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        assert answer["findings"][0]["cause"] == cause, answer
        cpu = usage.ru_utime + usage.ru_stime
        samples.append((cpu, time.monotonic() - started, usage.ru_maxrss / 1024))
    cpu, wall, memory = map(statistics.median, zip(*samples, strict=True))
    print(f"{label:<28}{cpu:6.2f} s CPU {wall:7.2f} s wall {memory:5.0f} MiB", flush=True)
    return cpu


def main(runs: int) -> None:
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, median of {runs}")
    with tempfile.TemporaryDirectory() as name:
        log, values = Path(name, "log"), Path(name, "values.yaml")
        # As after `pip install`, which compiles each module once.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= {"PYTHONPYCACHEPREFIX": f"{name}/pyc", "GPU_HARNESS_CACHE_DIR": name}
        values.write_text(VALUES)
        write_log(log, 4000)
        check = ("accept-volume-mounts-conflict", "check", values, "--to=25.10.0")
        diagnose = ("driver-library-version-mismatch", "diagnose", log)
        measure("check, compiling modules", 1, *check)
        measure("check", runs, *check)
        measure("diagnose, compiling modules", 1, *diagnose)
        measure("diagnose 4 kB", runs, *diagnose)
        seconds = []
        for size in (10, 100):
            write_log(log, size * MB)
            seconds.append(measure(f"diagnose {size} MB", runs, *diagnose))
        print(f"ten times the input took {seconds[1] / seconds[0]:.1f} times the CPU time")
        write_log(log, 100 * MB, separator=" ")
        measure("diagnose 100 MB, one line", runs, *diagnose)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
