import pytest

from harness.core.results import CellResult, RunResult


@pytest.mark.parametrize(
    ("verdicts", "fields", "status"),
    [
        ("passed", {}, 0),
        ("passed skipped", {}, 0),
        ("known-issue", {}, 0),
        ("passed failed", {}, 1),
        ("passed flaky", {}, 1),
        ("failed error not-run", {}, 1),
        ("failed", {"errors": ["cannot delete"]}, 1),
        ("passed error", {}, 3),
        ("passed not-run", {}, 3),
        ("passed", {"errors": ["cannot delete"]}, 3),
        ("skipped", {}, 3),
        ("", {}, 3),
        ("failed", {"interrupted": True}, 130),
    ],
)
def test_exit_status(verdicts, fields, status):
    cells = [CellResult(id=verdict, verdict=verdict, axes={}) for verdict in verdicts.split()]
    run = RunResult(provider="kind", gpu="real", stack="nvidia", cluster="c", cells=cells, **fields)
    assert run.exit_status == status
