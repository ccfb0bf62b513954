"""Reaches a host through any command that runs its arguments there, such as `kubectl exec`."""

import shlex
import subprocess
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: prefixed
short_description: Run tasks behind a command prefix
description: The prefix must pass on standard input, output and the exit status.
options:
  prefix:
    description: The words that go before each program.
    type: list
    elements: str
    required: true
    vars:
      - name: command_prefix
"""


class Connection(ConnectionBase):
    transport = "prefixed"
    has_pipelining = True

    def _connect(self) -> "Connection":
        return self

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        if not (prefix := self.get_option("prefix")):
            raise AnsibleError("command_prefix is empty, so the task would run on this machine")
        argv = [*prefix, "sh", "-c", cmd]
        done = subprocess.run(argv, input=in_data or b"", capture_output=True, check=False)
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path: str, out_path: str) -> None:
        self._transfer(f"cat >{shlex.quote(out_path)}", Path(in_path).read_bytes())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        Path(out_path).write_bytes(self._transfer(f"cat {shlex.quote(in_path)}"))

    def close(self) -> None:
        """Each command has a connection of its own."""

    def _transfer(self, command: str, content: bytes | None = None) -> bytes:
        status, stdout, stderr = self.exec_command(command, content)
        if status:
            raise AnsibleError(f"`{command}` failed: {stderr.decode(errors='replace')}")
        return stdout
