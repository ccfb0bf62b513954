"""Where charts and images come from. No other file knows which stack it faces."""

from pathlib import Path

from harness.core.errors import Problem
from harness.embedded import gpu, programs, standin, workloads
from harness.releases import merge_values
from harness.spec import ClusterSpec, Values, load_values
from harness.stack import helm, hosts

PUBLISHED_REPOSITORY = "https://helm.ngc.nvidia.com/nvidia"
PUBLIC_PROBE_IMAGE = "docker.io/library/debian:13-slim"


def prepare(spec: ClusterSpec) -> None:
    """Fill the cache with all that can be had before a cluster exists."""
    programs.program("helm")
    programs.program("kubectl")
    hosts.prepare(spec)
    image_archives(spec)


def image_archives(spec: ClusterSpec) -> list[Path]:
    """What must be imported into each node."""
    stand_in = [workloads.stand_in_archive()] if spec.stack == "stand-in" else []
    probe = [workloads.probe_archive()] if _probe_is_local(spec) else []
    return [*stand_in, *spec.image_archives, *probe]


def probe_image(spec: ClusterSpec) -> str:
    if _probe_is_local(spec):
        return workloads.PROBE_IMAGE
    return spec.probe_image or PUBLIC_PROBE_IMAGE


def needs_registry(spec: ClusterSpec) -> bool:
    """Whether nodes must pull. A cluster file's archives are taken to hold all that it names."""
    if spec.image_archives:
        return probe_image(spec) == PUBLIC_PROBE_IMAGE and not spec.probe_image
    return not _probe_is_local(spec)


def substituted(spec: ClusterSpec) -> list[str]:
    """What a result on this cluster says nothing about."""
    if spec.gpu == "real":
        return []
    if spec.stack == "stand-in":
        return ["emulated GPU", "stand-in for the operator, toolkit and device plugin"]
    return [
        "emulated GPU",
        *(f"substituted: {part}" for part in gpu.SUBSTITUTED),
        *(f"switched off: {part}" for part in gpu.SWITCHED_OFF),
    ]


def base_values(spec: ClusterSpec) -> Values:
    if spec.stack == "stand-in":
        return merge_values({"driver": {"enabled": False}}, spec.values)
    emulation = load_values(gpu.NVIDIA_VALUES) if spec.gpu == "emulated" else {}
    return merge_values(emulation, spec.values)


def refusals(spec: ClusterSpec, version: str, values: Values) -> list[Problem]:
    if spec.stack != "stand-in":
        return []
    advice = "Use a cluster file with `stack: nvidia`."
    return [
        Problem(".".join(("values", *path)) if path else "version", None, reason, advice)
        for path, reason in standin.refusals(version, values)
    ]


def chart(spec: ClusterSpec, version: str, folder: Path) -> Path:
    """The chart on this machine, written or downloaded into `folder` if need be."""
    if spec.stack == "stand-in":
        return standin.write_chart(version, folder)
    named = spec.chart_for(version)
    if named is None:
        source = ["gpu-operator", f"--repo={PUBLISHED_REPOSITORY}", f"--version=v{version}"]
        return helm.pull(source, folder)
    if named.startswith("oci://"):
        is_pinned = ":" in named.rpartition("/")[2]
        return helm.pull([named] if is_pinned else [named, f"--version=v{version}"], folder)
    return Path(named)


def _probe_is_local(spec: ClusterSpec) -> bool:
    if spec.probe_image:
        return False
    return spec.stack == "stand-in" or (bool(spec.image_archives) and programs.is_linux_x86_64())
