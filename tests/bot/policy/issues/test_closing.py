from dataclasses import replace

import pytest

from collectors.records import Kind
from tests.support.bot_incidents import LARGE, PRICE, halt, run, states
from tests.support.timeline import NOISE, failed

FLAKY = ".R.R.R.R"


pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("only_issues")]


def test_implied_passes_close_an_issue_which_says_so(world):
    world.play(FLAKY)
    world.act()
    world.play("," * 60)
    assert world.act() == ["close_issue"]
    assert "That rests on implied passes" in world.only("issue", "closed")["body"]


def test_a_flaky_tests_breakage_is_closed_once_fixed(world, github):
    world.play(".R.R....")
    world.act()
    world.play("FFFF", signature=replace(NOISE, function="breakage"))
    world.act()
    assert "test_matmul -n 1\n" in github.threads[2]["body"]
    world.play(",.")
    assert "close_issue" not in world.act()
    world.play(".")
    assert "close_issue" in world.act()
    assert [one["state"] for one in github.ours("issue")] == ["open", "closed"]


@pytest.mark.parametrize(("signature", "state"), [(NOISE, "closed"), (replace(NOISE, kind=Kind.NAN), "open")])
def test_a_rare_flake_that_has_long_been_quiet_is_closed_unless_it_looks_like_a_bug(world, github, signature, state):
    world.play("." * 10 + "R", signature=signature)
    world.act()
    world.wait(days=31)
    world.play("." * 60)
    world.act()
    assert states(github) == [state]
    assert ("Not seen for a long time" in github.threads[1]["body"]) == (state == "closed")


def test_a_deleted_tests_issue_is_closed_and_says_so(world, github):
    world.play("FFF")
    world.act()
    world.wait(days=31)
    run(world, [], 10)
    assert world.act() == ["close_issue"]
    assert "**No longer run.**" in github.threads[1]["body"]


def test_a_fixed_breakage_is_closed_though_one_of_its_tests_flakes(world, github):
    suite = LARGE[:150]
    world.add(failed(suite[-1], passes=1), passed=suite[:-1])
    for _ in range(3):
        world.add(*(failed(test, replace(PRICE, function=test)) for test in suite))
    world.act()
    run(world, [], 3, suite)
    world.act()
    assert {issue["title"][:6]: issue["state"] for issue in github.ours("issue")} == {
        "Broken": "closed",
        "Flaky ": "open",
    }


@pytest.mark.parametrize("what", ["platform", "job", "failures"])
def test_an_issue_is_closed_weeks_after_its_platform_its_job_or_its_failures_are_gone(world, github, what):
    if what == "job":
        halt(world, name="old")
    else:
        world.play("FFF", platform="old" if what == "platform" else "rocm")
    world.act()
    if what == "failures":
        world.lose_database()
    world.play("." * 30)
    assert "close_issue" not in world.act()
    world.wait(days=31)
    world.play(".")
    assert world.act() == ["close_issue"]
