"""Helm's own records of a release, which it keeps in Secrets. Each call belongs inside a wait."""

import base64
import gzip
import json
from dataclasses import dataclass
from urllib.parse import quote

from harness.core.kube import Json, Kube
from harness.core.waits import NotYet
from harness.spec import Values

_PENDING = "status in (pending-install,pending-upgrade,pending-rollback)"


@dataclass(frozen=True)
class Revision:
    number: int
    values: Values
    """The user's, after Helm has merged in those that it reuses."""
    chart_values: Values


@dataclass(frozen=True)
class Release:
    name: str
    namespace: str

    def deployed(self, api: Kube) -> Revision:
        records = self._records(api, "status=deployed")
        if not records:
            raise NotYet(f"Helm has no deployed revision of {self.name}")
        newest = max(records, key=_number)
        packed = base64.b64decode(base64.b64decode(newest["data"]["release"]))
        record = json.loads(gzip.decompress(packed))
        chart_values = record.get("chart", {}).get("values") or {}
        return Revision(_number(newest), record.get("config") or {}, chart_values)

    def exists(self, api: Kube) -> bool:
        return bool(api.metadata(self._selecting("status")))

    def drop_pending(self, api: Kube) -> list[str]:
        """A Helm that was cut off leaves a record that blocks all later ones. Says what went.

        Deleting it, unlike a rollback, also serves a first install and restarts no pod.
        """
        records = self._records(api, _PENDING)
        for record in records:
            api.delete(f"{self._secrets}/{record['metadata']['name']}")
        return [
            f"revision {_number(each)} of {self.name} was stuck in "
            f"{each['metadata']['labels']['status']}, so its record was dropped"
            for each in records
        ]

    @property
    def _secrets(self) -> str:
        return f"/api/v1/namespaces/{self.namespace}/secrets"

    def _records(self, api: Kube, selector: str) -> list[Json]:
        return api.items(self._selecting(selector))

    def _selecting(self, selector: str) -> str:
        return f"{self._secrets}?labelSelector={quote(f'owner=helm,name={self.name},{selector}')}"


def _number(record: Json) -> int:
    return int(record["metadata"]["labels"]["version"])
