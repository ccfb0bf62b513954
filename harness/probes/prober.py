"""Starts real pods on the GPU nodes, and records what each of them sees."""

from collections.abc import Sequence

from harness.core.cluster import Cluster, Node
from harness.core.errors import InfrastructureError
from harness.core.results import Pod
from harness.core.vocabulary import DEFAULT_RUNTIME_CLASS, PROBED_RUNTIME_CLASSES, Ask
from harness.core.waits import Deadline, NotYet
from harness.probes.batch import Batch
from harness.probes.manifests import NAMESPACE, namespace_manifest
from harness.probes.target import Target


class Prober:
    def __init__(self, cluster: Cluster, image: str, timeout: float) -> None:
        """`timeout` is for one call, however many pods it starts."""
        self._cluster = cluster
        self._image = image
        self._timeout = timeout

    def run_all(self, required_classes: Sequence[str]) -> list[Pod]:
        """Every way to ask, under every probed class that exists, on every GPU node."""
        deadline = Deadline(self._timeout)
        nodes = self._gpu_nodes()
        existing = self._prepare(deadline)
        targets = [
            Target(ask, runtime_class, node)
            for ask in Ask
            for runtime_class in dict.fromkeys([*PROBED_RUNTIME_CLASSES, *required_classes])
            if runtime_class in existing
            or (ask is Ask.RESOURCE and runtime_class in required_classes)
            for node in nodes
        ]
        possible = [target for target in targets if target.runtime_class in existing]
        results = Batch(self._cluster, self._image, possible, deadline).run()
        return [results.get(each) or each.not_started(_no_class(each)) for each in targets]

    def __call__(
        self,
        ask: Ask | str = "resource",
        runtime_class: str = DEFAULT_RUNTIME_CLASS,
        node: Node | str | None = None,
    ) -> Pod:
        """One pod. Raises if it never ran, so that no assertion passes on an empty result."""
        if ask not in tuple(Ask):
            raise ValueError(f"{ask!r} is not a way to ask; use one of: {', '.join(Ask)}")
        nodes = self._gpu_nodes()
        name = node.name if isinstance(node, Node) else node or nodes[0]
        if name not in (known := [each.name for each in self._cluster.nodes]):
            raise ValueError(f"there is no node {name!r}; use one of: {', '.join(known)}")
        target = Target(Ask(ask), runtime_class, name)
        deadline = Deadline(self._timeout)
        if runtime_class not in self._prepare(deadline):
            raise InfrastructureError(f"{target} never ran: {_no_class(target)}")
        pod = Batch(self._cluster, self._image, [target], deadline).run()[target]
        if not pod.attempted:
            raise InfrastructureError(f"{target} never ran: {pod.error}")
        if pod.started and pod.error:
            raise InfrastructureError(f"the allocation of {target} is unknown: {pod.error}")
        return pod

    def _gpu_nodes(self) -> list[str]:
        if not self._cluster.gpu_nodes:
            raise InfrastructureError(f"cluster {self._cluster.name} has no GPU node to probe")
        return [node.name for node in self._cluster.gpu_nodes]

    def _prepare(self, deadline: Deadline) -> set[str]:
        """Makes the namespace, and returns the runtime classes that pods can name."""
        api = self._cluster.api

        def look() -> set[str]:
            api.create("/api/v1/namespaces", namespace_manifest())
            namespace = api.get(f"/api/v1/namespaces/{NAMESPACE}")
            if not namespace or "deletionTimestamp" in namespace["metadata"]:
                raise NotYet("an earlier one is still being deleted")
            classes = api.items("/apis/node.k8s.io/v1/runtimeclasses")
            return {DEFAULT_RUNTIME_CLASS, *(each["metadata"]["name"] for each in classes)}

        return self._cluster.wait_for(f"the namespace {NAMESPACE}", look, deadline)


def _no_class(target: Target) -> str:
    return f'RuntimeClass "{target.runtime_class}" does not exist'
