import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness.core.kube import Kube
from harness.core.waits import Deadline
from harness.diagnosis.live import Collector

NO_HANDLER = 'failed to get sandbox runtime: no runtime for "nvidia" is configured'
PLUGIN, DRIVER = "nvidia-device-plugin-daemonset-a", "nvidia-driver-daemonset-b"


class Api(BaseHTTPRequestHandler):
    """Anything but a GET is answered with 501."""

    def do_GET(self):
        path = self.path.partition("?")[0] + ("?previous" if "previous=true" in self.path else "")
        found = self.server.answers.get(path, 404)
        self.send_response(found if isinstance(found, int) else 200)
        self.end_headers()
        body = json.dumps({"items": found}) if isinstance(found, list) else str(found)
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def pod(name, waiting=None):
    state = {"waiting": {"reason": waiting}} if waiting else {"running": {}}
    status = {"name": "main", "ready": not waiting, "restartCount": 1, "state": state}
    status["lastState"] = {"terminated": {"message": "" if waiting else NO_HANDLER}}
    env = [{"name": "NGC_API_KEY", "value": "a-secret-of-ours"}]
    return {
        "metadata": {"namespace": "ns", "name": name, "uid": name},
        "spec": {"containers": [{"name": "main", "env": env}]},
        "status": {"phase": "Running", "containerStatuses": [status]},
    }


def event(name, message):
    about = {"kind": "Pod", "namespace": "ns", "name": name, "uid": name}
    return {"involvedObject": about, "type": "Warning", "reason": "Failed", "message": message}


@pytest.fixture
def api():
    """A cluster that had the errors of a start-up, and is well now."""
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.answers = {
            "/api/v1/pods": [pod(PLUGIN), pod("shop", "CrashLoopBackOff")],
            "/api/v1/events": [event(PLUGIN, NO_HANDLER), event("nvidia-gone", NO_HANDLER)],
            f"/api/v1/namespaces/ns/pods/{PLUGIN}/log?previous": "could not load NVML library",
            "/api/v1/namespaces/ns/pods/shop/log?previous": "GPU is lost",
        }
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [
                {"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}
            ],
            "users": [{"name": "u", "user": {"token": "not-a-real-token"}}],
        }
        Path("kubeconfig").write_text(json.dumps(config))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.answers
        server.shutdown()


def test_errors_that_have_passed_and_other_peoples_pods_are_no_finding(api, answer):
    assert answer("diagnose", "--kubeconfig=kubeconfig")["findings"] == []


def test_the_cause_is_named_from_the_cluster_and_from_its_saved_texts(api, answer):
    api["/api/v1/pods"] = [pod(PLUGIN, "ContainerCreating"), pod(DRIVER, "CrashLoopBackOff")]
    log = "Resolving Linux kernel version...\nCould not resolve Linux kernel version"
    api[f"/api/v1/namespaces/ns/pods/{DRIVER}/log?previous"] = log
    api["/api/v1/nodes"] = 403
    del api[f"/api/v1/namespaces/ns/pods/{PLUGIN}/log?previous"]
    live = answer("diagnose", "--kubeconfig=kubeconfig")
    causes = [each["cause"] for each in live["findings"]]
    assert causes == ["kernel-headers-unavailable", "nvidia-runtime-handler-missing"]
    assert live["findings"][0]["evidence"][0]["source"] == f"pods/ns/{DRIVER}/main.previous.log"
    assert live["skipped"][0].startswith("nodes: ")
    for name, text in Collector(Kube(Path("kubeconfig")), Deadline(60)).texts():
        assert "a-secret-of-ours" not in text
        Path("bundle", name).parent.mkdir(parents=True, exist_ok=True)
        Path("bundle", name).write_text(text)
    assert [each["cause"] for each in answer("diagnose", "bundle")["findings"]] == causes


def test_a_daemon_set_that_wants_no_pods_is_named(api, answer):
    meta = {"namespace": "ns", "name": "nvidia-device-plugin"}
    api["/apis/apps/v1/daemonsets"] = [{"metadata": meta, "status": {"observedGeneration": 1}}]
    (finding,) = answer("diagnose", "--kubeconfig=kubeconfig")["findings"]
    assert finding["cause"] == "gpu-node-labels-missing"


def test_a_cluster_that_does_not_answer_is_no_verdict(api, cli):
    api["/api/v1/pods"] = 503
    done = cli("diagnose", "--kubeconfig=kubeconfig")
    assert done.returncode == 3 and "cannot be listed" in done.stderr


@pytest.mark.parametrize("arguments", [[], ["--kubeconfig=missing"], ["-", "--context=c"]])
def test_bad_flags_are_bad_input(cli, arguments):
    assert cli("diagnose", *arguments, stdin=b"text").returncode == 2
