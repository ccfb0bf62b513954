"""What pods saw, and what was wrong with it: the part of results.json that probes fill in."""

from typing import Literal

from pydantic import BaseModel

from harness.core.vocabulary import Ask, Symptom


class Pod(BaseModel):
    """What one probe pod saw."""

    ask: Ask
    runtime_class: str
    node: str
    started: bool
    gpu_devices: int = 0
    nvml_library: bool = False
    nvidia_smi: bool = False
    gpus_listed: int = 0
    error: str | None = None
    """Why it did not start, or never ran."""
    attempted: bool = True
    """False if the runtime never got to try it: unscheduled, no image, out of time."""
    device_nodes: list[str] = []
    listed_uuids: list[str] = []
    allocated_uuids: list[str] = []
    nvidia_smi_error: str | None = None


class Violation(BaseModel):
    """One pod that broke the contract."""

    version: str
    ask: Ask
    runtime_class: str
    node: str
    symptom: Symptom
    message: str


class Change(BaseModel):
    """A route to GPUs that is not judged, and was lost or gained across a hop."""

    from_version: str
    to_version: str
    ask: Ask
    runtime_class: str
    node: str
    change: Literal["lost", "gained"]


class Survival(BaseModel):
    """What became of a running GPU pod across one event."""

    event: Literal["upgrade", "rollback", "containerd-restart", "daemon-reload"]
    version: str
    node: str
    outcome: Literal["kept", "lost", "replaced", "unknown"]
    new_pods_blocked_seconds: float | None = None
    """How long new GPU pods could not start. None where no GPU was free to find out."""
