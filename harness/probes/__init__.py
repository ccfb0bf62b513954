"""Probe pods, what they saw, and the contract that judges it."""

from harness.probes.judgement import Judgement, judge
from harness.probes.prober import Prober

__all__ = ["Judgement", "Prober", "judge"]
