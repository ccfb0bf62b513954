"""A scripted API server on loopback, a scripted node, and a clock that sleeps in no time."""

import json
import threading
import time
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.core.cluster import Cluster, Node
from harness.core.errors import InfrastructureError
from harness.core.process import CommandError, Completed
from harness.stack.workloads import OPERANDS, PLUGIN, TOOLKIT


def workload(name, container, image, chart, status):
    metadata = {"name": name, "uid": name, "generation": 1, "labels": {"helm.sh/chart": chart}}
    return {
        "metadata": metadata | {"ownerReferences": [{"kind": "ClusterPolicy"}]},
        "spec": {"template": {"spec": {"containers": [{"name": container, "image": image}]}}},
        "status": {"observedGeneration": 1, **dict.fromkeys(status, 1)},
    }


def pod(app, container, image):
    running = {"running": {"startedAt": datetime.now(UTC).isoformat()}}
    status = {"name": container, "image": image, "ready": True, "restartCount": 0, "state": running}
    return {
        "metadata": {"name": f"{app}-x", "uid": app, "labels": {"app": app}},
        "spec": {"nodeName": "gpu-1"},
        "status": {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [status],
        },
    }


class World:
    """Starts as a settled release. Tests edit it, at once or at a time on the clock."""

    def __init__(self):
        self.is_down, self.is_gone, self.script = False, False, []
        self.settle("25.10.0")

    def settle(self, version):
        chart, counts = f"gpu-operator-v{version}", ("updatedReplicas", "availableReplicas")
        self.operator = workload("gpu-operator", "main", f"r/operator:{version}", chart, counts)
        self.pods = {"operator": pod("gpu-operator", "main", f"r/operator:{version}")}
        self.spec, self.daemonsets = {"daemonsets": {"labels": {"helm.sh/chart": chart}}}, {}
        counts = ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
        for each in OPERANDS:
            names = (each.daemonset, each.container, f"r/{each.key}:{version}")
            self.spec[each.key] = {"repository": "r", "image": each.key, "version": version}
            self.daemonsets[each.key] = workload(*names, chart, counts)
            self.pods[each.key] = pod(*names)
        self.report("ready", "Ready", "Reconciled")
        self.node = {
            "conditions": [{"type": "Ready", "status": "True"}],
            "allocatable": {"nvidia.com/gpu": "8"},
        }
        self.toolkit_log, self.events = "Waiting for signal\n", []

    def report(self, state, kind, reason, message=""):
        condition = {"type": kind, "status": "True", "reason": reason, "message": message}
        self.status = {"state": state, "conditions": [condition]}

    def container(self, key):
        return self.daemonsets[key]["spec"]["template"]["spec"]["containers"][0]

    def container_status(self, key):
        return self.pods[key]["status"]["containerStatuses"][0]

    def hold_up(self, key, reason, message="", **status):
        self.pods[key]["status"]["conditions"][0]["status"] = "False"
        waiting = {"waiting": {"reason": reason, "message": message}}
        self.container_status(key).update(ready=False, state=waiting, **status)

    def at(self, seconds, change):
        self.script.append((time.monotonic() + seconds, change))

    def answer(self, path):
        for step in [step for step in self.script if step[0] <= time.monotonic()]:
            self.script.remove(step)
            step[1]()
        if self.is_down:
            return 503, "restarting"
        if path.endswith(f"/log?container={TOOLKIT.container}"):
            return 200, self.toolkit_log
        if path.endswith("/cluster-policy"):
            return 200, json.dumps({"spec": self.spec, "status": self.status})
        lists = {
            "deployments": [self.operator],
            "daemonsets": list(self.daemonsets.values()),
            "pods": list(self.pods.values()),
            "nodes": [{"metadata": {"name": "gpu-1"}, "status": self.node}],
            "events": self.events,
        }
        return 200, json.dumps({"items": deepcopy(lists[path.rpartition("/")[2]])})

    def check_alive(self):
        if self.is_gone:
            raise InfrastructureError("the engine died")


@dataclass(frozen=True, kw_only=True)
class ScriptedNode(Node):
    replies: dict = field(
        default_factory=lambda: {
            "sh": "socket made at noon",
            "df": "overlay 9000000 1000000 8000000 11% /",
            "cat": "accept-nvidia-visible-devices-as-volume-mounts = true",
            "containerd": '[plugins."io.containerd.grpc.v1.cri".containerd]\n'
            'default_runtime_name = "nvidia"',
        }
    )

    def run(self, argv, *, timeout=60, stdin=None, check=True):
        if (reply := self.replies[argv[0]]) is None:
            raise CommandError(Completed(tuple(argv), 1, "", "connection refused"), "failed")
        return Completed(tuple(argv), 0, reply, "")


@pytest.fixture
def world():
    world = World()
    world.container(PLUGIN.key)["env"] = [{"name": "DEVICE_LIST_STRATEGY", "value": "envvar"}]
    return world


@pytest.fixture
def cluster(world, tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, text = world.answer(self.path)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": address}}],
        }
        kubeconfig = tmp_path / "kube config"
        kubeconfig.write_text(json.dumps(config))
        node = ScriptedNode(
            name="gpu-1",
            has_gpus=True,
            architecture="x86_64",
            ansible_variables={"ansible_connection": "local"},
            containerd_config=str(kubeconfig),
        )
        yield Cluster(name="c", kubeconfig=kubeconfig, nodes=[node], check_alive=world.check_alive)
        server.shutdown()


@pytest.fixture
def fast_clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + max(seconds, 1)))
