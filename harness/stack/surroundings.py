"""What a stack changes outside its release: saved before an install, and put back after it."""

from typing import Literal, Self

from pydantic import BaseModel

from harness.core.kube import Json, Kube
from harness.core.waits import NotYet
from harness.stack.workloads import DRIVER_UPGRADE_LABEL, by_name, is_owned_by, labels

_NODES = "/api/v1/nodes"
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"
# By name: NVIDIA's other operators have CRDs under nvidia.com too.
_CHARTS_CRDS = (
    *(f"{kind}.nvidia.com" for kind in ("clusterpolicies", "nvidiadrivers", "gpuclusters")),
    *(f"computedomain{rest}.resource.nvidia.com" for rest in ("s", "cliques")),
    *(f"nodefeature{rest}.nfd.k8s-sigs.io" for rest in ("s", "rules", "groups")),
)
_LABEL_PREFIXES = ("nvidia.com/", "feature.node.kubernetes.io/")
_ANNOTATION_PREFIXES = ("nvidia.com/", "nfd.node.kubernetes.io/")
_OWN_METADATA = ("name", "labels", "annotations", "ownerReferences")


class Surroundings(BaseModel):
    format_version: Literal[1] = 1
    crds: list[str]
    node_labels: dict[str, dict[str, str]]
    node_annotations: dict[str, dict[str, str]] = {}
    schedulable: list[str] = []
    runtime_classes: dict[str, Json] = {}

    @classmethod
    def read(cls, api: Kube) -> Self:
        nodes = by_name(api.items(_NODES))
        return cls(
            crds=_charts_crds(api),
            node_labels={name: _stack_labels(node) for name, node in nodes.items()},
            node_annotations={name: _stack_annotations(node) for name, node in nodes.items()},
            schedulable=[name for name, node in nodes.items() if not _is_cordoned(node)],
            runtime_classes={
                name: each | {"metadata": {key: each["metadata"].get(key) for key in _OWN_METADATA}}
                for name, each in by_name(api.items(_RUNTIME_CLASSES)).items()
                if name.startswith("nvidia")
            },
        )

    def restore(self, api: Kube) -> None:
        """Raises NotYet until it is done."""
        for name, node in by_name(api.items(_NODES)).items():
            if patch := self._node_patch(name, node):
                api.patch(f"{_NODES}/{name}", patch)
        for name, saved in self.runtime_classes.items():
            if not (now := api.get(f"{_RUNTIME_CLASSES}/{name}")):
                api.create(_RUNTIME_CLASSES, saved)
            elif is_the_operators(now):
                raise NotYet(f"the RuntimeClass {name} has yet to go with the ClusterPolicy")
        if added := sorted(set(_charts_crds(api)) - set(self.crds)):
            for name in added:
                api.delete(f"{_CRDS}/{name}")
            raise NotYet(f"{added[0]} is being deleted")

    def _node_patch(self, name: str, node: Json) -> Json:
        """One patch for both, since a label is what shows whose cordon it is."""
        now, patch = _stack_labels(node), Json()
        if (earlier := self.node_labels.get(name, now)) != now:
            patch["metadata"] = {"labels": dict.fromkeys(now) | earlier}
        noted = _stack_annotations(node)
        if (earlier := self.node_annotations.get(name, noted)) != noted:
            patch.setdefault("metadata", {})["annotations"] = dict.fromkeys(noted) | earlier
        is_upgrading = now.get(DRIVER_UPGRADE_LABEL, "upgrade-done") != "upgrade-done"
        if is_upgrading and _is_cordoned(node) and name in self.schedulable:
            patch["spec"] = {"unschedulable": None}
        return patch


def _charts_crds(api: Kube) -> list[str]:
    return [name for name in by_name(api.metadata(_CRDS)) if name in _CHARTS_CRDS]


def _stack_labels(node: Json) -> dict[str, str]:
    return {key: value for key, value in labels(node).items() if key.startswith(_LABEL_PREFIXES)}


def _stack_annotations(node: Json) -> dict[str, str]:
    found = node["metadata"].get("annotations") or {}
    return {key: value for key, value in found.items() if key.startswith(_ANNOTATION_PREFIXES)}


def _is_cordoned(node: Json) -> bool:
    return bool(node.get("spec", {}).get("unschedulable"))


def is_the_operators(item: Json) -> bool:
    return is_owned_by(item, "ClusterPolicy", "GPUCluster")
