"""`report --history`: what the nights together say of each cell."""

import json
import re
from datetime import date, timedelta
from pathlib import Path

import pytest

from harness.report.history import folder, page

OLD, NEW = "25.3.4", "25.10.0"


def day(number):
    return str(date(2026, 2, 28) + timedelta(number))


def stack(version=NEW, digest="sha256:aaa"):
    seen = {"images": {"toolkit": "toolkit:1"}, "image_digests": {"toolkit:1": digest}}
    return seen | {"chart_version": version, "env": {}, "toolkit_config": {}, "default_runtime": {}}


def text_of(file="history/index.html"):
    markup = Path(file).read_text().partition("<body>")[2]
    return " ".join(re.sub("<[^>]+>", " ", markup).split())


@pytest.fixture
def night(cli, saved):
    """Reports the next night, and gives its exit status and comparison."""
    numbers = iter(range(1, 1000))

    def report(*cells, flags=(), number=None, **fields):
        saved("run", *cells, started=f"{day(number or next(numbers))}T02:00:00Z", **fields)
        done = cli("report", "run", "--history=history", "--out=out", "--format=json", *flags)
        return done.returncode, json.loads(done.stdout)[
            "comparison"
        ] if done.stdout else done.stderr

    return report


def test_the_first_night_needs_nothing_and_forgives_nothing(night, cell, device_only):
    status, found = night(cell(settings=["a"]), device_only())
    assert (status, len(found["new_failures"]), found["added"]) == (1, 1, [])
    assert found["breakages"][0]["last_pass"] is None
    assert "It has not passed on any night before" in text_of()


def test_a_night_with_no_verdict_neither_ends_nor_renews_a_failure(night, cell, device_only):
    for each in (cell(), cell("error"), device_only(), cell("error")):
        night(each)
    status, found = night(device_only())
    [breakage] = found["breakages"]
    assert (status, found["new_failures"], len(found["still_failing"])) == (1, [], 1)
    assert (breakage["last_pass"][:10], breakage["since"][:10]) == (day(1), day(3))
    assert night(device_only(cause="another"))[1]["new_failures"][0]["detail"].startswith(
        "in a new"
    )


def test_a_carried_pass_is_shown_as_one_and_is_no_further_run(night, cell, device_only):
    night(cell("flaky"))
    night(cell(), environment={"kernel": "6.1"})
    night(cell(carried_from=f"{day(2)}T02:00:00Z"), environment={"kernel": "6.2"})
    assert f"passed carried over from {day(2)} 02:00 1 of 2 nights" in text_of()
    marks = re.findall(r'<i class="([^"]+)" title=', Path("history/index.html").read_text())
    assert marks == ["flaky", "passed", "passed carried"]
    [breakage] = night(device_only(), environment={"kernel": "6.2"})[1]["breakages"]
    assert (breakage["last_pass"][:10], breakage["changes"]) == (day(2), ["kernel: 6.1 became 6.2"])


def test_a_verdict_carried_from_outside_the_history_counts_with_its_date(night, cell, device_only):
    night(device_only())
    assert len(night(cell(carried_from=f"{day(1)}T14:00:00Z"))[1]["fixes"]) == 1
    status, found = night(device_only(carried_from=f"{day(2)}T14:00:00Z"))
    assert (status, found["breakages"][0]["last_pass"]) == (1, f"{day(1)}T14:00:00Z")


def test_failures_with_one_cause_are_one_entry(night, cell, device_only):
    night(device_only(settings=["a"]), cell(settings=["b"]))
    cells = [device_only(settings=[name]) for name in "ba"]
    _, found = night(*cells, device_only(settings=["c"], cause=None))
    assert [
        (each["cause"], len(each["cells"]), each["since"][:10]) for each in found["breakages"]
    ] == [
        (None, 1, day(2)),
        ("strategy-clash", 2, day(1)),
    ]
    assert f"quick/25.10.0+b since {day(2)}" in text_of()


