"""These tests make real clusters, on the engine that `gpu-harness run` would use."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from harness.core.errors import InfrastructureError
from harness.core.paths import cache_dir
from harness.core.process import run
from harness.core.state import read_record, recorded_names
from harness.core.waits import Deadline, NotYet, wait_for
from harness.machine.engine import CLUSTER_LABEL, chosen_users_engine, use_engine
from harness.plan.planning import read_cluster
from harness.pool.pool import Pool, new_run_id
from harness.pool.records import delete_cluster

PATIENCE_SECONDS = 900
# They start first, so that no worker is left alone with one of them at the end.
LONGEST_FILES = ("test_installed", "test_reported", "test_faults", "test_observed_matrix")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in LONGEST_FILES)


@pytest.fixture(scope="session")
def engine(cannot_run):
    """Held for all tests, with the images built, so that no test's deadline covers a build."""
    with contextlib.closing(Pool(read_cluster("embedded"), new_run_id())) as pool:
        try:
            failed = [check.detail for check in pool.provider.checks(2) if not check.ok]
        except InfrastructureError as error:
            failed = [str(error)]
        if failed:
            cannot_run(f"this machine cannot run clusters: {'; '.join(failed)}")
        pool.open()
        with use_engine(chosen_users_engine()) as chosen:
            yield chosen


@pytest.fixture(scope="module", autouse=True)
def own_state(engine, tmp_path_factory):
    """Keeps the user's own clusters out of reach, and deletes any that a failed test leaves."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPU_HARNESS_STATE_DIR", str(tmp_path_factory.mktemp("state folder")))
        yield
        for name in recorded_names():
            delete_cluster(read_record(name))


@pytest.fixture
def own_engine(needs_root, tmp_path, monkeypatch):
    """The folder of a private engine that only this test uses. Downloads are still shared."""
    cache = tmp_path / "cache folder"
    cache.mkdir()
    for built in cache_dir().glob("*-*"):
        (cache / built.name).symlink_to(built)
    monkeypatch.setenv("GPU_HARNESS_CACHE_DIR", str(cache))
    monkeypatch.setenv("GPU_HARNESS_ENGINE", "private")
    return cache / "engine"


@pytest.fixture(scope="session")
def our_nodes(engine, tmp_path_factory, worker_id):
    """Call it for the engine's nodes, less those that another worker's test holds a record of."""
    own = tmp_path_factory.getbasetemp()

    def recorded_by_others():
        others = [] if worker_id == "master" else set(own.parent.glob("popen-*")) - {own}
        patterns = [f"{'*/' * depth}clusters/*/record.json" for depth in (1, 2, 3)]
        return {f.parent.name for each in others for p in patterns for f in each.glob(p)}

    def listed():
        theirs = recorded_by_others()
        with engine.api() as client:
            nodes = client.api.containers(all=True, filters={"label": CLUSTER_LABEL})
        theirs |= recorded_by_others()
        return {node["Names"][0] for node in nodes if node["Labels"][CLUSTER_LABEL] not in theirs}

    return listed


@pytest.fixture
def nothing_left(engine, our_nodes):
    """Call it to assert that no node, volume or record has appeared since the test began."""

    def loose_volumes():
        with engine.api() as client:
            return {volume.name for volume in client.volumes.list(filters={"dangling": True})}

    def check():
        assert {*our_nodes(), *recorded_names()} - before == set()
        if loose := loose_volumes() - before:  # perhaps another worker's, coming or going
            time.sleep(20)
            assert loose & loose_volumes() == set()

    before = {*our_nodes(), *recorded_names(), *loose_volumes()}
    return check


class Command:
    """`gpu-harness` as a process of its own."""

    def __init__(self, arguments, folder, program, env):
        folder.mkdir()
        self.out = folder / "out"
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        if arguments[0] == "run":
            arguments = [*arguments, "--out", self.out]
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [*program, *map(str, arguments)],
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=os.environ | env,
                start_new_session=True,
            )

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def stderr(self):
        return self._stderr.read_text()

    @property
    def results(self):
        return json.loads((self.out / "results.json").read_text())

    @property
    def verdicts(self):
        return [cell["verdict"] for cell in self.results["cells"]]

    def wait_to_say(self, text, times=1):
        def look():
            if self.stderr.count(text) < times:
                assert self.process.poll() is None, self.stderr + self.stdout
                raise NotYet(self.stderr)

        wait_for(repr(text), look, Deadline(PATIENCE_SECONDS), interval=0.1)

    def expect_exit(self, status, seconds=PATIENCE_SECONDS):
        assert self.process.wait(seconds) == status, self.stderr + self.stdout
        assert "Traceback" not in self.stderr
        return self


@pytest.fixture
def start(tmp_path):
    commands = []

    def start(*arguments, program=(sys.executable, "-m", "harness"), env=None):
        folder = tmp_path / f"command {len(commands)}"
        commands.append(Command(arguments, folder, program, env or {}))
        return commands[-1]

    yield start
    for command in commands:
        command.process.terminate()
        command.process.wait(PATIENCE_SECONDS)


@pytest.fixture
def repository(tmp_path, pytestconfig):
    """The working tree as a commit, so that uncommitted changes are tested too."""
    checkout, folder = pytestconfig.rootpath, tmp_path / "repository"
    listed = run(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=checkout, timeout=60)
    for name in listed.stdout.split("\0"):
        if (checkout / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "test"]):
        run(["git", *step], cwd=folder, timeout=60)
    return folder


@pytest.fixture
def two_installs(tmp_path):
    scenario = tmp_path / "two installs.yaml"
    scenario.write_text("matrix: {operator: [25.3.2, 25.10.0]}\n")
    return scenario
