"""The ways in which `run` ends before it has a cluster."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

SIGNAL_ON_READING = """
import signal, sys
def hook(event, arguments):
    in_pytest = "xdist.plugin" in sys.modules
    if event == "open" and str(arguments[0]).endswith("default.yaml") and in_pytest == {late}:
        signal.raise_signal(signal.{name})
sys.addaudithook(hook)
"""


def test_a_dead_engine_leaves_cells_that_did_not_run_and_one_message(cli, socket_path):
    done = cli("run", "default", "hardened-upgrade", "-n0")
    assert done.returncode == 3
    assert (done.stdout + done.stderr).count(f"{socket_path} does not answer") == 1
    [folder] = Path("results").absolute().iterdir()
    assert done.stderr == f"Results are in {folder}\n"
    written = {file.name for file in folder.iterdir()}
    assert written == {"junit.xml", "report.html", "results.json", "summary.md"}
    cells = json.loads((folder / "results.json").read_text())["cells"]
    assert [cell["verdict"] for cell in cells] == ["not-run", "not-run"]
    errors = ElementTree.parse(folder / "junit.xml").iter("error")
    assert [error.get("type") for error in errors] == ["not-run", "not-run", "error"]


@pytest.mark.parametrize("processes", ["0", "2"])
def test_json_is_the_results_file_whatever_pytest_settings_are_about(cli_process, write, processes):
    write("pytest.ini", "[pytest]", "addopts = --no-such-flag")
    write("conftest.py", "raise SystemExit('the conftest was loaded')")
    env = {"PYTEST_ADDOPTS": "--no-such-flag", "PYTEST_PLUGINS": "no_such_plugin"}
    done = cli_process(
        "run",
        "default",
        "hardened-upgrade",
        "-n",
        processes,
        "--format=json",
        "--out=my out",
        **env,
    )
    document = json.loads(done.stdout)
    assert document == json.loads(Path("my out/results.json").read_text())
    assert [cell["verdict"] for cell in document["cells"]] == ["not-run", "not-run"]
    [error] = document["errors"]
    assert error.startswith("engine: the Docker engine at")
    assert (done.returncode, done.stderr) == (3, f"Results are in {Path('my out').absolute()}\n")


def test_k_chooses_cells_by_id(cli):
    def chosen(keyword):
        done = cli("run", "default", "hardened-upgrade", "-k", keyword, "--format=json")
        return [cell["id"] for cell in json.loads(done.stdout)["cells"]]

    assert chosen("not mounts-on") == ["default/25.3.2-to-25.10.0"]
    assert chosen("test_matrix") == []


@pytest.mark.parametrize("processes", ["0", "2"])
def test_skipping_every_cell_gives_no_verdict_and_needs_no_engine(cli, write, processes):
    write("s.yaml", "matrix: {operator: 25.10.0, device_list_strategy: volume-mounts}")
    done = cli("run", "s.yaml", "-n", processes)
    assert done.returncode == 3
    assert done.stdout.endswith("1 cell: 1 skipped; nothing was judged\n")


@pytest.mark.parametrize("processes", ["0", "2"])
def test_k_that_matches_nothing_leaves_no_older_results(cli, write, processes):
    for name in ("results.json", "junit.xml", "mine.txt"):
        write(f"out/{name}", "passed")
    done = cli("run", "-k", "nonesuch", "--out=out", "-n", processes)
    assert (done.returncode, done.stderr) == (3, "")
    assert "no cell's id matches -k" in done.stdout
    assert [file.name for file in Path("out").iterdir()] == ["mine.txt"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_before_pytest_starts_is_a_quiet_interrupt(cli_process, name):
    done = cli_process("run", before=SIGNAL_ON_READING.format(name=name, late=False))
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, "", "")
    assert list(Path().iterdir()) == []


def test_a_signal_while_pytest_starts_leaves_no_older_results(cli_process, write):
    write("out/results.json", "passed")
    done = cli_process(
        "run", "--out=out", before=SIGNAL_ON_READING.format(name="SIGINT", late=True)
    )
    assert (done.returncode, done.stderr.strip()) == (130, "")
    assert not Path("out/results.json").exists()
