"""The Kubernetes API as plain JSON. Every call has a time limit, and belongs inside a wait."""

import json
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.core.errors import InfrastructureError
from harness.core.kubeconfig import Context, KubeconfigError
from harness.core.scratch import lasting_scratch_folder
from harness.core.waits import NotYet

Json = dict[str, Any]

_CONNECT_AND_READ_SECONDS = (5, 15)
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_RENEW_EARLY = timedelta(seconds=10)


class ApiUnavailable(NotYet):
    """The API server did not answer. As a NotYet, it is ridden out by any wait."""


class ApiRefusal(InfrastructureError):
    def __init__(self, request: str, status: int, reason: str) -> None:
        self.status = status
        self.reason = reason
        super().__init__(f"{request} was refused with status {status}: {reason}")


class Kube:
    def __init__(self, kubeconfig: Path | Context) -> None:
        self._context = kubeconfig if isinstance(kubeconfig, Context) else Context.read(kubeconfig)
        self._connect()

    def get(self, path: str) -> Json | None:
        """The object, or None if there is none."""
        text = self._request("GET", path, tolerated=HTTPStatus.NOT_FOUND)
        return None if text is None else dict(json.loads(text))

    def items(self, path: str) -> list[Json]:
        return list((self.get(path) or {}).get("items") or [])

    def metadata(self, path: str) -> list[Json]:
        """Like `items`, but the server may leave out all except each one's metadata."""
        text = self._request("GET", path, tolerated=HTTPStatus.NOT_FOUND, accept=_METADATA_ONLY)
        return list(json.loads(text or "{}").get("items") or [])

    def text(self, path: str) -> str:
        """For logs."""
        return self._request("GET", path) or ""

    def create(self, path: str, body: Json) -> Json | None:
        """Safe to repeat: an object that already exists is left as it is, and gives None."""
        text = self._request("POST", path, body, tolerated=HTTPStatus.CONFLICT)
        return None if text is None else dict(json.loads(text))

    def patch(self, path: str, body: Json) -> Json:
        text = self._request("PATCH", path, body, content_type="application/merge-patch+json")
        return dict(json.loads(text or "{}"))

    def delete(self, path: str) -> None:
        self._request("DELETE", path, tolerated=HTTPStatus.NOT_FOUND)

    def _connect(self) -> None:
        from kubernetes import client, config  # takes a second

        context, self._expiry = self._context.signed_in()
        settings = client.Configuration()
        try:
            config.load_kube_config_from_dict(
                context.as_kubeconfig(),
                client_configuration=settings,
                persist_config=False,
                temp_file_path=str(lasting_scratch_folder()),  # it writes the client's key there
            )
        except (config.ConfigException, OSError, ValueError) as error:
            raise KubeconfigError(f"cannot use the context {context.name}: {error}") from error
        settings.retries = 0
        is_local = urlsplit(settings.host).hostname in ("127.0.0.1", "::1", "localhost")
        if is_local and not context.cluster.get("proxy-url"):
            settings.proxy = None  # as kubectl and Helm do
        self.client = client.ApiClient(settings)

    def _request(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        tolerated: int | None = None,
        content_type: str = "application/json",
        accept: str = "*/*",
    ) -> str | None:
        from kubernetes.client import ApiException
        from urllib3.exceptions import HTTPError

        if self._expiry and self._expiry - datetime.now(UTC) < _RENEW_EARLY:
            self._connect()
        try:
            request = self.client.param_serialize(
                method,
                path,
                header_params={"Content-Type": content_type, "Accept": accept},
                body=body,
                auth_settings=["BearerToken"],
            )
            response = self.client.call_api(*request, _request_timeout=_CONNECT_AND_READ_SECONDS)
            text: str = response.read().decode(errors="replace")
        except (HTTPError, ApiException, OSError) as error:
            reason = getattr(error, "reason", None) or error
            raise ApiUnavailable(f"the API server does not answer: {reason}") from error
        if response.status == tolerated:
            return None
        if response.status < HTTPStatus.BAD_REQUEST:
            return text
        if response.status >= HTTPStatus.TOO_MANY_REQUESTS:
            raise ApiUnavailable(f"the API server answers {response.status}: {_message(text)}")
        if response.status == HTTPStatus.FORBIDDEN and " cannot " in text:
            # A restarted server denies everyone until it has loaded its roles.
            raise ApiUnavailable(f"the API server denies access: {_message(text)}")
        raise ApiRefusal(f"{method} {path}", response.status, _message(text))


def _message(text: str) -> str:
    try:
        return str(json.loads(text)["message"])
    except (ValueError, KeyError, TypeError):
        return text[:300]
