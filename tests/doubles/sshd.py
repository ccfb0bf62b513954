"""A real sshd on loopback, which lets in this user with a key made for it."""

import contextlib
import getpass
import os
import socket
import subprocess
from pathlib import Path

from harness.core.waits import Deadline, NotYet, wait_for

SSHD = Path("/usr/sbin/sshd")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def sshd_in(folder):
    """Gives an ssh_config in which the host `far` is that server."""
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-f", folder / key], check=True)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    port = free_port()
    (folder / "known_hosts").write_text(f"far {(folder / 'host_key.pub').read_text()}")
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey "{folder}/host_key"
        AuthorizedKeysFile "{folder}/user_key.pub"
        AuthenticationMethods publickey
        PidFile none
        StrictModes no
        UsePAM no
    """)
    (folder / "ssh_config").write_text(f"""
        Host far
            Port {port}
        Host *
            HostName 127.0.0.1
            HostKeyAlias far
            User {getpass.getuser()}
            IdentityFile "{folder}/user_key"
            IdentitiesOnly yes
            UserKnownHostsFile "{folder}/known_hosts"
    """)
    argv = [SSHD, "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log"]
    with subprocess.Popen(argv) as server:

        def listens():
            assert server.poll() is None, (folder / "sshd.log").read_text()
            try:
                socket.create_connection(("127.0.0.1", port), timeout=5).close()
            except OSError as error:
                raise NotYet(str(error)) from None

        try:
            wait_for("sshd", listens, Deadline(60), interval=0.05)
            yield folder / "ssh_config"
        finally:
            server.terminate()
