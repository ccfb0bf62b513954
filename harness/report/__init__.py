"""Renders a run's results as files and for the terminal."""

from harness.report.files import Checkpoints, remove_results, write_results
from harness.report.terminal import print_summary

__all__ = ["Checkpoints", "print_summary", "remove_results", "write_results"]
