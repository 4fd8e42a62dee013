from dataclasses import replace

import pytest

from bot.quarantine.entries import parse_list, with_entry
from bot.quarantine.new_entries import entry_for
from bot.trials.request import FixOutcome
from collectors.records import Kind, Signature
from tests.support.bot import LIST
from tests.support.timeline import NOISE, TEST

pytestmark = pytest.mark.slow


TYPO = Signature(exception="KeyError", message="'price'", file="shop.py", line=3, function="total")
FLAKY = ".R.R.R.R"


@pytest.mark.parametrize("signature", [TYPO, replace(TYPO, kind=Kind.TIMEOUT, details={"source": "wait()"})])
def test_a_failure_with_no_size_gets_a_retry_until_it_comes_far_more_often(world, signature):
    world.play(("R" + "." * 19) * 2 + "R", signature=signature)
    world.act()
    (entry,) = parse_list(world.proposed("quarantine"))
    assert (entry.retry, entry.rate) == (True, 0.068)
    assert "can also excuse a new bug" in world.only("quarantine")["body"]
    world.merge("quarantine")
    world.wait(days=1)
    world.play("....F.....", signature=signature)
    assert "open_pr" not in world.act()
    world.play("F.F.F.F.F.", signature=signature)
    assert "open_pr" in world.act()
    assert "failed in 6 of its last 20 runs" in world.only("unquarantine")["body"]


def test_a_persons_own_entry_is_questioned_once_its_test_is_broken(world, github):
    github.push({LIST: with_entry("", entry_for(TEST, "rocm", [NOISE]))})
    world.play(FLAKY)
    assert "open_pr" not in world.act()
    world.play("FFFFFFFFFFFF")
    assert "open_pr" in world.act()
    assert "broken now" in world.only("unquarantine")["body"]


def test_a_quarantined_test_that_breaks_is_not_left_excused(world, github, quarantined):
    world.play("F" * 12)
    assert world.act() == ["update_issue", "open_pr"]
    assert world.only("issue")["title"].startswith("Broken test")
    assert parse_list(world.proposed("unquarantine")) == []
    world.play(".")
    assert "close_pr" in world.act()


def test_a_merged_quarantine_is_undone_when_the_measurement_finds_a_bug(world, github, executor, measuring):
    world.merge("quarantine")
    executor.answer(fix=FixOutcome(decision="refuse", reason="The error jumps.", bug=True))
    assert "open_pr" in world.act()
    assert "The error jumps." in world.only("unquarantine")["body"]
    world.merge("unquarantine")
    world.play("R.R.R")
    assert "open_pr" not in world.act()
