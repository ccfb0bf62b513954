"""Who makes the cluster."""

from harness.providers.base import Check, Provider
from harness.providers.existing import Existing
from harness.providers.kind import Kind
from harness.providers.kops import Kops
from harness.providers.rke2 import Rke2

__all__ = ["PROVIDERS", "Check", "Provider"]

PROVIDERS: dict[str, type[Provider]] = {
    "kind": Kind,
    "rke2": Rke2,
    "kops": Kops,
    "existing": Existing,
}
