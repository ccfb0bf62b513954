"""Names the cause of a failure from evidence, with rules that are data."""

from harness.diagnosis.evidence import Evidence, Finding
from harness.diagnosis.ranking import Diagnosis, diagnose
from harness.diagnosis.reading import Reader
from harness.diagnosis.rulebook import Rulebook, load_rules

__all__ = ["Diagnosis", "Evidence", "Finding", "Reader", "Rulebook", "diagnose", "load_rules"]
