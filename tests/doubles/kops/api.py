"""The little of the Kubernetes API that the double's clusters serve."""

import json
from http.server import BaseHTTPRequestHandler


class ClusterApi(BaseHTTPRequestHandler):
    def do_GET(self):
        clusters = {f"Bearer {each['token']}": each for each in self.server.clusters()}
        cluster = clusters.get(self.headers["Authorization"])
        if not cluster:
            return self._answer(503, "no such cluster")
        instances = cluster["instances"]
        pages = {
            "/version": json.dumps({"major": "1", "minor": "34", "gitVersion": "v1.34.8"}),
            "/api/v1/nodes": json.dumps({"items": [_node(each) for each in instances]}),
        } | {
            f"/api/v1/nodes/{each['id']}/proxy/logs/{name}": text
            for each in instances
            for name, text in each["logs"].items()
        }
        page = pages.get(self.path.partition("?")[0].rstrip("/"))
        return self._answer(404, "404 page not found") if page is None else self._answer(200, page)

    def _answer(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def _node(instance):
    return {
        "metadata": {"name": instance["id"], "labels": instance["labels"]},
        "spec": {"providerID": f"aws:///us-east-1a/{instance['id']}"},
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [
                {"type": "InternalIP", "address": "172.20.0.9"},
                {"type": "ExternalIP", "address": instance["address"]},
            ],
        },
    }