@pytest.mark.parametrize(
    ("then", "run", "changes"),
    [
        ({}, {}, []),
        ({"platform": {"containerd": "2.3.4"}}, {}, ["the nodes' containerd: 2.1.4 became 2.3.4"]),
        (
            {"stack": stack(digest="sha256:bbb")},
            {},
            ["image of toolkit: toolkit:1@aaa became toolkit:1@bbb"],
        ),
        (
            {"value_digests": {"a": "2", "c": "1"}},
            {},
            ["value a was changed", "value b was removed", "value c was added"],
        ),
        ({}, {"environment": {"kubernetes": "1.35"}}, ["kubernetes: 1.34 became 1.35"]),
        ({"inputs": "sha256:2"}, {}, ["the scenario, the cluster file or the harness's code"]),
        ({"stack": None, "value_digests": None}, {}, []),
    ],
)
def test_what_changed_since_the_last_pass(night, cell, device_only, then, run, changes):
    same = {"stack": stack(), "value_digests": {"a": "1", "b": "1"}, "inputs": "sha256:1"}
    same["platform"] = {"containerd": "2.1.4"}
    night(cell(**same), environment={"kubernetes": "1.34"})
    assert night(device_only(**same | then), **run)[1]["breakages"][0]["changes"] == changes


@pytest.mark.parametrize("against", ["history", "baseline"])
def test_a_cell_is_followed_when_latest_moves(cli, saved, cell, device_only, against):
    def report(number, result, latest):
        saved("run", result, started=f"{day(number)}T02:00:00Z", resolved={"latest": latest})
        flags = (
            [f"--baseline=n{number - 1}"] * (number > 1)
            if against == "baseline"
            else ["--history=h"]
        )
        done = cli("report", "run", f"--out=n{number}", "--format=json", *flags)
        return done.returncode, json.loads(done.stdout)["comparison"]

    latest = {"follows": ["quick/latest"], "bisect": "gpu-harness bisect quick"}
    report(1, cell(path=[OLD], **latest), OLD)
    _, broke = report(2, device_only(**latest), NEW)
    patch = device_only(path=["25.10.1"], **latest)
    patch.violations[0].version = "25.10.1"
    status, still = report(3, patch, "25.10.1")

    assert (broke["new_failures"][0]["before"], broke["vanished"]) == ("passed", [])
    assert broke["notes"] == [f"latest was {OLD}, and is {NEW}"]
    assert (status, still["new_failures"], still["vanished"]) == (1, [], [])
    assert still["open_failures"] == [
        {"id": "quick/25.10.1", "since": f"{day(2)}T02:00:00Z", "regression": True}
    ]
    assert report(4, cell(path=["26.3.0"], **latest), "26.3.0")[0] == 0
    if against == "history":
        [breakage] = broke["breakages"]
        assert breakage["changes"] == [f"operator: {OLD} became {NEW}"]
        assert breakage["bisect"].endswith(f"quick --good {OLD} --bad {NEW} --via install")


def test_an_upgrade_is_bisected_from_the_step_before_its_break(night, device_only, pod):
    hop = {"version": OLD, "stack": stack(OLD), "pods": [pod()]}
    _, found = night(device_only(path=[OLD, NEW], hops=[hop], version=NEW, bisect="bisect"))
    assert found["breakages"][0]["bisect"] == f"bisect --good {OLD} --bad {NEW} --via upgrade"


def test_shards_that_saw_different_releases_are_never_green(cli, saved, cell):
    saved("all/1", cell(path=[OLD]), resolved={"latest": OLD})
    saved("all/2", cell(scenario="other"), resolved={"latest": NEW})
    done = cli("report", "all")
    assert done.returncode == 3
    assert f"latest is {OLD} in all/1/results.json, and {NEW} in all/2" in done.stdout


def test_a_flake_is_a_failure_that_ends_with_no_change(night, cell):
    for verdict in ("passed", "failed", "passed", "flaky", "error", "passed", "failed"):
        night(cell(verdict, stack=stack()))
    night(cell(stack=stack(digest="sha256:bbb")))
    assert "2 of 7 nights" in text_of()
    assert text_of().count("mended on") == 1


def test_a_failing_cell_that_vanishes_is_not_green_until_it_is_retired(night, cell):
    stays, retire = cell(settings=["a"]), ["--retired=quick/25.10.0"]
    night(stays, cell("failed"))
    assert night(stays, cell("failed"), flags=retire)[0] == 1
    assert [night(stays)[0], night(stays)[0]] == [3, 3]
    assert text_of().count("No verdict") == 1
    assert [night(stays, flags=retire)[0], night(stays)[0]] == [0, 0]


