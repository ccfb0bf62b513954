"""Carries a plan from the controller to its workers, which run the same code."""

import io
import pickle
from pathlib import Path
from typing import Any


def pickled(thing: object) -> bytes:
    """Readable by any supported Python: releases differ in the module that defines Path."""
    buffer = io.BytesIO()
    _Pickler(buffer, protocol=5).dump(thing)
    return buffer.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        return (_path, (str(thing),)) if isinstance(thing, Path) else NotImplemented


def _path(text: str) -> Path:
    return Path(text)
