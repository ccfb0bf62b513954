"""Renders a run's results as files and for the terminal."""

from harness.report.files import write_results
from harness.report.terminal import print_summary

__all__ = ["print_summary", "write_results"]
