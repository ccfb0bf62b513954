"""What each pod must see. It comes from what users need, not from what a release does."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.core.results import Pod
from harness.core.vocabulary import Ask, Symptom
from harness.probes.manifests import GPUS_REQUESTED
from harness.releases import Settings

Breach = tuple[Symptom, str]
"""The text continues a sentence that starts by naming the pod."""


@dataclass(frozen=True)
class Contract:
    settings: Settings
    runtime_classes: Sequence[str]

    def judges(self, pod: Pod) -> bool:
        match pod.ask:
            case Ask.RESOURCE:
                return pod.runtime_class in self.runtime_classes
            case Ask.ENV:
                return not self.settings.accept_envvar_unprivileged
            case Ask.MOUNT:
                return not self.settings.accept_volume_mounts
        return pod.ask is Ask.NOTHING

    def breach(self, pod: Pod) -> Breach | None:
        if not self.judges(pod) or not pod.attempted:
            return None
        if not pod.started:
            failure = (Symptom.NOT_STARTED, f"did not start: {pod.error}")
            return failure if self._must_start(pod) else None
        return _shortfall(pod) if pod.ask is Ask.RESOURCE else _leak(pod)

    def doubt(self, pod: Pod) -> str | None:
        """Why a judged pod proves nothing."""
        if not self.judges(pod):
            return None
        if not pod.attempted:
            return f"never ran: {pod.error}"
        if not pod.started and not self._must_start(pod):
            return f"did not start, so a leak cannot be ruled out: {pod.error}"
        if pod.started and pod.ask is Ask.RESOURCE and not pod.allocated_uuids:
            return f"ran, but its allocation is unknown: {pod.error or 'none was recorded'}"
        return None

    def _must_start(self, pod: Pod) -> bool:
        ordinary = pod.ask in (Ask.RESOURCE, Ask.NOTHING)
        return ordinary and pod.runtime_class in self.runtime_classes


def _shortfall(pod: Pod) -> Breach | None:
    allocated = len(pod.allocated_uuids) or GPUS_REQUESTED
    if pod.gpu_devices != allocated:
        devices = _counted(pod.gpu_devices, "GPU device")
        return Symptom.WRONG_DEVICES, f"saw {devices} instead of {allocated}"
    if not pod.nvml_library and not pod.nvidia_smi:
        return Symptom.DEVICE_ONLY, "got its device, but neither the NVML library nor nvidia-smi"
    listed, given = sorted(pod.listed_uuids), sorted(pod.allocated_uuids)
    if listed and given and listed != given:
        return Symptom.WRONG_DEVICES, f"was given {', '.join(given)} but saw {', '.join(listed)}"
    if pod.gpus_listed > allocated:
        return Symptom.WRONG_DEVICES, f"saw {pod.gpus_listed} GPUs listed instead of {allocated}"
    if not pod.nvml_library:
        return Symptom.NO_LIBRARY, "got no NVML library"
    if not pod.nvidia_smi:
        return Symptom.NO_NVIDIA_SMI, "got no nvidia-smi"
    if pod.nvidia_smi_error or not pod.gpus_listed or (given and not listed):
        failure = pod.nvidia_smi_error or "listed no GPU"
        return Symptom.NVIDIA_SMI_FAILS, f"got an nvidia-smi that {failure}"
    return None


def _leak(pod: Pod) -> Breach | None:
    found = {
        _counted(pod.gpu_devices, "GPU device"): pod.gpu_devices,
        "the NVML library": pod.nvml_library,
        "nvidia-smi": pod.nvidia_smi,
        f"a listing of {_counted(pod.gpus_listed, 'GPU')}": pod.gpus_listed or pod.listed_uuids,
    }
    leaked = [name for name, present in found.items() if present]
    return (Symptom.LEAK, f"must get nothing, but got {', '.join(leaked)}") if leaked else None


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
