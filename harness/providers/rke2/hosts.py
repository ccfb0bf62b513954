"""The hosts of a cluster file, with every default filled in."""

import getpass
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.core.errors import Problem
from harness.providers.rke2.inventory import read_inventory
from harness.providers.ssh import SshLogin, SshNode
from harness.spec import ClusterSpec, readers
from harness.spec.rke2 import Rke2Spec
from harness.spec.rke2_hosts import Rke2Host

Role = Literal["server", "agent"]

CONTAINERD_SOCKET = "/run/k3s/containerd/containerd.sock"
DATA = "/var/lib/rancher/rke2"


@dataclass(frozen=True, kw_only=True)
class Host:
    name: str
    role: Role
    login: SshLogin
    has_gpus: bool
    internal_address: str | None
    api_port: int

    @property
    def unit(self) -> str:
        return f"rke2-{self.role}"

    def node(self, architecture: str) -> SshNode:
        return SshNode(
            name=self.name,
            has_gpus=self.has_gpus,
            architecture=architecture,
            login=self.login,
            ansible_variables={
                "toolkit_ctr": f"{DATA}/bin/ctr",
                "toolkit_runtime_is_discovered": True,
            },
            containerd_socket=CONTAINERD_SOCKET,
            containerd_config=f"{DATA}/agent/etc/containerd/config.toml",
            restart_containerd=("systemctl", "restart", self.unit),
        )


def read_hosts(spec: ClusterSpec, section: Rke2Spec) -> list[Host]:
    """The server, then the agents."""
    if section.inventory:
        server, agents = read_inventory(section.inventory)
    else:
        assert section.server
        server, agents = section.server, list(section.agents)
    hosts = [_host(section, server, "server", "server", has_gpus=not agents)]
    for number, agent in enumerate(agents, 1):
        hosts.append(_host(section, agent, "agent", f"agent-{number}", has_gpus=True))
    place = spec.locate("rke2", "inventory" if section.inventory else "server")
    readers.raise_any([Problem(*place, *each) for each in _contradictions(hosts)])
    return hosts


def _host(section: Rke2Spec, host: Rke2Host, role: Role, name: str, *, has_gpus: bool) -> Host:
    ssh = section.ssh
    login = SshLogin(
        address=host.address,
        user=host.user or ssh.user or getpass.getuser(),
        port=host.port or ssh.port or 22,
        key_file=host.key_file or ssh.key_file,
        known_hosts=host.known_hosts or ssh.known_hosts or Path.home() / ".ssh/known_hosts",
        path=(f"{DATA}/bin", "/opt/rke2/bin"),
    )
    return Host(
        name=host.name or name,
        role=role,
        login=login,
        has_gpus=has_gpus if host.has_gpus is None else host.has_gpus,
        internal_address=host.internal_address,
        api_port=host.api_port,
    )


def _contradictions(hosts: list[Host]) -> Iterator[tuple[str, str]]:
    for name, count in Counter(host.name for host in hosts).items():
        if count > 1:
            yield f"{count} hosts are named {name}", "Give each a name of its own."
    for (address, _), count in Counter((h.login.address, h.login.port) for h in hosts).items():
        if count > 1:
            yield f"{address} is listed {count} times", "List it once. A server can have GPUs too."
    if not any(host.has_gpus for host in hosts):
        yield "no host has GPUs", "Set `has_gpus: true` on one."
