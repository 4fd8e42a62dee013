import pytest

from bot.quarantine.entries import parse_list
from tests.support.bot import LIST
from tests.support.timeline import OTHER, TEST, failed

pytestmark = pytest.mark.slow


def test_clean_runs_reenable_it_and_a_relapse_costs_more(world, github, quarantined):
    world.play("." * 20)
    assert "open_pr" not in world.act()
    world.play("." * 25)
    assert world.act() == ["update_issue", "open_pr"]
    assert "45 clean runs in CI" in world.only("reenable")["body"] and "Closes #1." in world.only("reenable")["body"]
    world.merge("reenable")
    assert world.act() == ["close_issue"]
    assert parse_list(github.read(LIST)) == []

    world.play("R")
    assert world.act() == ["reopen_issue", "open_pr"]
    world.merge("quarantine")
    world.act()
    (watch,) = world.ledger.watches.values()
    assert (watch.relapses, watch.held) == (1, True)


def test_implied_passes_failed_jobs_and_other_platforms_reenable_nothing(world, quarantined):
    world.play("," * 60)
    world.play("." * 60, conclusion="failure")
    world.play("." * 60, platform="cuda")
    world.play("." * 60, pr=5, branch="topic")
    assert not {"open_pr", "close_issue"} & set(world.act())


def test_a_reenabling_is_withdrawn_by_a_failure_but_not_by_a_lost_database(world, quarantined):
    world.play("." * 45)
    world.act()
    world.lose_database()
    world.play(".")
    assert "close_pr" not in world.act()
    world.play("R")
    assert "close_pr" in world.act()
    assert "failed again" in world.only("reenable", "closed")["body"]


def test_a_declined_reenabling_waits(world, github, quarantined):
    world.play("." * 45)
    world.act()
    github.close(world.only("reenable")["number"])
    world.act()
    world.play("." * 95)
    assert "open_pr" not in world.act()
    world.wait(days=31)
    assert "open_pr" in world.act()


def test_reenablings_are_batched_by_platform(world, github):
    world.settings["release"] = {"unknown_rate_runs": 5, "steady_runs": 5}
    entries = [(test, platform) for test in (TEST, OTHER) for platform in ("rocm", "cuda")]
    tables = (f'[[quarantine]]\ntest = "{test}"\nplatform = "{on}"\nfingerprint = "f"\n' for test, on in entries)
    github.push({LIST: "\n".join(tables)})
    world.play(".....")
    world.play("....", platform="cuda")
    assert world.act() == ["open_pr"]
    assert [(entry.test, entry.platform) for entry in parse_list(world.proposed("reenable"))] == entries[1::2]


def test_a_forks_failure_undoes_nothing(world, quarantined):
    world.play("." * 30)
    world.add(failed(), fork=True, pr=77)
    world.play("." * 15)
    assert "open_pr" in world.act()
