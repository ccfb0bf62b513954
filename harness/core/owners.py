"""The record of each running harness process, which leads `gc` to what a killed one left."""

import contextlib
import os
import secrets
import shutil
import signal
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import filelock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.core.files import is_locked, write_atomically
from harness.core.paths import state_dir
from harness.core.process import run
from harness.core.scratch import OWNER, OWNER_VARIABLE, job_name, scratch_prefix
from harness.core.waits import Deadline, NotYet, wait_for

_STOP_SECONDS = 20


class OwnerRecord(BaseModel):
    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    format_version: Literal[1] = Field(default=1, alias="schema")
    name: str = Field(pattern=r"^[0-9a-f]+$")
    owner: str = Field(pattern=r"^[0-9a-f]{8}$")
    run: str
    temporary_folder: Path
    job: str | None = None
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def folder(self) -> Path:
        return state_dir() / "processes" / self.name

    def scratch_folders(self) -> list[Path]:
        return sorted(self.temporary_folder.glob(f"{scratch_prefix(self.owner)}*"))

    def sweep(self) -> None:
        """Only for a dead process. Safe to repeat."""
        _stop_orphans(self.owner)
        for folder in (*self.scratch_folders(), self.folder):
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(folder)


@contextlib.contextmanager
def tracked(run_id: str) -> Iterator[None]:
    """If this process is killed inside the block, `dead_owners` finds it."""
    temporary = Path(tempfile.gettempdir())
    name = secrets.token_hex(6)
    record = OwnerRecord(
        name=name, owner=OWNER, run=run_id, temporary_folder=temporary, job=job_name()
    )
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # a full disk must not stop `down` and `gc`
            record.folder.mkdir(mode=0o700, parents=True)
            held.enter_context(filelock.FileLock(record.folder / "owner", timeout=10))
            held.callback(shutil.rmtree, record.folder, ignore_errors=True)
            write_atomically(record.folder / "record.json", record.model_dump_json(indent=2))
        yield


def dead_owners() -> list[OwnerRecord]:
    """A record that a newer release wrote is left to that release."""
    found = []
    for file in sorted(state_dir().glob("processes/*/record.json")):
        # Read second: a process that ends well removes its record before it lets go.
        if not is_locked(file.with_name("owner")):
            with contextlib.suppress(OSError, ValidationError):
                found.append(OwnerRecord.model_validate_json(file.read_bytes()))
    return found


def orphans(owner: str) -> list[int]:
    """The running descendants of that process. They carry its mark, however far they detached."""
    mark = f"{OWNER_VARIABLE}={owner}"
    return [pid for pid, variables in _environments() if mark in variables and pid != os.getpid()]


def _stop_orphans(owner: str) -> None:
    """Left running, a kind, Ansible or Helm would create again what is about to be deleted."""

    def kill() -> None:
        found = orphans(owner)
        for pid in found:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        if found:
            raise NotYet(f"still running: {', '.join(map(str, found))}")

    wait_for("a killed run's programs to end", kill, Deadline(_STOP_SECONDS), interval=0.1)


def _environments() -> Iterator[tuple[int, list[str]]]:
    if not Path("/proc/self/environ").exists():  # macOS
        for line in run(["ps", "-AEww", "-o", "pid=,command="], timeout=30).stdout.splitlines():
            if (words := line.split()) and words[0].isdigit():
                yield int(words[0]), words[1:]
        return
    for process in Path("/proc").iterdir():
        if process.name.isdigit():
            with contextlib.suppress(OSError):
                yield int(process.name), os.fsdecode((process / "environ").read_bytes()).split("\0")
