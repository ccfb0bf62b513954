import logging
import os

import pytest

from harness.core.waits import Deadline, NotYet, WaitTimeout, wait_for

pytestmark = pytest.mark.usefixtures("clock")


def looks(*sights):
    """Sees each in turn, and the last for ever."""
    remaining = list(sights)

    def look():
        sight = remaining.pop(0) if len(remaining) > 1 else remaining[0]
        if isinstance(sight, Exception):
            raise sight
        return sight

    return look


def test_it_returns_what_it_first_sees(clock):
    assert wait_for("x", looks(NotYet(), NotYet(), 0, 1), Deadline(60), interval=2) == 0
    assert clock.now == 4


def test_the_deadline_names_the_goal_and_the_last_sight_and_the_load(monkeypatch):
    monkeypatch.setattr(os, "getloadavg", lambda: (45.2, 0, 0))
    look = looks(NotYet("0 of 2 ready"), NotYet("1 of 2 ready"))
    with pytest.raises(WaitTimeout) as raised:
        wait_for("the pods", look, Deadline(30), interval=7)
    pending, load = str(raised.value).splitlines()
    assert pending == "gave up after 30 s waiting for the pods; last saw: 1 of 2 ready"
    assert "load is 45.2 on " in load


@pytest.mark.parametrize(
    ("step", "nodes", "ended_at"),
    [
        (lambda now: min(now, 25), 1, 35),
        (lambda now: now % 3, 1, 12),
        (lambda now: now, 1, 60),
        (lambda now: now, 4, 90),
    ],
    ids=["stalls", "goes round in circles", "never ends", "never ends on more nodes"],
)
def test_a_deadline_follows_progress_under_a_cap(clock, step, nodes, ended_at):
    def look():
        raise NotYet("busy", reached=[step(clock.now)])

    with pytest.raises(WaitTimeout):
        wait_for("x", look, Deadline.following_progress(10, nodes), interval=1)
    assert clock.now == ended_at


def test_progress_does_not_move_a_plain_deadline(clock):
    def look():
        raise NotYet("busy", reached=[clock.now])

    with pytest.raises(WaitTimeout):
        wait_for("x", look, Deadline(10), interval=1)
    assert clock.now == 10


@pytest.mark.parametrize(("load", "seconds"), [(0.1, 30), (8, 120), (500, 300)])
def test_patience_stretches_with_the_load_up_to_a_limit(monkeypatch, load, seconds):
    monkeypatch.setattr(os, "getloadavg", lambda: (load, 0, 0))
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    assert Deadline.stretched(30).remaining == seconds


def test_waits_share_one_deadline(clock):
    deadline = Deadline(10)
    wait_for("the first", looks(NotYet(), True), deadline, interval=8)
    with pytest.raises(WaitTimeout):
        wait_for("the second", looks(NotYet()), deadline)
    assert clock.now == pytest.approx(10)


def test_a_spent_deadline_still_allows_one_look():
    assert wait_for("x", looks("there"), Deadline(0)) == "there"


def test_other_errors_are_not_retried():
    with pytest.raises(KeyError):
        wait_for("x", looks(KeyError(), True), Deadline(60))


@pytest.mark.parametrize(
    ("sights", "settled_at"),
    [(["b"], 3), (["a", "a", "b"], 5), (["b", "b", NotYet(), "b"], 6)],
    ids=["steady", "changes", "lapses"],
)
def test_steady_for_starts_again_after_any_change(clock, sights, settled_at):
    assert wait_for("x", looks(*sights), Deadline(60), steady_for=3, interval=1) == "b"
    assert clock.now == settled_at


@pytest.mark.parametrize(
    ("machine", "settled_at"),
    [({}, 12), ({"iowait": 1}, 12), ({"idle": 0.5}, 5), ({"idle": 1}, 3)],
    ids=["busy", "slow disk", "half idle", "the load has passed"],
)
def test_steady_for_is_stretched_only_while_the_machine_is_busy(
    clock, busy_machine, machine, settled_at
):
    busy_machine(slowdown=4, **machine)
    wait_for("x", looks("b"), Deadline(60), steady_for=3, interval=1)
    assert clock.now == settled_at


@pytest.mark.parametrize(("slowdown", "last_pause"), [(1, 0.4), (2, 0.8), (10, 1.2)])
def test_a_long_wait_looks_less_often_on_a_busy_machine(clock, busy_machine, slowdown, last_pause):
    busy_machine(slowdown)
    times = []

    def look():
        times.append(clock.now)
        if clock.now < 30:
            raise NotYet()

    wait_for("x", look, Deadline(60))
    assert times[10] == pytest.approx(4)
    assert times[-1] - times[-2] == pytest.approx(last_pause)


@pytest.mark.parametrize(("idle", "looked_at"), [(1, [0, 1, 2, 3]), (0, [0, 1, 4, 7, 10, 13])])
def test_a_steady_value_is_looked_at_less_often_only_while_the_machine_is_busy(
    clock, busy_machine, idle, looked_at
):
    busy_machine(slowdown=5, idle=idle)
    times = []
    wait_for("x", lambda: times.append(clock.now), Deadline(60), steady_for=2.2)
    assert times == looked_at


def test_a_value_that_never_settles_times_out(clock):
    with pytest.raises(WaitTimeout, match="not yet stayed unchanged for 3 s"):
        wait_for("x", lambda: clock.now, Deadline(60), steady_for=3)


def test_give_up_ends_the_wait_at_once(clock):
    def give_up(seen):
        if str(seen) == "crashed":
            raise RuntimeError("no hope")

    look = looks(NotYet("pending"), NotYet("crashed"), True)
    with pytest.raises(RuntimeError, match="no hope"):
        wait_for("x", look, Deadline(60), give_up=give_up, interval=1)
    assert clock.now == 1


def test_only_changes_are_logged(caplog):
    caplog.set_level(logging.DEBUG, "harness.core.waits")
    wait_for("x", looks(NotYet("a"), NotYet("a"), NotYet("b"), True), Deadline(60))
    assert caplog.messages == ["waiting for x: a", "waiting for x: b"]
