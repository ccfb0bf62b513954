"""A scripted API server on loopback, and a clock that sleeping moves forward."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.core.cluster import Cluster, Node
from harness.core.process import Completed
from harness.probes import Prober

GPU = "nvidia.com/gpu"
NOTHING_SEEN = "probe: begin\nprobe: end\n"
GPU_SEEN = """probe: begin
probe: device /dev/nvidia3
probe: library /usr/lib/libnvidia-ml.so.1
probe: nvidia-smi /usr/bin/nvidia-smi
GPU 0: A100 (UUID: GPU-3)
probe: exit 0
probe: end
"""


def wants_gpu(pod):
    return "resources" in pod["spec"]["containers"][0]


class Server:
    """Tests replace `status`, `log`, `refusal` and `checkpoint` to script it."""

    def __init__(self):
        self.classes = ["nvidia", "nvidia-cdi"]
        self.gpus = 8
        self.pods, self.other_pods, self.created, self.requests = {}, [], [], []
        self.event_texts = []
        self.most_pods = self.most_gpu_pods = 0
        self.scheduled = True

    def status(self, pod):
        return {"containerStatuses": [{"name": "probe", "state": {"running": {}}}]}

    def log(self, pod):
        return GPU_SEEN if wants_gpu(pod) else NOTHING_SEEN

    def refusal(self, method, path):
        return None

    def checkpoint(self, node):
        entries = [
            {"PodUID": name, "ResourceName": resource, "DeviceIDs": {"0": [device]}}
            for name, pod in self.pods.items()
            for resource, device in ((GPU, "GPU-3::1"), ("example.com/nic", "nic"))
            if wants_gpu(pod) and self.node_of(pod) == node
        ]
        return json.dumps({"Data": {"PodDeviceEntries": entries or None}})

    @staticmethod
    def node_of(pod):
        (required,) = pod["spec"]["affinity"]["nodeAffinity"].values()
        return required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]

    def answer(self, method, url, body):
        self.requests.append((method, url.path))
        match method, url.path.split("/")[3:]:
            case "POST", ["namespaces", _, "pods"]:
                self._admit(body)
            case "GET", ["namespaces", _, "pods"]:
                return {"items": [pod | {"status": self.status(pod)} for pod in self.pods.values()]}
            case "GET", ["namespaces", _, "pods", name, "log"]:
                return self.log(self.pods[name])
            case "DELETE", ["namespaces", _, "pods", name]:
                self.pods.pop(name, None)
            case "DELETE", ["namespaces", _, "pods"]:
                label = tuple(parse_qs(url.query)["labelSelector"][0].split("="))
                self.pods = {
                    name: pod
                    for name, pod in self.pods.items()
                    if label not in pod["metadata"]["labels"].items()
                }
            case "GET", ["namespaces", _, "events"]:
                events = [
                    {"involvedObject": {"uid": name}, "reason": reason, "message": message}
                    for name in self.pods
                    for reason, message in self.event_texts
                ]
                return {"items": events}
            case "GET", ["nodes", _]:
                return {"status": {"allocatable": {GPU: str(self.gpus)}}}
            case "GET", ["pods"]:
                return {"items": self.other_pods}
            case "GET", ["v1", "runtimeclasses"]:
                return {"items": [{"metadata": {"name": name}} for name in self.classes]}
        return {"metadata": {}}

    def _admit(self, pod):
        self.created.append(pod)
        name = pod["metadata"]["uid"] = pod["metadata"]["name"]
        bound = {"nodeName": self.node_of(pod)} if self.scheduled else {}
        self.pods[name] = pod | {"spec": pod["spec"] | bound}
        self.most_pods = max(self.most_pods, len(self.pods))
        self.most_gpu_pods = max(self.most_gpu_pods, sum(map(wants_gpu, self.pods.values())))


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        script, url = self.server.script, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, message = script.refusal(self.command, url.path) or (200, None)
        answer = {"message": message} if message else script.answer(self.command, url, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *arguments):
        pass


@dataclass(frozen=True, kw_only=True)
class ScriptedNode(Node):
    server: Server

    def run(self, argv, **options):
        assert argv == ["cat", "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"]
        return Completed(tuple(argv), 0, self.server.checkpoint(self.name), "")


@pytest.fixture
def clock(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(slept))
    return time.monotonic


@pytest.fixture
def server():
    return Server()


@pytest.fixture
def prober(server, clock, tmp_path):
    """Makes a Prober, with a limit of 60 s, for a cluster with the given GPU nodes."""
    http = HTTPServer(("127.0.0.1", 0), Handler)
    http.script = server
    threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(
        "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\n"
        f"clusters: [{{name: c, cluster: {{server: 'http://127.0.0.1:{http.server_port}'}}}}]\n"
    )

    def make(gpu_nodes=("a",)):
        common = {"architecture": "amd64", "ansible_variables": {}, "server": server}
        nodes = [
            ScriptedNode(name=name, has_gpus=name in gpu_nodes, **common)
            for name in ("control", *gpu_nodes)
        ]
        cluster = Cluster(name="c", kubeconfig=kubeconfig, nodes=nodes, check_alive=lambda: None)
        return Prober(cluster, "probe:1", 60)

    yield make
    http.shutdown()
    http.server_close()
