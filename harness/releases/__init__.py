"""What is known of each operator release, and how a cell becomes Helm values."""

from harness.releases.catalog import Release, known_versions, numbers, release
from harness.releases.feasibility import notes, skip_reason
from harness.releases.settings import Settings, settings_from
from harness.releases.values import helm_values, merge_values

__all__ = [
    "Release",
    "Settings",
    "helm_values",
    "known_versions",
    "merge_values",
    "notes",
    "numbers",
    "release",
    "settings_from",
    "skip_reason",
]
