"""The harness outside its checkout: from a wheel, from a git URL, and as a GitHub Action."""

import json
import os
import shutil
import socket
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from harness.emulation.node import reference
from tests.doubles.actions_runner import run_action
from tests.doubles.manual import GUIDES, blocks, follow, run_blocks, write_example_tests
from tests.recording import differences

CHECKOUT = Path(__file__).resolve().parents[2]
UV = shutil.which("uv", path=Path(sys.executable).parent) or "uv"


def call(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def installed(source, folder):
    call(UV, "venv", "--python", sys.executable, folder)
    # The locked versions, but only those that the package itself asks for.
    lock = (CHECKOUT / "requirements/run.txt").read_text().splitlines()
    pins = folder / "pins.txt"
    pins.write_text("\n".join(line.rstrip(" \\") for line in lock if "==" in line))
    install = [UV, "pip", "install", "--native-tls", "--python", "bin/python"]
    call(*install, "--constraint", pins.name, source, cwd=folder)
    assert not list(folder.glob("lib/*/site-packages/ziglang"))
    return [folder / "bin/gpu-harness"]


@pytest.fixture
def from_wheel(repository, tmp_path):
    """uv makes the sdist, and the wheel from that."""
    call(UV, "build", "--native-tls", "--out-dir", tmp_path / "dist", cwd=repository)
    return installed(next((tmp_path / "dist").glob("*.whl")), tmp_path / "from wheel")


@pytest.fixture
def bystander(engine):
    with engine.api() as client:
        container = client.containers.run(
            reference(), ["infinity"], entrypoint="sleep", detach=True
        )
        yield container
        container.remove(force=True)


@pytest.fixture
def dead_proxy():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def test_two_installed_runs_at_once(
    repository,
    from_wheel,
    start,
    tmp_path,
    bystander,
    dead_proxy,
    nothing_left,
    observed_cells,
):
    from_git = installed(f"git+{repository.as_uri()}", tmp_path / "from git")
    shutil.rmtree(repository)
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text("current-context: mine\n")
    env = {"KUBECONFIG": str(kubeconfig), "HTTPS_PROXY": dead_proxy, "HTTP_PROXY": dead_proxy}

    healthy = start("run", program=from_git, env=env)
    hardened = start("run", "hardened-upgrade", "--format", "json", program=from_wheel, env=env)
    healthy.expect_exit(0)
    hardened.expect_exit(1)

    check_the_default_upgrade_passed(healthy)
    check_both_symptoms_of_the_hardened_upgrade(hardened)
    assert kubeconfig.read_text() == "current-context: mine\n"
    bystander.reload()
    assert bystander.status == "running"
    nothing_left()
    for cell in (healthy.results["cells"][0], hardened.results["cells"][0]):
        [twin] = [each for each in observed_cells if each["axes"] == cell["axes"]]
        assert differences(cell, twin) == []


@pytest.mark.full
@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_works_as_written(guide, repository, from_wheel, tmp_path, nothing_left):
    shutil.rmtree(repository)
    (folder := tmp_path / "empty folder").mkdir()
    # Only the command, as pipx would leave it: neither Ansible nor the checkout's packages.
    (commands := tmp_path / "commands").mkdir()
    (commands / "gpu-harness").symlink_to(from_wheel[0])
    others = [each for each in os.get_exec_path() if not each.startswith(sys.prefix + "/")]
    path = os.pathsep.join([str(commands), *others])

    said = "".join(follow(guide, folder, os.environ | {"PATH": path}))

    def cells(out):
        assert (folder / out / "report.html").is_file()
        return json.loads((folder / out / "results.json").read_text())["cells"]

    if guide == "reproduce":
        [broken] = cells("broken")
        assert (broken["reproduced"], broken["cause"]) == (True, "accept-volume-mounts-conflict")
        assert "reproduced" in said
    if guide == "debug":
        assert (folder / "broken" / cells("broken")[0]["kept"]["manifests"]).is_file()
        in_the_shell = said.partition("Events:")[2]
        assert "unresolvable CDI devices" in in_the_shell
        assert "accept-volume-mounts-conflict" in in_the_shell
    if guide == "tutorial":
        [first], [broken] = cells("first"), cells("broken")
        assert (first["verdict"], broken["cause"]) == ("passed", "accept-volume-mounts-conflict")
        [shown] = blocks((CHECKOUT / "docs/tutorial.md").read_text(), "text")
        assert [line for line in shown.splitlines() if line not in said] == []
    if guide == "nightly":
        assert "gpu-harness: Passed. 2 cells" in said
        assert "nightly/previous-to-latest" in (folder / "history/index.html").read_text()
    out, count = {
        "tutorial": ("mine", 2),
        "runner": ("results", 1),
        "nightly": ("tonight", 2),
        "reproduce": ("fixed", 1),
        "debug": ("fixed", 1),
    }[guide]
    assert [cell["verdict"] for cell in cells(out)] == ["passed"] * count
    nothing_left()


@pytest.mark.full
def test_the_guide_to_writing_tests_works(repository, from_wheel, tmp_path, nothing_left):
    shutil.rmtree(repository)
    (folder := tmp_path / "empty folder").mkdir()
    write_example_tests(folder)
    page = (CHECKOUT / "docs/writing-tests.md").read_text()
    path = os.pathsep.join([str(from_wheel[0].parent), *os.get_exec_path()])

    said = "".join(run_blocks(page, folder, os.environ | {"PATH": path}))

    assert [line for line in blocks(page, "text")[0].splitlines() if line not in said] == []
    for out, expected in {
        "results": [("passed", "fresh"), ("passed", "reset")],
        "broken": [("failed", "fresh")],
        "stack": [("passed", "fresh")] * 2,
    }.items():
        tests = json.loads((folder / out / "results.json").read_text())["cells"]
        assert [(each["verdict"], each["cluster_use"]) for each in tests] == expected
    nothing_left()


@pytest.mark.full
def test_the_action_runs_a_cell(tmp_path, monkeypatch, nothing_left):
    monkeypatch.chdir(tmp_path)

    job = run_action(tmp_path / "runner temp", {"scenarios": "smoke"})

    assert not job.failed, job.log
    assert "1 passed" in job.summary
    nothing_left()


def check_the_default_upgrade_passed(run):
    results = run.results
    [cell] = results["cells"]
    assert [results[key] for key in ("schema", "provider", "gpu", "stack")] == [
        1,
        "kind",
        "emulated",
        "stand-in",
    ]
    assert (cell["verdict"], cell["cause"], cell["bundle"]) == ("passed", None, None)
    assert cell["stack"]["chart_version"] == "25.10.0"
    assert all(cell["seconds"][phase] > 0 for phase in ("provision", "install", "upgrade", "probe"))
    lost = {(change["ask"], change["runtime_class"]) for change in cell["changes"]}
    assert lost == {("env", "default"), ("env-privileged", "default")}
    assert "1 passed" in run.stdout


def check_both_symptoms_of_the_hardened_upgrade(run):
    assert json.loads(run.stdout) == run.results
    [cell] = run.results["cells"]
    broken = {(v["version"], v["runtime_class"], v["symptom"]) for v in cell["violations"]}
    assert broken == {("25.10.0", "default", "device-only"), ("25.10.0", "nvidia", "not-started")}
    [refused] = [
        p for p in cell["pods"] if (p["ask"], p["runtime_class"]) == ("resource", "nvidia")
    ]
    assert "unresolvable CDI devices management.nvidia.com/gpu=GPU-" in refused["error"]
    assert len(ET.parse(run.out / "junit.xml").findall(".//failure")) == 1
    assert cell["cause"] == "accept-volume-mounts-conflict"
    assert list((run.out / cell["bundle"]).glob("nodes/*/containerd-config-dump.toml"))
    assert cell["rerun"].endswith(f"--cell {cell['id']} --keep")
