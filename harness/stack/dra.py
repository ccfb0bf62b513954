"""Waits until NVIDIA's DRA driver has published the GPUs of every node."""

from collections import Counter

from harness.core.cluster import Cluster
from harness.core.errors import InfrastructureError
from harness.core.kube import Kube
from harness.core.results import DraState
from harness.core.vocabulary import DRA_NAMESPACE
from harness.core.waits import Deadline, NotYet, WaitTimeout
from harness.probes.dra import DRIVER, Dra
from harness.stack import blame, rollout
from harness.stack.charts import Chart
from harness.stack.pod_troubles import pull_failures, troubles
from harness.stack.release import Release
from harness.stack.workloads import image_digests, live_pods

RELEASE = Release("nvidia-dra-driver-gpu", DRA_NAMESPACE)

_STEADY_SECONDS = 2


def required_api(api: Kube) -> Dra:
    """Belongs inside a wait."""
    if found := Dra.of(api):
        return found
    raise InfrastructureError(
        "this cluster has no DRA API; use Kubernetes 1.34, or turn on DynamicResourceAllocation"
    )


def wait_for_slices(cluster: Cluster, chart: Chart, deadline: Deadline) -> DraState:
    api, pulls = cluster.api, blame.PullWatch()

    def look() -> DraState:
        pods = live_pods(api, RELEASE.namespace)
        pulls.check(pull_failures(pods))
        daemonsets = api.items(f"/apis/apps/v1/namespaces/{RELEASE.namespace}/daemonsets")
        gaps = [gap for each in daemonsets for gap in rollout.daemonset_gaps(each)]
        gaps += troubles(pods)
        devices = _devices_by_node(api)
        gaps += [
            f"no ResourceSlice of {DRIVER} lists a device on node {node.name}"
            for node in cluster.gpu_nodes
            if not devices[node.name]
        ]
        if gaps:
            raise NotYet("; ".join(gaps))
        return DraState(
            chart_version=chart.version,
            chart_digest=chart.digest,
            image_digests=image_digests(pods),
            devices=dict(devices),
        )

    what = f"the ResourceSlices of DRA driver {chart.version}"
    try:
        return cluster.wait_for(what, look, deadline, steady_for=_STEADY_SECONDS)
    except WaitTimeout as timeout:
        raise blame.for_stack_failure(cluster, str(timeout), RELEASE.namespace) from None


def _devices_by_node(api: Kube) -> Counter[str]:
    devices: Counter[str] = Counter()
    for each in required_api(api).slices():
        devices[each.get("nodeName", "")] += len(each.get("devices") or [])
    return devices
