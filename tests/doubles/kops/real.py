"""The real kops on PATH, in a network namespace that holds only moto's imitation of AWS."""

import contextlib
import json
import shlex
import subprocess
from pathlib import Path

from harness.core.process import run
from harness.core.waits import Deadline, NotYet, wait_for
from tests.doubles.kops import SECTION

ENDPOINT = "http://127.0.0.1:5000"

_ASK_AWS = """
import boto3, json, sys
answers = {
    operation: getattr(boto3.client(service, "us-east-1"), operation)()
    for service, operation in (word.split(".") for word in sys.argv[1:])
}
print(json.dumps(answers, default=str))
"""
_WRAPPER = """#!/bin/sh
for word; do
    shift
    case $word in {bucket}) word={store};; esac
    set -- "$@" "$word"
done
exec {inside} KUBECONFIG="$KUBECONFIG" {kops} "$@"
"""


@contextlib.contextmanager
def real_kops(kops, moto_python, folder):
    """Writes folder/bin/kops, which has a file store for the bucket. Yields a way to ask AWS."""
    for name in ("bin", "home", "store"):
        (folder / name).mkdir()
    alone = ["env", "-i", f"HOME={folder / 'home'}", "AWS_EC2_METADATA_DISABLED=true"]
    version = run(["unshare", "--net", *alone, kops, "version", "--short"], timeout=60).stdout
    release = folder / "release" / version.strip()
    _write_checksums(release)
    variables = {
        "AWS_ENDPOINT_URL": ENDPOINT,
        "AWS_ACCESS_KEY_ID": "none",
        "AWS_SECRET_ACCESS_KEY": "none",
        "KOPS_BASE_URL": f"file://{release}",
        "KOPS_FEATURE_FLAGS": "-ImageDigest",
    }
    env = [*alone, *(f"{name}={value}" for name, value in variables.items())]
    serve = ["unshare", "--net", *env, moto_python, "-I", Path(__file__).with_name("aws.py")]
    with (folder / "moto.log").open("w") as log:
        server = subprocess.Popen(serve, stdout=log, stderr=log)
    try:
        _wait_to_listen(server, folder / "moto.log")
        inside = ["nsenter", f"--net=/proc/{server.pid}/ns/net", *env]
        places = {"bucket": SECTION["state_store"], "store": f"file://{folder / 'store'}"}
        flags = {name: shlex.quote(f"--state={place}") for name, place in places.items()}
        script = _WRAPPER.format(inside=shlex.join(inside), kops=shlex.quote(str(kops)), **flags)
        (folder / "bin/kops").write_text(script)
        (folder / "bin/kops").chmod(0o755)
        ask = [*inside, moto_python, "-c", _ASK_AWS]
        yield lambda *operations: json.loads(run([*ask, *operations], timeout=300).stdout)
    finally:
        server.kill()
        server.wait()


def _write_checksums(release):
    """kops asks its download site for these, to put them in the instances' boot script."""
    for architecture in ("amd64", "arm64"):
        files = [f"linux/{architecture}/{name}" for name in ("nodeup", "protokube")]
        images = (
            "kops-controller",
            "dns-controller",
            "kube-apiserver-healthcheck",
            "kops-channels",
            "kops-utils-cp",
        )
        for name in (*files, *(f"images/{image}-{architecture}.tar.gz" for image in images)):
            (release / name).parent.mkdir(parents=True, exist_ok=True)
            (release / f"{name}.sha256").write_text("0" * 64)


def _wait_to_listen(server, log):
    def look():
        assert server.poll() is None, log.read_text()
        if "Running on" not in log.read_text():
            raise NotYet("it has not started")

    wait_for("moto", look, Deadline(120))
