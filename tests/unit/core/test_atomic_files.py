import pytest

from harness.core.files import locked, write_atomically
from harness.core.waits import WaitTimeout


def test_a_reader_of_the_old_file_is_not_disturbed(tmp_path):
    path = tmp_path / "results.json"
    write_atomically(path, "old")
    with path.open() as reader:
        write_atomically(path, "né")
        assert reader.read() == "old"
    assert path.read_bytes() == "né".encode()
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_keeps_the_old_content(needs_root, cannot_run, python, tmp_path):
    # In a mount namespace, so that the mount ends with the process.
    mount = 'mount -t tmpfs -o size=64k tmpfs "$0" && exec "$@"'
    on_small_disk = ["unshare", "--mount", "sh", "-c", mount, tmp_path]
    if (trial := python("", through=on_small_disk)).returncode:
        cannot_run(f"cannot mount a tmpfs: {trial.stderr}")
    code = """
        import errno, os, pathlib, sys
        from harness.core.files import write_atomically
        path = pathlib.Path(sys.argv[1], "results.json")
        write_atomically(path, "old")
        try:
            write_atomically(path, "new" * 1_000_000)
        except OSError as error:
            print(errno.errorcode[error.errno], path.read_text()[:9], *os.listdir(path.parent))
    """
    assert python(code, tmp_path, through=on_small_disk).stdout == "ENOSPC old results.json\n"


def test_a_held_lock_is_waited_for_only_until_the_deadline(tmp_path, clock):
    path = tmp_path / "locks/image"
    with (
        locked(path, "building", 60),
        pytest.raises(WaitTimeout, match="60 s waiting for another run to finish building"),
        locked(path, "building", 60),
    ):
        pass


def test_an_error_frees_the_lock(tmp_path, clock):
    with pytest.raises(KeyError), locked(tmp_path / "lock", "building", 60):
        raise KeyError
    with locked(tmp_path / "lock", "building", 60):
        assert clock.now == 0
