"""The instances as SSH nodes, with host keys that come through the Kubernetes API."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.core.files import write_atomically
from harness.core.kube import ApiRefusal, Json, Kube
from harness.core.process import run
from harness.core.state import ClusterRecord
from harness.core.waits import Deadline, NotYet, wait_for
from harness.providers.kops.manifests import GPU_GROUP, GROUP_LABEL, HOST_KEY_LOG, groups
from harness.providers.ssh import SshError, SshLogin, SshNode
from harness.spec.kops import KopsSpec

# sshd starts long before the kubelet, so a longer wait would only run up the bill.
_SSH_SECONDS = 120
_HOST_KEY = re.compile(r"ssh-ed25519 [A-Za-z0-9+/]{68}(?=\s|$)")


@dataclass(frozen=True)
class Instance:
    id: str
    node_name: str
    group: str
    address: str
    host_key: str


def new_login_key(record: ClusterRecord) -> str:
    """Makes the cluster's own key pair, and returns the public half."""
    key = _key_file(record)
    run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", record.name, "-f", key], timeout=60)
    return key.with_suffix(".pub").read_text().strip()


def find_instances(spec: KopsSpec, record: ClusterRecord, deadline: Deadline) -> list[Instance]:
    api = Kube(record.kubeconfig)

    def look() -> list[Instance]:
        nodes = api.items("/api/v1/nodes")
        found = []
        for group in groups(spec):
            members = [
                n for n in nodes if n["metadata"].get("labels", {}).get(GROUP_LABEL) == group.name
            ]
            if len(members) != group.size:
                raise NotYet(f"the group {group.name} has {len(members)} of {group.size} nodes")
            found += [_instance(api, node, group.name) for node in members]
        return found

    return wait_for("each node's address and host key", look, _short(deadline))


def connect(
    spec: KopsSpec, record: ClusterRecord, instances: list[Instance], deadline: Deadline
) -> list[SshNode]:
    known_hosts = record.folder / "known_hosts"
    write_atomically(known_hosts, "".join(f"{i.address} {i.host_key}\n" for i in instances))

    def node(instance: Instance) -> SshNode:
        login = SshLogin(
            address=instance.address,
            user=spec.ssh_user,
            known_hosts=known_hosts,
            key_file=_key_file(record),
        )
        try:
            architecture = login.run(["uname", "-m"]).stdout.strip()
        except SshError as error:
            raise NotYet(str(error)) from error
        has_gpus = instance.group == GPU_GROUP
        return SshNode(
            name=instance.node_name, has_gpus=has_gpus, architecture=architecture, login=login
        )

    return wait_for(
        "SSH to the nodes", lambda: list(map(node, instances)), _short(deadline), interval=2
    )


def _instance(api: Kube, node: Json, group: str) -> Instance:
    name = node["metadata"]["name"]
    addresses = [
        each["address"]
        for each in node["status"].get("addresses", ())
        if each["type"] == "ExternalIP"
    ]
    if not addresses or not (provider_id := node["spec"].get("providerID")):
        raise NotYet(f"{name} has no public address")
    try:
        key = _HOST_KEY.match(api.text(f"/api/v1/nodes/{name}/proxy/logs/{HOST_KEY_LOG}"))
    except ApiRefusal as refusal:
        raise NotYet(f"{name} has published no host key: {refusal}") from refusal
    if not key:
        raise NotYet(f"/var/log/{HOST_KEY_LOG} on {name} holds no Ed25519 key")
    return Instance(provider_id.rpartition("/")[2], name, group, addresses[0], key[0])


def _short(deadline: Deadline) -> Deadline:
    return Deadline(min(deadline.remaining, _SSH_SECONDS))


def _key_file(record: ClusterRecord) -> Path:
    return record.folder / "ssh-key"
