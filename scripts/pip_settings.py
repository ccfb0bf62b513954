"""Hands the user's pip settings to uv, which reads none of them."""

import ast
import os
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

_WEAKEST_FIRST = ("global", "install", ":env:")


def uv_settings(python: Path) -> tuple[dict[str, str], list[str]]:
    """Variables and options for `uv pip`. What the user has set for uv itself wins."""
    pip = _pip_settings(python)
    own_index = "UV_INDEX_URL" in os.environ
    env = {
        "UV_DEFAULT_INDEX": "" if own_index else pip.get("index-url", ""),
        "UV_INDEX": " ".join(_present(pip.get("extra-index-url", ""))),
        "UV_FIND_LINKS": ",".join(_present(pip.get("find-links", ""))),
        # As pip does. The lock's hashes decide which files are accepted.
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "UV_SYSTEM_CERTS": "true",
        "SSL_CERT_FILE": pip.get("cert") or os.environ.get("REQUESTS_CA_BUNDLE", ""),
        "ALL_PROXY": pip.get("proxy", ""),
    }
    no_index = pip.get("no-index", "").lower() in ("1", "true", "yes", "on")
    unset = {name: value for name, value in env.items() if value and name not in os.environ}
    return unset, ["--no-index"] if no_index else []


def _pip_settings(python: Path) -> dict[str, str]:
    listing = subprocess.run(
        [python, "-m", "pip", "config", "list"], capture_output=True, text=True, check=False
    ).stdout
    entries = [line.partition("=") for line in listing.splitlines()]
    return {
        key.removeprefix(f"{section}."): ast.literal_eval(value)
        for section in _WEAKEST_FIRST
        for key, _, value in entries
        if key.startswith(f"{section}.")
    }


def _present(locations: str) -> list[str]:
    """pip passes over a folder that is missing, where uv would stop."""
    return [
        location
        for location in locations.split()
        if urlsplit(location).scheme not in ("", "file")
        or Path(unquote(urlsplit(location).path)).exists()
    ]
