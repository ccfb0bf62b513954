"""Installs and upgrades a GPU stack through playbooks, and decides when it has converged."""

from harness.stack.installation import Stack
from harness.stack.sources import (
    base_values,
    image_archives,
    needs_registry,
    prepare,
    probe_image,
    substituted,
)
from harness.stack.workloads import NAMESPACE

__all__ = [
    "NAMESPACE",
    "Stack",
    "base_values",
    "image_archives",
    "needs_registry",
    "prepare",
    "probe_image",
    "substituted",
]
