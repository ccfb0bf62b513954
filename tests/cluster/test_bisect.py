import json
import shlex

import pytest

HARDENED = """\
toolkit:
  env:
    - {name: ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED, value: "false"}
    - {name: ACCEPT_NVIDIA_VISIBLE_DEVICES_AS_VOLUME_MOUNTS, value: "true"}
devicePlugin:
  env:
    - {name: PASS_DEVICE_SPECS, value: "true"}
    - {name: DEVICE_LIST_STRATEGY, value: volume-mounts}
    - {name: DEVICE_ID_STRATEGY, value: uuid}
"""


@pytest.mark.full
def test_hardened_values_first_break_at_25_10_0_by_their_strategy(start, tmp_path, nothing_left):
    values = tmp_path / "my values.yaml"
    values.write_text(HARDENED)
    command = start("bisect", values, "--good", "25.3.2", "--bad", "25.10.0", "--format", "json")
    found = json.loads(command.expect_exit(1).stdout)
    assert (found["last_good"], found["first_bad"]) == ("25.3.4", "25.10.0")
    assert found["failure"]["symptoms"] == ["resource pod, class default: device-only"]
    assert found["minimal"]["keys"] == ["devicePlugin.env.DEVICE_LIST_STRATEGY"]
    plan = start("plan", *shlex.split(found["command"])[2:]).expect_exit(0)
    assert "1 to run, 0 skipped" in plan.stdout
    nothing_left()
