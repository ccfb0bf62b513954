"""The GPU stack on one cluster."""

import json
import math
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.core.cluster import Cluster
from harness.core.errors import InputError, Problem
from harness.core.kube import ApiUnavailable
from harness.core.paths import shipped
from harness.core.results import StackState
from harness.core.waits import Deadline
from harness.embedded.programs import program
from harness.releases import helm_values, merge_values
from harness.spec import ClusterSpec, Values
from harness.stack import blame, helm, hosts, sources
from harness.stack.ansible import run_playbook
from harness.stack.ansible_events import PlaybookError
from harness.stack.arguments import read_axes
from harness.stack.convergence import wait_until_converged
from harness.stack.pod_troubles import pull_failures
from harness.stack.readback import read_state
from harness.stack.workloads import NAMESPACE, Workloads, live_pods

_READ_BACK_SECONDS = 30


class Stack:
    def __init__(self, cluster: Cluster, spec: ClusterSpec, log_dir: Path) -> None:
        self._cluster, self._spec, self._log_dir = cluster, spec, log_dir.absolute()
        self._has_driver = False
        self._user_values: Values | None = None
        self._hops = 0
        self.values = merge_values(cluster.values, sources.base_values(spec))
        """All that Helm was last given."""
        self.state: StackState | None = None
        """What was read back after the last install or upgrade, if that converged."""

    def install_driver(self) -> None:
        """Prepare the nodes only. A later install() leaves the driver as it finds it."""
        self._play(["driver", "toolkit"], {}, Deadline(self._spec.timeouts.install))
        self._has_driver = True

    def install(
        self, version: str, values: Mapping[str, Any] | None = None, **axes: bool | str
    ) -> StackState:
        point = read_axes(version, axes)
        roles = ["toolkit", "operator"] if self._has_driver else ["driver", "toolkit", "operator"]
        user_values = helm_values(point, values or {})
        return self._deploy(point.operator[0], user_values, roles, self._spec.timeouts.install)

    def upgrade(
        self, version: str, values: Mapping[str, Any] | None = None, **axes: bool | str
    ) -> StackState:
        """Given neither values nor axes, it carries the previous ones to the new version."""
        point = read_axes(version, axes)
        if self._user_values is None:
            problem = Problem("upgrade()", None, "nothing is installed", "Call install() first.")
            raise InputError([problem])
        carried = values is None and not axes
        user_values = self._user_values if carried else helm_values(point, values or {})
        seconds = self._spec.timeouts.upgrade
        return self._deploy(point.operator[0], user_values, ["operator"], seconds)

    def _deploy(
        self, version: str, user_values: Values, roles: Sequence[str], seconds: float
    ) -> StackState:
        cluster, spec = self._cluster, self._spec
        values = merge_values(
            cluster.values, cluster.values_at(version), sources.base_values(spec), user_values
        )
        if problems := sources.refusals(spec, version, values):
            raise InputError(problems)
        with tempfile.TemporaryDirectory(prefix="gpu-harness-chart-") as folder:
            chart = sources.chart(spec, version, Path(folder))
            helm.check_chart(chart, version, Path(folder))
            deadline = Deadline(seconds)
            before = cluster.wait_for("the API", lambda: Workloads.read(cluster.api), deadline)
            self.values, self.state = values, None
            release = {"operator_chart": chart, "operator_values_file": self._save_values(version)}
            self._play(roles, release, deadline)
        self._has_driver, self._user_values = True, user_values
        wait_until_converged(cluster, version, before, deadline)
        self.state = cluster.wait_for(
            "the stack's effective settings",
            lambda: read_state(cluster, values),
            Deadline(_READ_BACK_SECONDS),
        )
        return self.state

    def _save_values(self, version: str) -> Path:
        self._hops += 1
        self._log_dir.mkdir(parents=True, exist_ok=True)
        path = self._log_dir / f"values-{self._hops}-{version}.json"
        # Helm reads this as YAML, which has no surrogate pairs.
        path.write_text(json.dumps(self.values, indent=2, ensure_ascii=False), encoding="utf-8")
        return path

    def _play(self, roles: Sequence[str], release: Mapping[str, Path], deadline: Deadline) -> None:
        cluster, pulls = self._cluster, blame.PullWatch()

        def watch() -> None:
            """Helm would wait out the deadline for a hook whose image cannot be had."""
            try:
                pulls.check(pull_failures(live_pods(cluster.api)))
            except ApiUnavailable:
                cluster.check_alive()

        variables = {
            "helm": program("helm"),
            "kubectl": program("kubectl"),
            "kubeconfig": cluster.kubeconfig.absolute(),
            "timeout_seconds": math.ceil(deadline.seconds),
            **hosts.role_variables(self._spec, None, self.values),
            "operator_namespace": NAMESPACE,
            **release,
        }
        try:
            run_playbook(
                shipped("playbooks") / "stack.yml",
                gpu_nodes={
                    node.name: hosts.node_variables(self._spec, node) for node in cluster.gpu_nodes
                },
                variables=variables,
                tags=roles,
                environment=cluster.environment,
                deadline=deadline,
                log=self._log_dir / "ansible.log",
                watch=watch,
            )
        except PlaybookError as error:
            raise blame.for_playbook(cluster, error) from None
