"""Which nodes should have GPUs, whether or not their device plugin works."""

from urllib.parse import quote

from harness.core.kube import Json, Kube

_TRUE_LABELS = (
    "nvidia.com/gpu.present",
    "feature.node.kubernetes.io/pci-10de.present",
    "feature.node.kubernetes.io/pci-0300_10de.present",
    "feature.node.kubernetes.io/pci-0302_10de.present",
)
_ANY_VALUE_LABELS = ("nvidia.com/gpu.count", "nvidia.com/gpu.product")
_VENDOR_LABELS = (
    "cloud.google.com/gke-accelerator",
    "k8s.amazonaws.com/accelerator",
    "karpenter.k8s.aws/instance-gpu-manufacturer",
    "kubernetes.azure.com/accelerator",
    "accelerator",
)


def gpu_nodes(api: Kube, selector: str | None) -> list[Json]:
    if selector:
        return api.items(f"/api/v1/nodes?labelSelector={quote(selector, safe='')}")
    return [node for node in api.items("/api/v1/nodes") if _has_gpus(node)]


def why_none(selector: str | None) -> str:
    if selector:
        return f"no node matches the node_selector {selector!r}"
    return (
        "no node has an NVIDIA GPU label or resource. "
        "Choose the GPU nodes with `node_selector` in the cluster file's `existing` section."
    )


def _has_gpus(node: Json) -> bool:
    labels = node["metadata"].get("labels") or {}
    # kubelet keeps the resource, at zero, when its plugin stops.
    resources = node["status"].get("capacity") or {}
    return (
        any(name.startswith(("nvidia.com/gpu", "nvidia.com/mig-")) for name in resources)
        or any(labels.get(name) == "true" for name in _TRUE_LABELS)
        or any(name in labels for name in _ANY_VALUE_LABELS)
        or any(labels.get(name, "").startswith("nvidia") for name in _VENDOR_LABELS)
    )
