from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

FOLDER = Path(__file__).parent


def read_shipped(path: Path) -> Any:
    """Every scalar is text. The checking reader takes 20 times as long, so a test runs that."""
    return yaml.load(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
