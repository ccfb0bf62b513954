import threading

import pytest

VERSION = "25.10.0"
DENIED = """probe: begin
probe: device /dev/nvidia3
probe: library /usr/lib/libnvidia-ml.so.1
probe: nvidia-smi /usr/bin/nvidia-smi
Failed to initialize NVML: Unknown Error
probe: exit 255
probe: end
"""
START_ERROR = {"terminated": {"reason": "StartError", "message": "unresolvable CDI devices"}}
UNSCHEDULABLE = {"conditions": [{"status": "False", "reason": "Unschedulable"}]}


def container(state, **more):
    return {"containerStatuses": [{"name": "probe", "state": state, **more}]}


def is_canary(pod):
    return pod["metadata"]["name"].startswith("canary")


def outcomes(survivor):
    return [(each.node, each.outcome) for each in survivor.results]


def deny(server):
    server.gpu_seen = DENIED


def evict(server):
    server.pods.clear()


def restart(server):
    for pod in server.pods.values():
        pod["life"] = "second"


def freeze_the_log(server):
    (old,) = map(server.log, server.pods.values())
    server.log = lambda pod: old


def fail_to_restart(server):
    waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
    server.status = lambda pod: container(waiting, lastState=START_ERROR)


def leave_no_room(server):
    server.scheduled, server.status = False, lambda pod: UNSCHEDULABLE


def lose_the_api(server):
    server.refusal = lambda verb, path: (503, "down") if verb == "GET" else None


@pytest.mark.parametrize(
    ("happenings", "outcome", "verdict", "words"),
    [
        ([], "kept", "passed", ""),
        ([deny], "lost", "failed", "a new process in it got an nvidia-smi that exited"),
        ([evict], "replaced", "passed", "the new one works"),
        ([restart], "replaced", "passed", "the new one works"),
        ([evict, deny], "lost", "failed", "its replacement got an nvidia-smi that exited"),
        ([fail_to_restart], "lost", "failed", "did not start: StartError: unresolvable"),
        ([evict, leave_no_room], "unknown", "error", "not scheduled"),
        ([freeze_the_log], "unknown", "error", "has not answered"),
        ([lose_the_api], "unknown", "error", "503: down"),
    ],
)
def test_outcomes(prober, server, verdict_on, happenings, outcome, verdict, words):
    server.allocatable = {"nvidia.com/gpu": "1"}
    pods = prober().run_all(["default"])
    with prober().survivor("nvidia") as survivor, survivor.across("upgrade", VERSION):
        for happen in happenings:
            happen(server)
    (result,) = survivor.results
    assert (result.outcome, result.new_pods_blocked_seconds) == (outcome, None)
    assert not any(map(is_canary, server.created))
    found = verdict_on(pods, survivor.results)
    assert found.verdict == verdict
    assert words in (found.reason or "".join(found.notes))
    assert (server.pods, server.stored("ReplicaSet")) == ({}, [])


def test_each_disruption_answers_for_itself_on_each_node(prober, server):
    listing, usual = server.command, server.log

    def command(node, words):
        for pod in server.pods.values():
            if (server.node_of(pod), words) == ("b", "restart rke2"):
                pod["denied"] = True
        return listing(node, words)

    server.command = command
    server.log = lambda pod: usual(pod).replace("exit 0", f"exit {int('denied' in pod)}")
    with prober(
        ["a", "b"], node={"restart_containerd": ("restart", "rke2")}
    ).survivor() as survivor:
        survivor.disrupt(VERSION)
    assert outcomes(survivor) == [("a", "kept"), ("b", "lost"), ("a", "kept"), ("b", "kept")]
    assert [each.event for each in survivor.results[::2]] == ["containerd-restart", "daemon-reload"]
    disruptions = [each for each in server.commands if each[1].startswith(("restart", "systemctl"))]
    assert disruptions == [
        (n, c) for c in ("restart rke2", "systemctl daemon-reload") for n in "ab"
    ]


