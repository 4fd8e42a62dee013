from dataclasses import replace
from datetime import timedelta

import pytest

from collectors.records import Kind, Signature
from tests.support.bot_incidents import CASES, HELPER, LARGE, PRICE, halt, run, states
from tests.support.timeline import NOISE, TEST, failed

FLAKY = ".R.R.R.R"


pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("only_issues")]


def test_a_fuller_spelling_does_not_make_a_second_issue(world, github):
    bare = Signature(exception="AssertionError")
    world.play(FLAKY, "test_ops::test_matmul", bare)
    world.act()
    world.play("R", TEST, bare)
    assert world.act() == ["update_issue"]
    assert len(github.threads) == 1


def test_older_logs_move_the_start_but_make_no_second_issue(world, github):
    earlier = world.now - timedelta(days=1)
    run(world, CASES, 3)
    world.act()
    for hours, failing in enumerate(([], CASES)):
        run(world, failing, time=earlier + timedelta(hours=hours))
    assert world.act() == ["update_issue"]
    assert "Last good: 2026-03-02 01:00" in world.only("issue")["body"]


def test_a_renamed_test_and_a_new_message_keep_the_issue(world, github):
    others = [f"tests/test_rest.py::test_{number}" for number in range(3)]
    run(world, ["tests/test_a.py::test_x"], 3, others)
    world.act()
    run(world, ["tests/test_b.py::test_x"], 5, others, PRICE)
    assert world.act() == ["update_issue"]
    assert world.only("issue")["title"] == "Broken test: test_x on rocm: KeyError: 'price'"


def test_a_row_of_failures_that_turns_out_to_be_a_flake_keeps_its_issue(world, github):
    world.play("..FFF")
    world.act()
    world.play(".F.F.F.")
    assert world.act() == ["update_issue"]
    assert world.only("issue")["title"].startswith("Flaky test")


def test_a_declined_issue_does_not_silence_a_mass_failure_or_a_nan(world, github):
    world.play(".R.R", signature=HELPER)
    world.act()
    github.close(1, "not_planned")
    world.play("RR", signature=HELPER)
    assert world.act() == []
    world.play("R", signature=replace(HELPER, kind=Kind.NAN))
    assert world.act() == ["open_issue"]
    suite = [TEST, *(f"tests/test_all.py::test_{number}" for number in range(50))]
    run(world, [], 20, suite)
    run(world, suite, 2, suite)
    assert "open_issue" not in world.act()  # it is pending
    run(world, suite, 1, suite)
    assert "open_issue" in world.act()
    assert "and 50 more" in github.ours("issue")[-1]["title"]


@pytest.mark.parametrize("declined", [False, True])
def test_the_last_few_tests_of_a_large_incident_keep_its_issue(world, github, declined):
    run(world, [], 2, LARGE)
    run(world, LARGE, 3, LARGE)
    world.act()
    if declined:
        github.close(1, "not_planned")
    run(world, LARGE[-2:], 3, LARGE)
    assert world.act() == ([] if declined else ["update_issue"])


def test_a_flakes_issue_waits_for_a_case_that_has_broken(world, github):
    world.add(*(failed(test, passes=1) for test in CASES[:2]))
    world.act()
    run(world, CASES[:1], 3, signature=PRICE)
    world.act()
    run(world, CASES[:1], 400, signature=PRICE)
    world.act()
    assert states(github) == ["open", "open"]


def test_a_declined_flake_reopens_no_other_issue_and_silences_no_breakage(world, github):
    world.play(".R.R")
    world.act()
    github.close(1, "not_planned")
    world.play(".R", signature=replace(NOISE, kind=Kind.NAN))
    world.act()
    github.close(2)
    world.play("..R" + "." * 10)
    assert world.act() == []
    world.play("F" * 10)
    assert world.act() in (["open_issue"], ["reopen_issue"])
    assert world.only("issue")["title"].startswith("Broken test")


def test_a_lost_history_neither_closes_an_issue_by_its_older_logs_nor_doubles_one(world, github):
    start = world.now

    def older_logs():
        for minutes, letter in enumerate("..FFF...."):
            world.play(letter, time=start + timedelta(minutes=minutes))

    older_logs()
    world.wait(days=2)
    world.play("FFFF")
    halt(world, platform="cuda")
    assert world.act() == ["open_issue"] * 2
    world.lose_database()
    older_logs()
    assert world.act() == []
    halt(world, platform="cuda")
    assert "open_issue" not in world.act()
