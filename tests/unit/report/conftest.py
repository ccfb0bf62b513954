import pytest

from harness.core.results import CellResult, RunResult


@pytest.fixture(scope="session")
def cell():
    def make(verdict="passed", *, path=("25.10.0",), settings=(), scenario="quick", **fields):
        name = "+".join(["-to-".join(path), *settings])
        axes = {"operator": list(path), "cdi": "default"}
        return CellResult(id=f"{scenario}/{name}", verdict=verdict, axes=axes, **fields)

    return make


@pytest.fixture(scope="session")
def run_of():
    def make(*cells, **fields):
        choices = {"provider": "kind", "gpu": "emulated", "stack": "stand-in"}
        return RunResult(cluster="embedded", cells=list(cells), **choices, **fields)

    return make
