"""The server's join token and kubeconfig. They travel only on ssh's standard streams."""

import io
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from harness.core.errors import InfrastructureError
from harness.core.files import write_atomically
from harness.core.process import CommandError
from harness.core.secrets import register
from harness.providers.rke2.hosts import DATA, Host

_KUBECONFIG = "/etc/rancher/rke2/rke2.yaml"


def url(address: str, port: int) -> str:
    return f"https://[{address}]:{port}" if ":" in address else f"https://{address}:{port}"


def join_token(server: Host) -> str:
    """The server's own, since it also holds the hash by which an agent knows the server."""
    token = _read_secret(server, f"{DATA}/server/node-token").strip()
    register(token)
    register(token.rpartition(":")[2])
    return token


def save_kubeconfig(server: Host, name: str, file: Path) -> None:
    """Only certificates are taken from the host: a kubeconfig can also name a program to run."""
    yaml = YAML(typ="safe")
    try:
        theirs = yaml.load(_read_secret(server, _KUBECONFIG))
        authority = theirs["clusters"][0]["cluster"]["certificate-authority-data"]
        user = {
            key: theirs["users"][0]["user"][key]
            for key in ("client-certificate-data", "client-key-data")
        }
    except (YAMLError, LookupError, TypeError):
        raise InfrastructureError(f"{_KUBECONFIG} on {server.login} is not RKE2's") from None
    register(user["client-key-data"])
    address = url(server.login.address, server.api_port)
    cluster = {"server": address, "certificate-authority-data": authority}
    ours = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    yaml.default_flow_style = False
    yaml.dump(ours, text := io.StringIO())
    write_atomically(file, text.getvalue())
    file.chmod(0o600)


def _read_secret(server: Host, path: str) -> str:
    try:
        return server.login.run(["cat", path], timeout=30).stdout
    except CommandError as error:  # its message would show whatever had arrived
        reason = error.result.stderr.strip() or "no reply"
        raise InfrastructureError(f"cannot read {path} on {server.login}: {reason}") from None
