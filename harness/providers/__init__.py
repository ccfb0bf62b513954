"""Who makes the cluster. No other package knows a provider's name."""

from harness.providers.base import Check, Provider
from harness.providers.kind import Kind

__all__ = ["PROVIDERS", "Check", "Provider"]

PROVIDERS: dict[str, type[Provider]] = {"kind": Kind}
