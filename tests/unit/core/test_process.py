import os
import select
import sys

import pytest

from harness.core.errors import InfrastructureError
from harness.core.process import CommandError, run


@pytest.fixture
def fifo(tmp_path):
    """A pipe that reaches its end only when every process that opened it has died."""
    path = tmp_path / "fifo"
    os.mkfifo(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        yield path, reader


def read_to_end(reader):
    content = b""
    while select.select([reader], [], [], 30)[0]:
        if not (chunk := reader.read(100)):
            return content
        content += chunk
    pytest.fail("a process still holds the pipe")


def test_a_timeout_kills_grandchildren_and_keeps_the_output_so_far(fifo):
    path, reader = fifo
    script = 'echo so far; (echo grandchild; exec sleep 120) > "$0" & wait'
    with pytest.raises(CommandError, match="did not finish in 2 s\n  so far"):
        run(["sh", "-c", script, path], timeout=2)
    assert read_to_end(reader) == b"grandchild\n"


def test_an_interrupt_kills_grandchildren(fifo, python):
    path, reader = fifo
    code = """
        import sys
        from harness.core.interrupts import interruptible
        from harness.core.process import run
        # More output than a pipe holds, so that the signal comes once `run` is reading.
        child = 'head -c 2000000 /dev/zero;'
        child += '(echo grandchild; kill $PPID; exec sleep 120) > "$0" & wait'
        with interruptible():
            run(["sh", "-c", child, sys.argv[1]], timeout=120)
    """
    assert "KeyboardInterrupt" in python(code, path).stderr
    assert read_to_end(reader) == b"grandchild\n"


def test_an_error_keeps_the_arguments_and_all_output_but_shows_only_the_end():
    argv = ("sh", "-c", "seq 100; echo broke >&2; exit 7")
    with pytest.raises(CommandError) as raised:
        run(argv, timeout=60)
    result = raised.value.result
    assert (result.argv, result.returncode, result.stderr) == (argv, 7, "broke\n")
    assert len(result.stdout.splitlines()) == 100
    headline, *shown = str(raised.value).splitlines()
    assert headline == "`sh -c 'seq 100; echo broke >&2; exit 7'` exited with status 7"
    assert shown[-2:] == ["  100", "  broke"]
    assert "  1" not in shown


def test_an_unchecked_failure_is_returned():
    assert run(["sh", "-c", "exit 7"], timeout=60, check=False).returncode == 7


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(InfrastructureError, match=r"cannot start .*absent: No such file"):
        run([tmp_path / "absent"], timeout=60)


def test_the_child_gets_its_input_folder_and_added_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("INHERITED", "old")
    (tmp_path / "input").write_text("fed\n")
    argv = ["sh", "-c", 'cat; ls; echo "$INHERITED $ADDED"']
    result = run(argv, timeout=60, stdin=tmp_path / "input", cwd=tmp_path, env={"ADDED": "new"})
    assert result.stdout == "fed\ninput\nold new\n"


def test_output_need_not_be_utf8():
    argv = [sys.executable, "-c", r"import os; os.write(1, b'a\xffb')"]
    assert run(argv, timeout=60).stdout == "a\ufffdb"
