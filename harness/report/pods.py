"""Names a probe pod, and says what it got."""

from harness.core.results import Pod
from harness.core.vocabulary import Ask
from harness.core.wording import counted

WHOLE_GPU = (None, "nvidia.com/gpu")


def pod_name(ask: Ask, runtime_class: str, resource: str | None, node: str | None = None) -> str:
    shared = "" if resource in WHOLE_GPU else f"{resource}, "
    return f"{ask} pod ({shared}class {runtime_class}{f', node {node}' if node else ''})"


def proves_nothing(pod: Pod) -> bool:
    """Although the contract asked something of it."""
    return pod.as_expected is None and pod.expected not in (None, "any")


def what_it_got(pod: Pod) -> str:
    """Free of node names, UUIDs and error texts, so that equal outcomes read the same."""
    if not pod.started:
        return "did not start" if pod.attempted else "never ran"
    if pod.cuda_passed is not None:
        return "CUDA works" if pod.cuda_passed else "CUDA fails"
    devices, listed = counted(pod.gpu_devices, "device"), pod.gpus_listed
    if not (pod.nvml_library or pod.nvidia_smi or listed):
        return f"{devices} only" if pod.gpu_devices else "nothing"
    faults = {
        "no library": not pod.nvml_library,
        "no nvidia-smi": not pod.nvidia_smi,
        "nvidia-smi fails": pod.nvidia_smi_error,
        f"{listed} listed": listed != pod.gpu_devices,
        "not its own": pod.allocated_uuids and set(pod.listed_uuids) - set(pod.allocated_uuids),
    }
    if found := [fault for fault, present in faults.items() if present]:
        return ", ".join([devices, *found])
    return counted(listed, "GPU") if listed else "driver files only"
