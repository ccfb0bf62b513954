"""Keeps secrets out of logs, messages and result files."""

import base64
import contextlib
import json
import os
import re
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import quote

REDACTED = "[redacted]"

# Anything shorter would also be found in ordinary text.
_SHORTEST = 6
_SHORTEST_FRAGMENT = 12
_SECRET_WORDS = (
    r"token|secret|passw(?:or)?d|passphrase|credentials?|dockerconfigjson"
    r"|(?:api|access|secret|private|license)_?key(?:_id)?|client_key_data"
)
# The last word decides: `secretName` and `TOKEN_FILE` only say where a secret is.
_SECRET_NAME = re.compile(rf"(?:{_SECRET_WORDS})$|(?:^|_)(?:pass|pat|auth)$")
_NAMES_A_SECRET = re.compile(r"(?:pull|existing|tls|name_of)_?secret$")
# Switches, and words that results are made of: blanking those would only give the secret away.
_HARMLESS = re.compile(
    r"(?i)true|false|enabled|disabled|default|required|optional|nvidia|passed|failed|skipped"
    r"|resource|nothing|emulated|existing|operator|toolkit|containerd|kubernetes"
)
_SECRET_FLAG = r"--[a-z-]*(?:token|secret|password|api-key)"
_BREAK = r"(?:\s|\\+[nr])"
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        rf"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----{_BREAK}*)"
        rf"(?:{_BREAK}*(?:[\w-]+: [\w,-]+|[A-Za-z0-9+/=]+))+",
        r"(?i)(\bbearer )(?=[a-z]*[0-9._~+/-][\w.~+/-])[\w.~+/-]{8,}=*",
        r"""(?i)(\bauthorization\\?["']?: *\\?["']?basic )[\w+/]+=*""",
        r"""(\b(?:client-key-data|(?:id|refresh|access)-token|client-secret|dockerconfigjson)"""
        r"""\\?["']?: *\\?["']?)[\w.~+/-]+=*""",
        r"""(?m)((?:^ *|["'])(?:token|password|auth)\\?["']?: *\\?["']?)"""
        r"""[\w.:~+/-]{8,}=*(?=[\\"']|$)""",
        r"""(://)[^\s/"'<>]*:[^\s/"'<>]+(?=@)""",
        r"(https?://)[\w.~%-]{16,}(?=@)",
        r"(?i)([?&](?:[\w-]*token|[\w-]*signature|sig|x-amz-credential)=)[\w.~%+/=-]+",
        rf"""({_SECRET_FLAG}[= ]'?)[^\s"'\\-][^\s"'\\]{{5,}}""",
        r"""((?:TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)=)[^\s"'\\]{6,}""",
        r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+",  # a JSON web token
    )
]

_registered: set[str] = set()


def register(text: str) -> None:
    """From now on, this process redacts `text`."""
    _registered.add(text)


def redact(text: str) -> str:
    """Redact before cutting a text short: half a secret is no longer recognized."""
    inherited = (value for name, value in os.environ.items() if _is_secret_variable(name, value))
    forms = {form for secret in (*_registered, *inherited) for form in _forms(secret)}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, REDACTED)
    for shape in _SHAPES:
        text = shape.sub(rf"\1{REDACTED}", text)
    return text


def redact_values(values: Any) -> Any:
    """A copy of nested data without its secrets. Those known by their key are also registered."""
    register_values(values)
    return _redacted(values)


def register_values(values: Any) -> None:
    """Register the text under secret-looking keys, and in secret-looking `env` entries."""
    if isinstance(values, Mapping):
        for key, item in values.items():
            if _holds_secret(values, key):
                register(str(item))
            register_values(item)
    elif isinstance(values, list | tuple):
        for flag, item in zip([None, *values], values, strict=False):
            if isinstance(item, str) and re.fullmatch(_SECRET_FLAG, str(flag)) and item[:1] != "-":
                register(item)  # a command line, word by word
            register_values(item)


def _redacted(values: Any) -> Any:
    if isinstance(values, Mapping):
        return {
            key: REDACTED if _holds_secret(values, key) else _redacted(item)
            for key, item in values.items()
        }
    if isinstance(values, list | tuple):
        return [_redacted(item) for item in values]
    return redact(values) if isinstance(values, str) else values


def _holds_secret(holder: Mapping[Any, Any], key: Any) -> bool:
    item = holder[key]
    name = holder.get("name") if key == "value" else key
    is_text = isinstance(item, str | int) and not isinstance(item, bool) and item != ""
    return is_text and _is_secret_name(str(name)) and not _HARMLESS.fullmatch(str(item))


def _is_secret_variable(name: str, value: str) -> bool:
    # GOOGLE_APPLICATION_CREDENTIALS and its like hold a path.
    return _is_secret_name(name) and not (value.startswith("/") and os.path.exists(value))  # noqa: PTH110


@cache
def _is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).lower()
    return bool(_SECRET_NAME.search(words)) and not _NAMES_A_SECRET.search(words)


@cache
def _forms(secret: str) -> frozenset[str]:
    """How programs print it: plain, line by line, escaped, and anywhere inside base64."""
    secret = secret.strip()
    if len(secret) < _SHORTEST or _HARMLESS.fullmatch(secret):
        return frozenset()
    raw = secret.encode(errors="surrogateescape")
    escaped = json.dumps(secret)[1:-1]
    forms = {secret, escaped, json.dumps(escaped)[1:-1], repr(secret)[1:-1], quote(raw, safe="")}
    forms |= {json.dumps(secret, ensure_ascii=False)[1:-1], secret.replace("'", "'\"'\"'")}
    forms.add(base64.b64encode(raw).decode())
    fragments = [line.strip() for line in secret.splitlines() if "-----" not in line]
    for skipped in range(3):
        whole_groups = raw[skipped : len(raw) - (len(raw) - skipped) % 3]
        fragments.append(base64.b64encode(whole_groups).decode())
    with contextlib.suppress(ValueError):
        if (decoded := base64.b64decode(raw, validate=True).decode()).isprintable():
            fragments.append(decoded)
    return frozenset(forms | {each for each in fragments if len(each) >= _SHORTEST_FRAGMENT})
