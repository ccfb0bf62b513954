"""With `allow: install`: claims a cluster that has no GPU stack, and later removes ours."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from harness.core.errors import InfrastructureError
from harness.core.files import write_atomically
from harness.core.kube import Json, Kube
from harness.core.process import run
from harness.core.scratch import scratch_folder
from harness.core.state import ClusterRecord
from harness.core.waits import Deadline, NotYet, wait_for
from harness.embedded.programs import program
from harness.providers.existing import namespaces
from harness.stack import NAMESPACE
from harness.stack.discovery import stack_parts
from harness.stack.isolation import ignored_variables, private_homes

_RELEASE = "gpu-operator"
_NAMESPACE = f"{namespaces.PATH}/{NAMESPACE}"
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_CRD_GROUPS = (".nvidia.com", ".nfd.k8s-sigs.io")
_LABEL_PREFIXES = ("nvidia.com/", "feature.node.kubernetes.io/")


class _Before(BaseModel):
    """What a stack adds outside its release, as it was before the install."""

    format_version: Literal[1] = 1
    crds: list[str]
    node_labels: dict[str, dict[str, str]]


def obstacle(api: Kube) -> str | None:
    """Why an install would take over something that is not ours."""
    namespace = api.get(_NAMESPACE)
    if other := namespaces.owner(namespace):
        return (
            f"another run has installed into it as {other}. "
            f"If that run is over, finish it with `gpu-harness down {other}` where it ran."
        )
    if parts := stack_parts(api) or [f"the namespace {NAMESPACE}"] * bool(namespace):
        return (
            f"it already has a GPU stack ({', '.join(parts)}), which is never taken over. "
            "Remove `allow: install` to probe that stack, or uninstall it yourself."
        )
    return None


def claim(api: Kube, record: ClusterRecord, deadline: Deadline) -> None:
    """Creating the operator's namespace is the claim: only one run can."""

    def take() -> None:
        if namespaces.owner(api.get(_NAMESPACE)) == record.name:
            return
        if reason := obstacle(api):
            raise InfrastructureError(f"cannot install into {record.location['context']}: {reason}")
        before = _Before(crds=_stack_crds(api), node_labels=_stack_labels(api))
        write_atomically(_file(record), before.model_dump_json(indent=2))
        namespaces.create_privileged(api, NAMESPACE, record.name)
        raise NotYet("another run may have been faster")

    wait_for(f"the namespace {NAMESPACE}", take, deadline)


def remove(api: Kube, record: ClusterRecord, deadline: Deadline) -> None:
    """All but the namespace, which must go last: while it is there, this can be repeated."""
    if not _file(record).exists():
        return
    if namespaces.owner(wait_for("the API", lambda: api.get(_NAMESPACE), deadline)) != record.name:
        return
    before = _Before.model_validate_json(_file(record).read_bytes())
    _uninstall(record.kubeconfig, deadline)

    def restore() -> None:
        # The toolkit takes itself out of containerd's config as it stops.
        if pods := [p for p in api.items(f"{_NAMESPACE}/pods") if _is_operand(p)]:
            raise NotYet(f"{pods[0]['metadata']['name']} is still there")
        for node, labels in _stack_labels(api).items():
            if (earlier := before.node_labels.get(node, labels)) != labels:
                patch = {"metadata": {"labels": dict.fromkeys(labels) | earlier}}
                api.patch(f"/api/v1/nodes/{node}", patch)
        if added := sorted(set(_stack_crds(api)) - set(before.crds)):
            for name in added:
                api.delete(f"{_CRDS}/{name}")
            raise NotYet(f"{added[0]} is being deleted")

    wait_for("the stack to go", restore, deadline)


def _uninstall(kubeconfig: Path, deadline: Deadline) -> None:
    with scratch_folder() as folder:
        homes = private_homes(folder)
        unset = [word for name in ignored_variables() if name not in homes for word in ("-u", name)]
        flags = [f"--kubeconfig={kubeconfig}", f"--namespace={NAMESPACE}", "--ignore-not-found"]
        # A hook pulls an image, which may be just what failed.
        helm = [program("helm"), "uninstall", _RELEASE, "--no-hooks", *flags]
        run(["env", *unset, *map(str, helm)], env=homes, timeout=deadline.remaining)


def _is_operand(pod: Json) -> bool:
    owners = pod["metadata"].get("ownerReferences") or []
    return any(owner["kind"] in ("DaemonSet", "ReplicaSet") for owner in owners)


def _stack_crds(api: Kube) -> list[str]:
    names = (each["metadata"]["name"] for each in api.items(_CRDS))
    return [name for name in names if name.endswith(_CRD_GROUPS)]


def _stack_labels(api: Kube) -> dict[str, dict[str, str]]:
    return {
        node["metadata"]["name"]: {
            key: value
            for key, value in (node["metadata"].get("labels") or {}).items()
            if key.startswith(_LABEL_PREFIXES)
        }
        for node in api.items("/api/v1/nodes")
    }


def _file(record: ClusterRecord) -> Path:
    return record.folder / "before-install.json"
