from harness.stack.readback import read_state


def env(**variables):
    return {"env": [{"name": name, "value": value} for name, value in variables.items()]}


def test_the_state_comes_from_the_api_and_the_node(cluster):
    state = read_state(cluster, {})
    assert state.images["nvidia-operator-validator"] == "r/validator:25.10.0"
    assert state.env["devicePlugin"] == {"DEVICE_LIST_STRATEGY": "envvar"}
    assert state.toolkit_config["gpu-1"]["accept-nvidia-visible-devices-as-volume-mounts"] is True
    assert state.default_runtime == {"gpu-1": "nvidia"}


def test_containerd_2_keeps_its_default_runtime_elsewhere(cluster):
    section = "[plugins.'io.containerd.cri.v1.runtime'.containerd]\ndefault_runtime_name = 'crun'"
    cluster.nodes[0].replies["containerd"] = section
    assert read_state(cluster, {}).default_runtime == {"gpu-1": "crun"}


def test_replaced_variables_are_listed_but_rewritten_paths_are_not(cluster, world):
    world.container("toolkit").update(
        env(
            KEPT="1",
            CONTAINERD_SOCKET="/runtime/sock-dir/k3s.sock",
            CONTAINERD_SET_AS_DEFAULT="true",
            NVIDIA_RUNTIME_SET_AS_DEFAULT="false",
        )
    )
    asked = {
        "toolkit": env(KEPT="1", CONTAINERD_SOCKET="/k3s.sock", CONTAINERD_SET_AS_DEFAULT="true"),
        "devicePlugin": env(DEVICE_LIST_STRATEGY="volume-mounts"),
    }
    assert [(each.name, each.effective) for each in read_state(cluster, asked).overridden] == [
        ("CONTAINERD_SET_AS_DEFAULT", "false"),
        ("DEVICE_LIST_STRATEGY", "envvar"),
    ]
