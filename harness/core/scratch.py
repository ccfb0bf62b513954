"""Marks this process's temporary folders and children, so that `gc` finds them after a kill."""

import atexit
import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

OWNER = secrets.token_hex(4)
OWNER_VARIABLE = "GPU_HARNESS_OWNER"


def job_name() -> str | None:
    """The CI job that this process works for, so that `gc --job` can tell its leftovers apart."""
    return os.environ.get("GPU_HARNESS_JOB") or None


def scratch_prefix(owner: str) -> str:
    return f"gpu-harness-{owner}-"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that only this user can read."""
    with tempfile.TemporaryDirectory(prefix=scratch_prefix(OWNER)) as name:
        yield Path(name)


@cache
def lasting_scratch_folder() -> Path:
    """The same, but it stays until this process ends."""
    name = tempfile.mkdtemp(prefix=scratch_prefix(OWNER))
    atexit.register(shutil.rmtree, name, ignore_errors=True)
    return Path(name)
