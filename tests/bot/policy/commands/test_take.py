from dataclasses import replace

import pytest

from bot.quarantine.entries import parse_list
from collectors.records import Kind
from tests.support.timeline import NOISE, TEST, failed

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quiet(world):
    world.policy(digest=False, tolerance_prs=False)


@pytest.fixture
def reported(world):
    world.play(".R.R.R.R")
    world.act()


def test_only_people_with_write_access_are_obeyed(world, github, reported):
    github.comment(1, "/flakewarden ignore", "stranger")
    assert world.act() == []
    github.comment(1, "/flakewarden ignore")
    assert world.act() == ["reply", "close_pr"]
    world.lose_database()
    world.play("R.R.R.R.R.R")
    assert world.act() == []


def test_stress_answers_when_its_trial_ends(world, github, executor, reported):
    github.comment(1, "/flakewarden stress")
    assert world.act() == ["reply", "start_trial"]
    executor.answer(results=(failed(passes=98, times=2),))
    assert "reply" in world.act()
    assert "2 of 100 runs failed" in github.said(1)[1]


def test_stress_runs_a_branchs_head_but_never_a_forks(world, github, executor, reported):
    own, fork = github.open_pull("own"), github.open_pull("theirs", fork="stranger/shop")
    for pull in (own, fork):
        github.comment(pull["number"], "/flakewarden stress test_matmul")
    github.comment(fork["number"], "/flakewarden fix test_matmul")
    world.act()
    assert [request.commit for request in executor.started] == [own["head"]["sha"]]
    assert all("never dispatched" in reply for reply in github.said(fork["number"]))
    executor.answer(results=(failed(passes=1, times=50),))
    assert world.act() == ["finish_trial", "reply"]


def test_fix_asks_for_a_measurement(world, github, executor, reported):
    github.comment(1, f"/flakewarden fix {TEST} on rocm")
    world.act(trials=False)
    assert [request.kind for request in executor.started] == ["fix"]


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("stress", "No executor"),
        ("dance", "The commands are"),
        ("fix nothing", "no such test"),
        ("fix test_", "any of 2"),
    ],
)
def test_a_refusal_says_why(world, github, reported, command, answer):
    github.comment(1, f"/flakewarden {command}")
    assert world.act() == ["reply"]
    assert answer in github.said(1)[0]


def test_quarantine_and_unskip(world, github):
    thread = github.open_issue("CI is red")["number"]
    world.play("...F.")
    github.comment(thread, "/flakewarden quarantine test_matmul")
    assert world.act() == ["reply", "open_pr"]
    world.merge("quarantine")
    assert world.act() == []
    github.comment(thread, "/flakewarden unskip test_matmul")
    assert world.act() == ["reply", "open_pr"]
    assert "short of the 299 needed" in world.only("reenable")["body"]
    assert parse_list(world.proposed("reenable")) == []
    world.merge("reenable")
    assert world.act() == []


@pytest.mark.parametrize(("runs", "signature"), [("...FFFF", NOISE), (".R.R", replace(NOISE, kind=Kind.NAN))])
def test_nobody_can_have_a_bug_quarantined(world, github, runs, signature):
    world.play(runs, signature=signature)
    world.act()
    github.comment(1, "/flakewarden quarantine")
    assert world.act() == ["reply"]
    assert "Not done" in github.said(1)[0]
