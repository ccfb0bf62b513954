"""Finds out what an image's tag stands for, with no engine and no pull."""

import base64
import contextlib
import json
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import requests

from harness.core.errors import InfrastructureError

_SECONDS = 15
_DOCKER_HUB = "docker.io"
_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


class ImageName(NamedTuple):
    host: str
    repository: str
    tag: str

    @classmethod
    def read(cls, image: str) -> Self:
        host, slash, rest = image.partition("/")
        if not slash or not ("." in host or ":" in host or host == "localhost"):
            host, rest = _DOCKER_HUB, image
        if host == _DOCKER_HUB and "/" not in rest:
            rest = f"library/{rest}"
        repository, _, tag = rest.partition(":")
        return cls(host, repository, tag or "latest")


def digest_of(name: ImageName, pull_secret: Path | None) -> str:
    host = f"registry-1.{_DOCKER_HUB}" if name.host == _DOCKER_HUB else name.host
    is_plain = urlsplit(f"//{host}").hostname in ("localhost", "127.0.0.1", "::1")
    url = f"{'http' if is_plain else 'https'}://{host}/v2/{name.repository}/manifests/{name.tag}"
    headers = {"Accept": ", ".join(_MANIFESTS)}
    try:
        answer = requests.head(url, headers=headers, timeout=_SECONDS, allow_redirects=True)
        if answer.status_code == requests.codes.unauthorized:
            challenge = answer.headers.get("WWW-Authenticate", "")
            headers |= _authorization(challenge, _login(name.host, pull_secret))
            answer = requests.head(url, headers=headers, timeout=_SECONDS, allow_redirects=True)
        answer.raise_for_status()
        return answer.headers["Docker-Content-Digest"]
    except requests.HTTPError as error:
        raise InfrastructureError(f"{host} answered {error.response.status_code}") from error
    except (requests.RequestException, LookupError, ValueError) as error:
        raise InfrastructureError(f"{host} gave no digest ({type(error).__name__})") from error


def images_in(archives: Iterable[Path]) -> set[ImageName]:
    """An archive that does not list its tags as `docker save` does gives none."""
    names: set[ImageName] = set()
    unlisted = (OSError, tarfile.TarError, KeyError, TypeError, ValueError)
    for archive in archives:
        with contextlib.suppress(*unlisted), tarfile.open(archive) as tar:
            if manifest := tar.extractfile("manifest.json"):
                for image in json.load(manifest):
                    names.update(map(ImageName.read, image["RepoTags"] or ()))
    return names


def _login(host: str, pull_secret: Path | None) -> dict[str, str]:
    auths = json.loads(pull_secret.read_bytes())["auths"] if pull_secret else {}
    for address, entry in auths.items():
        if address.rpartition("://")[2].partition("/")[0].removeprefix("index.") == host:
            pair = f"{entry.get('username')}:{entry.get('password')}"
            basic = entry.get("auth") or base64.b64encode(pair.encode()).decode()
            return {"Authorization": f"Basic {basic}"}
    return {}


def _authorization(challenge: str, login: dict[str, str]) -> dict[str, str]:
    scheme, _, fields = challenge.partition(" ")
    if scheme.lower() != "bearer":
        return login
    query = parse_keqv_list(parse_http_list(fields))
    answer = requests.get(query.pop("realm"), params=query, headers=login, timeout=_SECONDS)
    answer.raise_for_status()
    granted = answer.json()
    return {"Authorization": f"Bearer {granted.get('token') or granted['access_token']}"}