def test_a_second_attempt_replaces_its_night_and_a_late_one_takes_its_place(night, cell):
    night(cell(), number=2)
    night(cell("error"), number=3)
    _, again = night(cell("failed"), number=3)
    assert again["new_failures"][0]["before"] == "passed"
    assert "already" in again["notes"][0]
    assert "later nights" in night(cell(), number=1)[1]["notes"][0]
    assert "3 nights" in text_of() and f"failing since {day(3)}" in text_of()


def test_old_nights_go_unless_an_open_failure_began_then(night, cell, monkeypatch):
    for module in (folder, page):
        monkeypatch.setattr(module, "NIGHTS_SHOWN", 2)
    Path("history/nights").mkdir(parents=True)
    Path("history/nights/mine.json").write_text("{")
    for verdict in ("passed", "passed", "failed", "failed", "failed"):
        _, found = night(cell(verdict))
    assert found["breakages"][0]["since"][:10] == day(3)
    assert len(list(Path("history/nights").iterdir())) == 1 + 4
    night(cell())
    assert len(list(Path("history/nights").iterdir())) == 1 + 2


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("history/index.html", "<p>Mine", "is in the way"),
        ("out/message.md", "Mine", "is in the way"),
        ("history/nights/20260101T000000Z.json", '{"gpu-', "cut short"),
        (
            "history/nights/20260101T000000Z.json",
            '{"gpu-harness-night": 2}',
            "this version can read",
        ),
        ("history", "", "is not a folder"),
    ],
)
def test_nothing_is_written_beside_a_file_that_is_not_ours(night, cell, file, content, words):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(content)
    status, said = night(cell())
    assert (status, words in said) == (2, True), said
    assert {str(each) for each in Path().rglob("*") if each.is_file()} == {file, "run/results.json"}


def test_a_history_is_of_one_stack(night, cell):
    night(cell())
    assert (
        "has stack stand-in, but tonight's run has stack nvidia" in night(cell(), stack="nvidia")[1]
    )


def issue(state, **fields):
    return {"known_issues": [{"name": "clash", "state": state, **fields}]}


@pytest.mark.parametrize(
    ("other", "fields", "said"),
    [
        (("passed", issue("absent")), {}, '"clash" is mended: it did not occur in the 2 cells'),
        (("known-issue", issue("accepted")), {}, None),
        (("error", issue("undecided")), {}, None),
        (("passed", issue("absent")), {"errors": ["a shard is missing"]}, None),
        (("failed", issue("expired", expires="2026-01-31")), {}, '"clash" expired on 2026-01-31'),
        (("error", issue("undecided")), {"unmatched_issues": ["old"]}, '"old" matches no cell now'),
    ],
)
def test_stale_entries_are_in_every_summary(night, cell, other, fields, said):
    night(cell(**issue("absent")), cell(other[0], settings=["b"], **other[1]), **fields)
    for file in ("out/summary.md", "out/message.md", "out/report.html", "history/index.html"):
        text = Path(file).read_text().replace("&#34;", '"')
        assert said in text if said else "the known issue" not in text


def test_the_message_is_short_and_users_text_stays_text(night, cell):
    hostile = "`<!channel> @everyone <script>x</script>"
    night(*(cell("failed", settings=[str(n)], cause=f"{n}{hostile}") for n in range(60)))
    message = Path("out/message.md").read_text()
    assert len(message) < 1800 and re.search(r"- \d+ more in the report\n$", message)
    assert "<" not in message and "@everyone" not in message
    assert "script" not in re.sub("`[^`]*`", "", message)
    assert "<script>" not in Path("history/index.html").read_text()


@pytest.mark.parametrize(("was", "now"), [(["quick/latest"], []), ([], ["quick/latest"])])
def test_a_failure_follows_its_cell_when_latest_is_pinned_or_unpinned(night, cell, was, now):
    night(cell(follows=was))
    night(cell("failed", follows=was))
    _, found = night(cell("failed", follows=now))
    assert (found["new_failures"], found["breakages"][0]["since"][:10]) == ([], day(2))
    assert night(cell(follows=now))[1]["open_failures"] == []
    assert night(cell(path=["26.3.0"], follows=now))[0] == 0


def test_a_report_of_part_of_a_night_does_not_erase_the_failures_of_the_rest(night, cell):
    stays = cell(settings=["a"])
    night(stays, cell("failed"), number=1)
    status, said = night(stays, number=1)
    assert (status, "quick/25.10.0" in said) == (2, True), said
    assert night(stays, number=2)[0] == 3
