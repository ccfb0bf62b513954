"""What would cost money and could not work."""

from collections.abc import Iterator

from harness.core.errors import Problem
from harness.releases.settings import go_boolean, lookup
from harness.spec import ClusterSpec, Values
from harness.spec.kops import KopsSpec

_NVIDIA_FAMILIES = (
    *("g3", "g3s", "g4dn", "g5", "g5g", "g6", "g6e", "g6f", "gr6", "gr6f", "g7", "g7e"),
    *("p2", "p3", "p3dn", "p4d", "p4de", "p5", "p5e", "p5en", "p6-b200", "p6-b300"),
)
_AMD_FAMILIES = ("g4ad",)


def gpu_problems(spec: ClusterSpec, kops: KopsSpec) -> Iterator[Problem]:
    if spec.gpu == "emulated":
        if kops.nvidia_gpu:
            message = "nvidia_gpu installs a real driver, but gpu is emulated"
            yield Problem(*spec.locate("kops", "nvidia_gpu"), message, "Remove it.")
        return
    family = kops.instance_type.partition(".")[0]
    # AWS starts the name of each GPU family with one of these letters.
    may_be_new = family.startswith(("g", "p")) and family not in _AMD_FAMILIES
    if family in _NVIDIA_FAMILIES or (may_be_new and kops.assume_nvidia_gpu):
        return
    message = f"the instance type {kops.instance_type} has no NVIDIA GPU"
    advice = f"Use one of the families {', '.join(_NVIDIA_FAMILIES)}."
    if may_be_new:
        message += " that this release knows of"
        advice += " For a newer one, add `assume_nvidia_gpu: true`."
    elif family in _AMD_FAMILIES:
        message += ": its GPU is AMD's"
    yield Problem(*spec.locate("kops", "instance_type"), message, advice)


def driver_problems(spec: ClusterSpec, kops: KopsSpec, values: Values) -> Iterator[Problem]:
    """A real GPU needs exactly one owner of its driver."""
    if spec.gpu == "emulated":
        return
    # The chart manages the driver unless it is told not to.
    by_operator = go_boolean(lookup(values, ("driver", "enabled"))) is not False
    by_packages = spec.host.driver == "packages"
    if kops.nvidia_gpu and (by_operator or by_packages):
        other = "the operator" if by_operator else "`driver: packages`"
        yield Problem(
            *spec.locate("kops", "nvidia_gpu"),
            f"nvidia_gpu (kops' containerd.nvidiaGPU) installs a driver, and so would {other}",
            "Remove nvidia_gpu, or use `driver: preinstalled` under host and no driver.enabled.",
        )
    if not (by_operator or by_packages or kops.nvidia_gpu or kops.image):
        yield Problem(
            *spec.locate("host", "driver"),
            "nothing would install a driver: the operator's is off, and kops' image has none",
            "Leave it to the operator, use `driver: packages`, or name an image that has one.",
        )
