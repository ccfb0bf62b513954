"""Faults that a scenario can name. Each is set up for real, diagnosed, fixed and probed."""

from harness.faults.bench import Bench
from harness.faults.catalog import FAULTS, scenario_problems, skip_reason
from harness.faults.drill import run_faults

__all__ = ["FAULTS", "Bench", "run_faults", "scenario_problems", "skip_reason"]
