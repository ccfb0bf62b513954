"""The objects that the probes create."""

import math
from pathlib import Path

from harness.core.kube import Json
from harness.core.vocabulary import DEFAULT_RUNTIME_CLASS, Ask
from harness.probes.target import Target

NAMESPACE = "gpu-harness-probes"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
EVENTS = f"/api/v1/namespaces/{NAMESPACE}/events"
GPU_RESOURCE = "nvidia.com/gpu"
GPUS_REQUESTED = 1
BATCH_LABEL = "gpu-harness/batch"
NODE_ANNOTATION = "gpu-harness/node"
SCRIPT = Path(__file__).with_name("probe.sh")


def namespace_manifest() -> Json:
    # The `mount` and `env-privileged` probes are refused at any stricter level.
    labels = {
        f"pod-security.kubernetes.io/{mode}": "privileged" for mode in ("enforce", "audit", "warn")
    }
    return {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": NAMESPACE, "labels": labels},
    }


def pod_manifest(target: Target, name: str, batch: str, image: str, timeout: float) -> Json:
    # kubelet forgets a finished pod's allocation. The limit frees the GPU if the harness dies.
    stay_seconds = math.ceil(timeout) if target.ask is Ask.RESOURCE else 0
    # Kubernetes expands $(NAME) in a command, and turns $$ into $.
    script = SCRIPT.read_text(encoding="utf-8").replace("$", "$$")
    container: Json = {
        "name": "probe",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["sh", "-c", script, "probe", str(stay_seconds)],
    }
    spec: Json = {
        "containers": [container],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 1,
        "affinity": _affinity_to(target.node),
        "tolerations": [{"operator": "Exists"}],
    }
    if target.runtime_class != DEFAULT_RUNTIME_CLASS:
        spec["runtimeClassName"] = target.runtime_class
    _add_request(target.ask, spec, container)
    metadata = {
        "name": name,
        "labels": {BATCH_LABEL: batch},
        "annotations": {NODE_ANNOTATION: target.node},
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _add_request(ask: Ask, spec: Json, container: Json) -> None:
    if ask is Ask.RESOURCE:
        container["resources"] = {"limits": {GPU_RESOURCE: str(GPUS_REQUESTED)}}
    if ask in (Ask.ENV, Ask.ENV_PRIVILEGED):
        container["env"] = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]
    if ask is Ask.ENV_PRIVILEGED:
        container["securityContext"] = {"privileged": True}
    if ask is Ask.MOUNT:
        spec["volumes"] = [{"name": "request", "hostPath": {"path": "/dev/null"}}]
        container["volumeMounts"] = [
            {"name": "request", "mountPath": "/var/run/nvidia-container-devices/all"}
        ]


def _affinity_to(node: str) -> Json:
    """Not `nodeName`, which skips the scheduler and fails a pod whose GPU is not yet free."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    required = {"nodeSelectorTerms": [term]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
