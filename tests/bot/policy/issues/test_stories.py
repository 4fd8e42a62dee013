import re

import pytest

from bot.cycle import offline
from bot.settings.load import Settings
from tests.support.bot_incidents import CASES, HELPER, LARGE, PRICE, halt, run
from tests.support.timeline import failed

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("only_issues")]


def test_one_issue_tells_of_all_the_cases_with_one_example_until_the_last_is_fixed(world, github):
    run(world, [], more={"environment": {"ROCm": "4.0"}})
    run(world, CASES, 3, more={"environment": {"ROCm": "4.2"}})
    assert world.act() == ["open_issue"]
    issue = world.only("issue")
    assert issue["title"] == "Broken test: test_zoom (16 cases) on rocm: not equal to tolerance"
    assert (issue["body"].count("the excerpt"), issue["body"].count("(https://ci.example.org/4)")) == (1, 1)
    assert "`ROCm 4.0 -> 4.2`" in issue["body"]
    run(world, CASES[:2], 3)
    assert world.act() == ["update_issue"]
    assert issue["title"].startswith("Broken test: test_zoom (2 cases)")
    run(world, [], 2)
    assert "close_issue" not in world.act()
    assert "stays open until enough runs have passed" in issue["body"]
    run(world, [])
    assert world.act() == ["close_issue"]


def test_a_job_that_does_not_finish_gets_an_issue_until_it_does(world, github):
    world.play("..")
    halt(world)
    assert world.act() == ["open_issue"]
    assert world.only("issue")["title"] == "The tests of rocm do not finish: No module named 'torch'"
    world.play(".")
    assert world.act() == ["close_issue"]


def test_an_id_that_changes_each_run_is_neither_quarantined_nor_given_to_a_command(world, github):
    world.policy(quarantine_prs=True)
    for number in range(4):
        world.play("R", f"tests/test_ops.py::test_matmul[<object at 0x7f000000{number}>]")
    assert world.act() == ["open_issue"]
    assert "flakewarden stress tests/test_ops.py::test_matmul -n 1000" in world.only("issue")["body"]


def test_a_comment_folds_a_breakage_and_blames_a_mass_failure_of_its_own(world, github):
    suite = [*CASES, *(f"tests/test_all.py::test_{number}" for number in range(60))]
    pull = github.open_pull("topic")
    run(world, [], suite=suite)
    run(world, CASES, 3, suite)
    results = [*(failed(test, HELPER) for test in CASES), *(failed(test, PRICE) for test in suite[16:])]
    world.add(*results, pr=pull["number"], branch="topic", head=github.objects.head("topic"))
    world.act()
    (body,) = github.said(pull["number"])
    assert "**60 failures may come from this change.**" in body
    assert re.findall(r"and (\d+) more tests", body) == ["59", "15"] and "See #2." in body


def test_a_replay_tells_how_far_it_is(world):
    for letter in "FFF...":
        world.wait(days=1)
        world.play(letter)
    told = []
    outcome = offline.replay(world.history, Settings(), lambda done, total: told.append((done, total)))
    assert told == [(done, 6) for done in range(6)]
    assert [one.entry.action for one in outcome.actions if "update" not in one.entry.action] == [
        "open_issue",
        "close_issue",
    ]


def test_a_pull_request_is_not_blamed_for_a_pending_outage(world, github):
    run(world, [], 3, LARGE[:60])
    run(world, LARGE[:60], 1, LARGE[:60])
    world.wait(days=1)
    pull = github.open_pull("topic")
    run(world, LARGE[:60], 1, LARGE[:60], pr=pull["number"], branch="topic", head=github.objects.head("topic"))
    world.act()
    assert "It is not clear whether this change is at fault" in github.said(pull["number"])[0]
