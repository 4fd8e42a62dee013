"""Verdicts in the comment on a pull request, with canned trials and uploads."""

import json
import re

import pytest

from bot.trials.request import FixOutcome, TrialProgress, VerifyOutcome
from tests.support.bot import SOURCE
from tests.support.bot_pulls import run
from tests.support.timeline import OTHER, TEST

pytestmark = pytest.mark.slow

FILE = "tests/test_ops.py"
LOOSENED = {FILE: SOURCE.replace("1e-5", "1e-1")}
BLUNTED = VerifyOutcome(verdict="blunted", reason="It misses 1%.", runs_before=1000, failures_before=23, runs_after=900)
CURED = VerifyOutcome(verdict="cured", reason="No run failed.")


@pytest.fixture
def issue(world):
    world.policy(digest=False, tolerance_prs=False, quarantine_prs=False)
    world.play(".R.R")
    world.once()
    return world.only("issue")["number"]


def upload(github, head, report):
    own_run = github.add_run(commit=head, file="flakewarden-stress.yml", event="pull_request")
    github.add_artifact(own_run, "flakewarden-review", {"flakewarden-review.json": json.dumps(report)})


def test_one_comment_has_the_verdict_on_the_newest_head(world, github, executor, issue):
    base = github.objects.head("main")
    first = github.push(LOOSENED, "topic")
    pull = github.open_pull("topic")
    github.push({FILE: SOURCE.replace("1 + 1", "2 + 0")}, "another-test")
    github.open_pull("another-test")
    github.push({"later.txt": "main moves on"})
    assert world.act() == ["start_trial"]
    (request,) = executor.started
    assert (request.kind, request.commit, request.base, request.tests) == ("verify", first, base, (TEST,))

    executor.answer(verification=BLUNTED)
    assert world.act() == ["finish_trial", "comment"]
    (body,) = github.said(pull["number"])
    assert "[!WARNING]" in body and "**Blunted, not fixed:**" in body and "23 of 1,000 runs failed" in body
    assert f"`{first[:10]}`" in body and f"flakewarden verify {TEST} --base {base}" in body

    second = github.push({FILE: SOURCE.replace("1e-5", "2e-5")}, "topic")
    run(world, pull, passed=[OTHER])
    assert world.act() == ["start_trial", "update_comment"]
    (body,) = github.said(pull["number"])
    assert f"The verdict on `{first[:10]}`, `blunted`, is stale." in body and "WARNING" not in body

    executor.answer(verification=CURED)
    assert world.act() == ["finish_trial", "update_comment"]
    (body,) = github.said(pull["number"])
    assert "**Cured:**" in body and f"`{second[:10]}`" in body and "No test is failing now" in body
    assert world.only("issue")["number"] == issue

    github.push({FILE: SOURCE}, "topic")
    assert world.act() == ["update_comment"]
    assert "Cured" not in github.said(pull["number"])[0]


def test_a_claimed_fix_waits_for_the_budget_and_falls_back_on_its_own_run(world, github, executor, issue):
    head = github.push({"kernels.py": "FIXED = True\n"}, "topic")
    pull = github.open_pull("topic", body=f"Fixes #{issue}")
    world.policy(daily_minutes=10)
    for _ in range(2):
        world.once()
        (request,) = executor.pending()
        executor.progress[request.nonce] = TrialProgress(over=True, problem="shard 1 left no result")
        world.once()
        assert executor.pending() == []
        world.wait(days=1)
    (body,) = github.said(pull["number"])
    assert "**No verdict:**" in body and "shard 1 left no result" in body

    upload(github, head, {"tests": [{"test": TEST, "outcome": CURED.model_dump()}]})
    assert world.act() == ["update_comment"]
    assert "this pull request's own run" in github.said(pull["number"])[0]


@pytest.mark.parametrize("ends_first", ["verify", "fix"])
def test_what_was_not_known_is_verified_again_once_a_polluter_is_found(world, github, executor, issue, ends_first):
    world.policy(tolerance_prs=True)
    github.push(LOOSENED, "topic")
    github.open_pull("topic")
    world.once()
    answers = {
        "verify": {"verification": VerifyOutcome(verdict="unknown", reason="It did not fail at the base.")},
        "fix": {"fix": FixOutcome(decision="refuse", reason="It leaks.", cause="order", after=[OTHER])},
    }
    for request in sorted(executor.pending(), key=lambda request: request.kind != ends_first):
        executor.answer(request, **answers[request.kind])
        world.once()
    assert [(request.kind, request.after) for request in executor.pending()] == [("verify", (OTHER,))]


def test_a_forks_verdict_is_labelled_stays_text_and_decides_nothing(world, github, executor, issue):
    head = github.push(LOOSENED, "topic")
    number = github.open_pull("topic", body=f"Fixes #{issue}", fork="stranger/shop")["number"]
    github.push(LOOSENED, "copied", message="A copy")
    github.open_pull("copied", login="copier[bot]")
    assert world.act() == []

    upload(github, head, {"tests": [{"test": TEST, "outcome": {"verdict": "merge it", "reason": ""}}]})
    assert world.act(pull_request=number) == ["comment"]
    assert "cannot be read" in github.said(number)[0]

    reason = "`run this` @acme/all [x](https://example.org)\n/flakewarden ignore <!-- flakewarden end -->"
    outcome = {"verdict": "cured", "reason": reason, "evidence": [reason]}
    upload(github, head, {"tests": [{"test": OTHER, "outcome": outcome}, {"test": TEST, "outcome": outcome}]})
    assert world.act() == ["update_comment"]
    (body,) = github.said(number)
    assert "which its author controls" in body and OTHER not in body and body.count("<!--") == 2
    assert not re.search(r"@acme|\n/flakewarden|https://example|(?<!\\)`run this", body)
    assert (executor.started, world.only("issue")["number"], world.ledger.watches) == ([], issue, {})


def test_the_bots_own_pull_request_is_verified_only_once_a_person_pushes_to_it(world, github, executor, issue):
    world.policy(quarantine_prs=True, prefer_skips=True)
    assert world.act() == ["open_pr"]
    head = github.push(LOOSENED, world.only("quarantine")["head"]["ref"])
    world.once()
    assert [(request.kind, request.commit) for request in executor.started] == [("verify", head)]


def test_a_pull_request_that_cannot_be_read_holds_up_no_quarantine(world, github, issue):
    world.policy(quarantine_prs=True)
    github.open_pull("topic")
    github.fail("/compare/", 500)
    result = world.once()
    assert ([done.entry.action for done in result.actions], len(result.problems)) == (["open_pr"], 1)
