"""Whatever request fails, before or after it takes effect, the next cycle ends where an undisturbed one would."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from bot.cycle import act
from bot.github import ledger_branch
from bot.policy import ledger
from bot.policy.ledger import LedgerBusy
from collectors.errors import UserError
from tests.support.bot import LIST
from tests.support.standin import Reply
from tests.support.timeline import NOISE, failed

pytestmark = pytest.mark.slow


ADOPTED = "tests/test_ops.py::test_adopted"


def busy_day(world):
    """It calls for every kind of write that makes something."""
    github = world.github
    world.policy(tolerance_prs=False, trial_shards=1)
    world.settings["trials"] = {"executor": "github"}
    github.open_issue("[Flaky Test] test_adopted")
    pull = github.open_pull("topic")
    world.play("RR.")
    world.play("R.", ADOPTED, replace(NOISE, function="test_adopted"))
    world.play(".F", "tests/test_ops.py::test_suspect", replace(NOISE, function="test_suspect"))
    world.add(failed(), pr=pull["number"], branch="topic")
    github.comment(pull["number"], "/flakewarden dance")
    return world


def what_people_see(github):
    def text(body):
        return re.sub(r"<!--.*?-->|#\d+|\d+ minutes", "", body)

    threads = sorted((one["title"], one["state"], text(one["body"])) for one in github.threads.values())
    branches = [one["head"]["ref"] for one in github.ours("quarantine")]
    lists = [text(github.read(LIST, branch)) for branch in branches]
    return threads, sorted(text(one["body"]) for one in github.comments), lists, len(github.runs)


def spoil(github, first, count, how):
    """From the request with that index on. Another fault is in the way of each earlier one, and does nothing."""
    github.fail("", None, times=first)
    github.fail("", how, times=count)


@pytest.mark.parametrize("fault", ["refused", "lost reply", "killed"])
def test_each_request_fails_in_turn(make_world, fault):
    calm = busy_day(make_world("calm"))
    names = [done.entry.action for done in calm.once(digest=True).actions]
    assert set(names) == {"reply", "start_trial", "open_issue", "adopt_issue", "open_pr", "comment", "digest"}
    expected = what_people_see(calm.github)
    # Git's objects change nothing until a branch moves. Reads are tried again, so only "killed" can stop one.
    telling = [
        at
        for at, one in enumerate(calm.github.requests)
        if one.method != "GET" and not one.path.endswith(("/git/trees", "/git/commits"))
    ]
    for at in telling:
        world = busy_day(make_world(f"fault-{at}"))
        if fault == "killed":  # it takes effect, and nothing after it does
            spoil(world.github, at, 1, "lose")
            world.github.fail("", 401)
        else:
            spoil(world.github, at, 1, 502 if fault == "refused" else "lose")
        world.once(digest=True)
        world.github.faults.clear()
        world.wait(minutes=30)
        world.act(digest=True)
        assert what_people_see(world.github) == expected, calm.github.requests[at]
        assert world.ledger.lease is None
        assert {entry.action for entry in world.ledger.log} >= set(names)


def test_a_read_that_keeps_failing_is_never_taken_for_an_empty_answer(make_world):
    world = busy_day(make_world())
    world.once()
    seen, asked = what_people_see(world.github), len(world.github.requests)
    (world.github.folder / "refs/heads" / ledger.BRANCH).rename(world.folder / "set-aside")
    world.settings["trials"] = {}
    world.once(apply=False)
    for path in {one.path for one in world.github.requests[asked:]} - {"/repos/acme/shop/actions/runs"}:
        world.github.fail(f"^{re.escape(path)}$", 500, method="GET")
        try:
            assert world.once().problems, path
        except UserError as error:
            assert "no clear answer" in str(error)
        world.github.faults.clear()
        assert what_people_see(world.github) == seen
        (world.github.folder / "refs/heads" / ledger.BRANCH).unlink(missing_ok=True)


def test_of_two_bots_that_read_the_same_ledger_only_one_acts(world, github, monkeypatch):
    world.act()
    world.play("RR")
    save = ledger_branch.LedgerBranch.save

    def overtaken(self, *arguments):
        github.push({"ledger.json": github.read("ledger.json", ledger.BRANCH) + "\n"}, ledger.BRANCH)
        save(self, *arguments)

    monkeypatch.setattr(ledger_branch.LedgerBranch, "save", overtaken)
    with pytest.raises(LedgerBusy):
        world.once()
    assert github.threads == {}


def test_a_comment_waits_for_another_bot_but_not_for_ever(world, github, monkeypatch):
    def hold(lease):
        github.push({ledger.FILE: ledger.to_text(ledger.Ledger(lease=lease))}, ledger.BRANCH)

    pull, waits = github.open_pull("topic")["number"], []
    world.add(failed(), pr=pull, branch="topic")
    hold(ledger.LedgerLock("elsewhere", 1, world.now + timedelta(minutes=15)))
    monkeypatch.setattr(act, "time", SimpleNamespace(sleep=waits.append))
    with pytest.raises(LedgerBusy):
        world.once(pull_request=pull)
    assert 14 <= sum(waits) <= 42 and not github.writes()
    monkeypatch.setattr(act, "time", SimpleNamespace(sleep=lambda seconds: hold(None)))
    assert world.act(pull_request=pull) == ["comment"]


def test_a_renamed_repository_is_still_served(world, github, monkeypatch):
    answer = github.answer

    def redirecting(request):
        if not request.path.startswith("/repos/acme/old"):
            return answer(request)
        moved = f"{github.origin}{request.path.replace('acme/old', github.repository)}?{urlencode(request.query)}"
        return Reply({"message": "Moved"}, 301 if request.method == "GET" else 307, {"Location": moved})

    monkeypatch.setattr(github, "answer", redirecting)
    monkeypatch.setenv("GITHUB_REPOSITORY", "acme/old")
    world.play("RR")
    assert world.act() == ["open_issue", "open_pr"]


def test_a_lock_holds_until_it_ends_or_its_process_does(world, github):
    def lease(machine, process):
        held = ledger.LedgerLock(machine, process, world.now + timedelta(minutes=15))
        github.push({ledger.FILE: ledger.to_text(replace(world.ledger, lease=held))}, ledger.BRANCH)

    world.act()
    world.play("RR")
    lease(ledger_branch._machine(), os.getppid())
    with pytest.raises(LedgerBusy):
        world.once()
    assert world.once(apply=False).actions
    with subprocess.Popen([sys.executable, "-Sc", ""]) as ended:
        pass
    lease("elsewhere", ended.pid)
    with pytest.raises(LedgerBusy):
        world.once()
    world.wait(minutes=16)
    assert "open_issue" in world.act()
    lease(ledger_branch._machine(), ended.pid)
    assert world.act() == []
    assert world.ledger.lease is None


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"version": 99}', "upgrade"), ("{", "not JSON"), ("[]", "version"), ('{"version": 1, "pulls": 3}', "pulls")],
)
def test_a_ledger_that_cannot_be_read_stops_the_bot(world, github, text, words):
    world.play("RR")
    github.push({ledger.FILE: text}, ledger.BRANCH)
    with pytest.raises(UserError, match=words):
        world.once()
    assert github.writes() == []


def test_a_large_ledger_is_read_whole(world, github):
    world.play("RR")
    world.act()
    github.push({ledger.FILE: github.read(ledger.FILE, ledger.BRANCH) + " " * 2**20}, ledger.BRANCH)
    assert world.act() == []


def test_a_short_rate_limit_is_waited_out_and_a_long_one_ends_the_cycle(world, github):
    world.play("RR")
    github.fail("/issues$", Reply({"message": "secondary rate limit"}, 403, {"Retry-After": 0}), 1, "POST")
    github.fail("/pulls$", Reply({"message": "slow down"}, 429, {"Retry-After": 900}), 1, "POST")
    outcome = world.once()
    assert [done.entry.action for done in outcome.actions] == ["open_issue"]
    assert "900 seconds" in outcome.problems[0]
    assert world.act() == ["open_pr"]


def test_one_refusal_does_not_stop_the_rest(world, github):
    busy_day(world)
    github.fail(
        "/pulls$", Reply({"message": "GitHub Actions is not permitted to create pull requests"}, 403), method="POST"
    )
    outcome = world.once()
    assert "not permitted" in outcome.problems[0]
    assert "comment" in [done.entry.action for done in outcome.actions]
    assert "open_pr" not in [entry.action for entry in world.ledger.log]
