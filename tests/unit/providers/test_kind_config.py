import json

import pytest

from harness.core.process import CommandError, Completed
from harness.providers.kind.config import kind_config
from harness.providers.kind.provider import why_kind_failed


@pytest.mark.parametrize(("cgroup_v1", "stated"), [(True, [False]), (False, [])])
def test_a_recent_kubelet_is_told_to_accept_cgroup_v1(cgroup_v1, stated):
    config = kind_config(0, local_image=False, cgroup_v1=cgroup_v1, seconds=1)
    patches = [json.loads(patch) for patch in config["kubeadmConfigPatches"]]
    assert [patch["failCgroupV1"] for patch in patches if "failCgroupV1" in patch] == stated


def test_kubeadm_waits_for_the_control_plane_as_long_as_we_do():
    config = kind_config(0, local_image=True, cgroup_v1=False, seconds=900)
    cluster = json.loads(config["kubeadmConfigPatches"][0])
    assert cluster["apiServer"]["timeoutForControlPlane"] == "900s"


@pytest.mark.parametrize(
    "setting", ["experimental-", "unix:", "featureGates", "imageTag", "/kind/"]
)
def test_a_published_node_gets_no_setting_that_needs_our_programs(setting):
    def has_it(local_image):
        config = kind_config(0, local_image=local_image, cgroup_v1=False, seconds=1)
        return setting in "".join(config["kubeadmConfigPatches"])

    assert has_it(local_image=True) and not has_it(local_image=False)


def test_kubeadms_reason_is_shown_in_place_of_its_stack_trace():
    reason = "error execution phase wait-control-plane: context deadline exceeded"
    said = f"Command Output: I1231 starting\nerror: {reason}\n" + "runtime.main\n" * 30
    error = CommandError(Completed(("kind",), 1, "", said), "exited with status 1")
    shown = str(why_kind_failed(error))
    assert reason in shown and "load is" in shown and "runtime.main" not in shown
