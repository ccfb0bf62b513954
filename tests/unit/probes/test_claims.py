"""Probes through a ResourceClaim, against objects shaped as NVIDIA's DRA driver publishes them."""

import pytest

DRIVER = "gpu.nvidia.com"
DRA = {"dra": ["25.8.1"]}


def serve_dra(server, version="v1", given="gpu-3"):
    """Returns the group's path. Every claim of a pod's is given the same device."""
    root = f"/apis/resource.k8s.io/{version}"

    def published(generation, driver=DRIVER, **uuids):
        devices = []
        for name, uuid in uuids.items():
            kind = "mig" if uuid.startswith("MIG") else "gpu"
            facts = {"attributes": {"uuid": {"string": uuid}, "type": {"string": kind}}}
            facts = {"basic": facts} if version == "v1beta1" else facts
            devices.append({"name": name.replace("_", "-"), **facts})
        pool = {"name": "a", "generation": generation}
        return {"spec": {"driver": driver, "nodeName": "a", "pool": pool, "devices": devices}}

    slices = [
        published(2, gpu_2="GPU-2", gpu_3="GPU-3", gpu_4_mig="MIG-4"),
        published(1, gpu_3="GPU-stale", gpu_9="GPU-gone"),
        published(7, "compute-domain.nvidia.com", gpu_3="other"),
    ]
    server.allocatable = {}
    server.objects |= {
        "/apis/resource.k8s.io": {"preferredVersion": {"version": version}},
        f"{root}/deviceclasses/{DRIVER}": {"metadata": {}},
        f"{root}/resourceslices": {"items": slices},
    }
    stored, running = server.get, server.status
    server.get = lambda path: claim(given) if path.endswith("/resourceclaims/own") else stored(path)
    server.status = lambda pod: (
        running(pod) | {"resourceClaimStatuses": [{"resourceClaimName": "own"}]}
    )
    return root


def claim(device, **more):
    results = [{"driver": DRIVER, "pool": "a", "device": device, **more}] if device else []
    metadata = {"namespace": "training", "name": "job-gpu"}
    return {"metadata": metadata, "status": {"allocation": {"devices": {"results": results}}}}


@pytest.mark.parametrize(
    ("version", "asked"),
    [
        ("v1", {"exactly": {"deviceClassName": DRIVER}}),
        ("v1beta2", {"exactly": {"deviceClassName": DRIVER}}),
        ("v1beta1", {"deviceClassName": DRIVER}),
    ],
)
def test_a_claim_takes_the_place_of_a_resource(prober, server, verdict_on, version, asked):
    serve_dra(server, version)
    pods = prober().run_all(["default"], claims=True)
    assert [pod.ask for pod in pods[::3]] == ["claim", "nothing", "env", "mount", "env-privileged"]
    assert (pods[0].resource, pods[0].allocated_uuids) == (DRIVER, ["GPU-3"])
    assert server.most_gpu_pods == 2

    (template,) = server.stored("ResourceClaimTemplate")
    assert template["apiVersion"] == f"resource.k8s.io/{version}"
    assert template["spec"]["spec"]["devices"]["requests"] == [{"name": "gpu", **asked}]
    spec = server.created[0]["spec"]
    (named,) = spec["resourceClaims"]
    assert named["resourceClaimTemplateName"] == template["metadata"]["name"]
    assert spec["containers"][0]["resources"] == {"claims": [{"name": named["name"]}]}

    assert verdict_on(pods, **DRA).verdict == "passed"
    assert verdict_on(pods).verdict == "error"


def test_resource_pods_prove_nothing_in_a_dra_cell(prober, verdict_on):
    assert verdict_on(prober().run_all(["default"]), **DRA).verdict == "error"


@pytest.mark.parametrize(
    ("given", "verdict", "words"),
    [
        ("gpu-2", "failed", "a pod that claimed a GPU (runtime class default, node a) was given"),
        ("gpu-9", "error", "no ResourceSlice gives the UUID of a/gpu-9"),
        (None, "error", "ResourceClaim has no allocation"),
    ],
)
def test_the_allocation_counts_even_for_a_guest(prober, server, verdict_on, given, verdict, words):
    serve_dra(server, given=given)
    found = verdict_on(prober(capabilities=[]).run_all(["default"], claims=True), **DRA)
    assert found.verdict == verdict
    assert words in found.reason


@pytest.mark.parametrize(
    ("missing", "words"),
    [
        ("resource.k8s.io", "does not serve resource.k8s.io"),
        (DRIVER, "there is no DeviceClass"),
        ("resourceslices", "no ResourceSlice lists a whole GPU"),
    ],
)
def test_what_dra_lacks_is_named(prober, server, verdict_on, missing, words):
    serve_dra(server)
    server.objects = {path: it for path, it in server.objects.items() if not path.endswith(missing)}
    found = verdict_on(prober().run_all(["default"], claims=True), **DRA)
    assert (found.verdict, words in found.reason) == ("error", True)


def test_others_claims_leave_less_room(prober, server):
    claims = f"{serve_dra(server)}/resourceclaims"
    server.objects[claims] = {"items": [claim("gpu-2", adminAccess=True)]}
    assert prober().has_spare_gpus(claims=True)
    server.objects[claims] = {"items": [claim("gpu-2")]}
    assert not prober().has_spare_gpus(claims=True)


def test_a_claim_that_the_driver_cannot_prepare_did_not_start(prober, server):
    serve_dra(server)
    server.status, server.event_texts = lambda pod: {}, [("FailedPrepareDynamicResources", "why")]
    pod = prober()("claim")
    assert (pod.started, pod.error) == (False, "FailedPrepareDynamicResources: why")


def test_survivors_and_samples_claim_their_gpus_too(prober, server):
    serve_dra(server)
    made = prober(cuda_image="sample:1")
    with made.survivor(claims=True) as survivor:
        survivor.disrupt("25.10.0")
    assert [(each.outcome, each.pod.ask) for each in survivor.results] == [("kept", "claim")] * 2
    made.run_all(["default"], claims=True)
    (sample,) = (pod for pod in server.created if pod["metadata"]["name"].startswith("cuda"))
    assert sample["spec"]["resourceClaims"]
