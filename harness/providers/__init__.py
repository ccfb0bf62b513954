"""Who makes the cluster. No other package knows a provider's name."""

from importlib import import_module
from importlib.util import find_spec

from harness.providers.base import Check, Provider
from harness.spec import PROVIDER_NAMES

__all__ = ["PROVIDERS", "Check", "Provider"]

PROVIDERS: dict[str, type[Provider]] = {
    name: getattr(import_module(f"{__name__}.{name}"), name.capitalize())
    for name in PROVIDER_NAMES
    if find_spec(f"{__name__}.{name}")
}
