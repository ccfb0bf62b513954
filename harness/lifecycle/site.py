"""Hands out clusters, and sees that each one is deleted."""

import contextlib
import logging
import secrets
from collections.abc import Iterator

from harness import stack
from harness.core.cluster import Cluster
from harness.core.errors import InfrastructureError, InputError, Problem
from harness.core.interrupts import uninterrupted
from harness.core.paths import cache_dir
from harness.core.state import ClusterRecord, read_record, recorded_names
from harness.providers import PROVIDERS
from harness.spec import ClusterSpec, Timeouts

log = logging.getLogger(__name__)


class SiteUnusable(InfrastructureError):
    """No cluster can be made, so there is no point in trying another cell."""


def new_run_id() -> str:
    return secrets.token_hex(3)


class Site:
    """One process's use of a cluster file."""

    def __init__(
        self, spec: ClusterSpec, run_id: str, *, keep: bool = False, confirmed: bool = False
    ) -> None:
        self.spec = spec
        self.provider = PROVIDERS[spec.provider](spec)
        self._run_id = run_id
        self._keep = keep
        self._confirmed = confirmed
        self._held = 0
        self._cleanup = contextlib.ExitStack()
        self._opened = False
        self._failure: SiteUnusable | None = None

    def refusals(self, clusters: int = 1) -> list[Problem]:
        """Why that many clusters may not exist at once. Touches nothing."""
        problems, source = [], str(self.spec.path)
        if (cost := self.provider.cost) is not None and not self._confirmed:
            advice = "To accept that, pass --yes (--gpu-yes to pytest)."
            problems.append(Problem(source, None, f"each cluster is billed for {cost}", advice))
        if (most := self.provider.most_clusters) is not None and clusters > most:
            message = f"has room for {most} cluster{'s' * (most != 1)} at a time, not {clusters}"
            advice = f"Use -n {most} or less, and --keep with no more cells than that."
            problems.append(Problem(source, None, message, advice))
        return problems

    def open(self, clusters: int = 1) -> None:
        """Check the machine, then fetch and build what all clusters share. Tried only once."""
        if self._failure:
            raise self._failure
        if problems := self.refusals(self._held + clusters):
            raise InputError(problems)
        try:
            failed = [check for check in self.provider.checks(clusters) if not check.ok]
            if failed:
                raise InfrastructureError("\n".join(f"{c.name}: {c.detail}" for c in failed))
            if not self._opened:
                log.info("programs and images go into %s; nothing else is installed", cache_dir())
                self.provider.open(self._cleanup)
                stack.prepare(self.spec)
                self._opened = True
        except (InfrastructureError, OSError) as error:
            self._failure = SiteUnusable(error)
            raise self._failure from error

    @contextlib.contextmanager
    def lease(self) -> Iterator[Cluster]:
        """A fresh cluster. It is deleted even with `keep` if the block raises."""
        self.open()
        record = ClusterRecord(
            name=f"gpu-harness-{self._run_id}-{secrets.token_hex(2)}",
            provider=self.spec.provider,
            cluster_file=self.spec.path,
            run=self._run_id,
            keep=self._keep,
            location=self.provider.location,
        )
        kept = False
        with record.owned():
            self._held += 1
            try:
                log.info("creating the cluster %s", record.name)
                yield self.provider.create(record)
                kept = self._keep
            finally:
                if kept:
                    log.info("kept %s, with the kubeconfig %s", record.name, record.kubeconfig)
                    log.info("to delete it: gpu-harness down %s", record.name)
                else:
                    self._held -= 1
                    delete_cluster(record, self.spec.timeouts)

    def delete_leftovers(self) -> list[str]:
        """Delete what a dead worker or a failed teardown left of this run. Returns the failures."""
        failures = []
        for name in recorded_names():
            if name.startswith(f"gpu-harness-{self._run_id}-"):
                try:
                    if not (record := read_record(name)).keep:
                        delete_cluster(record, self.spec.timeouts)
                except InfrastructureError as error:
                    failures.append(str(error))
        return failures

    def close(self) -> None:
        with uninterrupted():
            self._cleanup.close()


def delete_cluster(record: ClusterRecord, timeouts: Timeouts) -> None:
    if record.provider not in PROVIDERS:
        raise InfrastructureError(
            f"the cluster {record.name} needs a release that has the provider {record.provider}"
        )
    with uninterrupted():
        log.info("deleting the cluster %s", record.name)
        try:
            PROVIDERS[record.provider].delete(record, timeouts.teardown)
        except (InfrastructureError, OSError) as error:
            raise InfrastructureError(
                f"the cluster {record.name} may still exist: {error}\n"
                f"  To finish, run: gpu-harness down {record.name}"
            ) from error
        record.forget()
