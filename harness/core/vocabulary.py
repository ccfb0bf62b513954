"""The fixed words that scenario files and results share."""

from enum import StrEnum

DEFAULT_RUNTIME_CLASS = "default"
PROBED_RUNTIME_CLASSES = (DEFAULT_RUNTIME_CLASS, "nvidia", "nvidia-cdi")


class Ask(StrEnum):
    """A way for a pod to ask for GPUs."""

    RESOURCE = "resource"
    NOTHING = "nothing"
    ENV = "env"
    MOUNT = "mount"
    ENV_PRIVILEGED = "env-privileged"


class Symptom(StrEnum):
    """How one pod broke the contract. A pod gets the first of these that fits."""

    NOT_STARTED = "not-started"
    DEVICE_ONLY = "device-only"
    WRONG_DEVICES = "wrong-devices"
    NO_LIBRARY = "no-library"
    NO_NVIDIA_SMI = "no-nvidia-smi"
    NVIDIA_SMI_FAILS = "nvidia-smi-fails"
    LEAK = "leak"
    ROUTE_CHANGED = "route-changed"


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    KNOWN_ISSUE = "known-issue"
    FLAKY = "flaky"
    SKIPPED = "skipped"
    ERROR = "error"
    NOT_RUN = "not-run"
