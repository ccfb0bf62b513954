"""Keeps the user's own Ansible, Helm and kubectl settings out of a run, and a run out of theirs."""

import os
from pathlib import Path

_PREFIXES = ("ANSIBLE_", "_ANSIBLE_", "AWX_", "HELM_", "KUBECTL_", "KUBERNETES_")
_NAMES = ("KUBECONFIG", "AD_HOC_COMMAND_ID", "ORIGINAL_STDOUT_CALLBACK")


def ignored_variables() -> list[str]:
    return [name for name in os.environ if name.startswith(_PREFIXES) or name in _NAMES]


def private_homes(folder: Path) -> dict[str, str]:
    return {
        "ANSIBLE_HOME": str(folder / "ansible"),
        "ANSIBLE_COLLECTIONS_PATH": str(folder / "ansible/collections"),
        "HELM_CACHE_HOME": str(folder / "helm/cache"),
        "HELM_CONFIG_HOME": str(folder / "helm/config"),
        "HELM_DATA_HOME": str(folder / "helm/data"),
        "KUBECACHEDIR": str(folder / "kube"),
        "KUBECONFIG": os.devnull,
        "KUBERC": "off",
    }
