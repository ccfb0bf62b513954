"""A user's mirror of one of NVIDIA's apt repositories."""

import re
from typing import Any

from harness.spec import readers
from harness.spec.text import why_unreadable
from harness.spec.tree import Model, Node

_MAX_KEY_BYTES = 32 * 1024
_URL = re.compile(r"(https?://[^\s/]+|file:(//)?/)[^\s#\[\]]*")
_WORD = re.compile(r"[A-Za-z0-9_.+/-]+")
_ARMOUR = b"-----BEGIN PGP PUBLIC KEY BLOCK-----"
_PUBLIC_KEY_PACKETS = (b"\x98", b"\x99", b"\x9a", b"\xc6")
_REQUIRED = {"url": "https://mirror.example/nvidia", "key": "mirror-key.asc"}


class AptRepository(Model):
    url: str
    key: bytes
    suite: str = "/"
    """One that ends in a slash is flat, as NVIDIA's are."""
    components: tuple[str, ...] = ()


def read_repository(node: Node) -> AptRepository:
    fields: dict[str, readers.Reader[Any]] = {
        "url": _read_url,
        "key": _read_key,
        "suite": _read_word,
        "components": readers.list_of(_read_word),
    }
    repository = AptRepository(**readers.mapping_of("a repository", fields, _REQUIRED)(node))
    if repository.suite.endswith("/") == bool(repository.components):
        advice = "Give both, as in `suite: stable` and `components: [main]`, or neither."
        raise node.error("a repository's suite and components go together", advice)
    return repository


def _read_url(node: Node) -> str:
    url = readers.text(node)
    if re.search(r"//[^/]*@", url):
        advice = "Put it in /etc/apt/auth.conf.d on the hosts, where no log shows it."
        raise node.error("the repository's URL holds a login", advice)
    if not _URL.fullmatch(url):
        advice = "Start it with https://, http:// or file:/, and leave out spaces."
        raise node.error(f"{node.describe()} is not a repository's URL", advice)
    return url.rstrip("/")


def _read_key(node: Node) -> bytes:
    path = readers.path_beside_file(node)
    if reason := why_unreadable(path):
        raise node.error(f"the key {path} {reason}", "Paths are relative to this file.")
    with path.open("rb") as file:
        key = file.read(_MAX_KEY_BYTES + 1)
    is_public = key.lstrip().startswith(_ARMOUR) or key.startswith(_PUBLIC_KEY_PACKETS)
    if not is_public or b"PRIVATE KEY" in key or len(key) > _MAX_KEY_BYTES:
        advice = "Write it with `gpg --armor --export KEY`."
        raise node.error(f"{path} is not an OpenPGP public key of 32 KiB or less", advice)
    return key


def _read_word(node: Node) -> str:
    if not _WORD.fullmatch(word := readers.text(node)):
        raise node.error(f"{node.describe()} is not a suite or component", "Give one word.")
    return word
