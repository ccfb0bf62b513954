"""The record of each cluster, written before the cluster is, so that none is forgotten."""

import contextlib
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import filelock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.core.errors import InfrastructureError
from harness.core.files import write_atomically
from harness.core.paths import state_dir


class ClusterRecord(BaseModel):
    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    format_version: Literal[1] = Field(default=1, alias="schema")
    name: str
    provider: str
    cluster_file: Path
    run: str
    keep: bool
    location: dict[str, str]
    """What the provider needs to find the cluster again."""
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def folder(self) -> Path:
        return _folder(self.name)

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    @contextlib.contextmanager
    def owned(self) -> Iterator[None]:
        """Save the record, and mark the cluster as in use until the block or the process ends."""
        self.folder.mkdir(mode=0o700, parents=True)
        with filelock.FileLock(self.folder / "owner", timeout=10):
            write_atomically(self.folder / "record.json", self.model_dump_json(indent=2))
            yield

    def forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def recorded_names() -> list[str]:
    return sorted(file.parent.name for file in state_dir().glob("clusters/*/record.json"))


def is_in_use(name: str) -> bool:
    try:
        with filelock.FileLock(_folder(name) / "owner", blocking=False):
            return False
    except filelock.Timeout:
        return True


def read_record(name: str) -> ClusterRecord:
    file = _folder(name) / "record.json"
    try:
        return ClusterRecord.model_validate_json(file.read_bytes())
    except (OSError, ValidationError) as error:
        raise InfrastructureError(
            f"cannot read {file}; it is damaged, or a newer release wrote it.\n"
            f"  If its cluster is gone, delete the folder {file.parent}."
        ) from error


def _folder(name: str) -> Path:
    return state_dir() / "clusters" / name