def test_a_disruption_that_did_not_happen_proves_nothing(prober, server):
    listing = server.command
    server.command = lambda node, words: None if "containerd" in words else listing(node, words)
    with prober().survivor() as survivor:
        survivor.disrupt(VERSION)
    assert outcomes(survivor) == [("a", "unknown"), ("a", "kept")]
    assert "`systemctl restart containerd` exited" in survivor.results[0].reason


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ({"gpu_seen": DENIED}, "Unknown Error"),
        ({"classes": []}, 'RuntimeClass "nvidia" does not exist'),
        ({"allocatable": {}}, "0 allocatable"),
    ],
)
def test_a_pod_that_never_worked_has_nothing_to_lose(prober, server, script, words):
    vars(server).update(script)
    with prober().survivor("nvidia") as survivor:
        survivor.disrupt(VERSION)
    assert outcomes(survivor) == [("a", "unknown")] * 2
    assert words in survivor.results[1].reason
    assert not any("systemctl" in words for _, words in server.commands)


def test_probes_run_beside_a_survivor(prober, server, verdict_on):
    server.allocatable = {"nvidia.com/gpu": "2"}
    made = prober()
    assert made.has_spare_gpus()
    with made.survivor():
        assert verdict_on(made.run_all(["default"])).verdict == "passed"
        assert (server.most_gpu_pods, len(server.pods)) == (2, 1)
        assert not made.has_spare_gpus()


def test_every_node_needs_a_spare_gpu(prober, occupy):
    occupy("b", 7)
    assert not prober(["a", "b"]).has_spare_gpus()


def test_a_failed_step_leaves_nothing_behind(prober, server):
    threads = set(threading.enumerate())
    with (
        pytest.raises(KeyboardInterrupt),
        prober().survivor() as survivor,
        survivor.across("upgrade", VERSION),
    ):
        raise KeyboardInterrupt
    assert (survivor.results, server.pods, server.stored("ReplicaSet")) == ([], {}, [])
    assert "canaries" not in [each.name for each in set(threading.enumerate()) - threads]


@pytest.mark.parametrize(
    ("trouble", "until", "least", "most"),
    [
        (None, 0, 0, 0),
        ("slow", 30, 0, 0),
        ("unschedulable", 40, 20, 33),
        ("start error", 40, 20, 39),
        ("no access", 40, 20, 39),
        ("no class", 40, 20, 39),
        ("stuck", 55, 35, 48),
        ("start error", 10_000, 50, 10_000),
    ],
)
def test_how_long_new_pods_could_not_start(prober, server, clock, trouble, until, least, most):
    """The trouble begins 10 s into a step of 60 s."""
    step_over, running, usual = threading.Event(), server.status, server.log

    def now():
        return trouble if 10 <= clock() < until else None

    def refusal(verb, path):
        if clock() >= 60:
            step_over.set()
        refused = now() == "no class" and verb == "POST"
        return (403, 'pod rejected: RuntimeClass "nvidia" not found') if refused else None

    def status(pod):
        troubled = {"slow": {}, "stuck": {}, "start error": container(START_ERROR)}
        waits = is_canary(pod) and now() == "unschedulable"
        pod["spec"]["nodeName"] = None if waits else "a"
        usual = UNSCHEDULABLE if waits else running(pod)
        return troubled.get(now(), usual) if is_canary(pod) else usual

    server.refusal, server.status = refusal, status
    server.log = lambda pod: DENIED if is_canary(pod) and now() == "no access" else usual(pod)
    with prober().survivor() as survivor, survivor.across("rollback", VERSION):
        assert step_over.wait(60)
    (result,) = survivor.results
    assert least <= result.new_pods_blocked_seconds <= most
    assert (result.outcome, result.new_pods_still_blocked) == ("kept", until > 60)
    assert (server.most_gpu_pods, server.pods) == (2, {})
    canary = next(filter(is_canary, server.created))
    assert canary["metadata"]["ownerReferences"][0]["controller"]
