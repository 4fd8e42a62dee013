from datetime import UTC, datetime

import pytest

from tests.support.timeline import OTHER, TEST, failed

FLAKY = ".R.R.R.R"


pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("only_issues")]


def test_it_is_edited_closed_and_reopened(world, github):
    world.play(FLAKY)
    world.act()
    world.play("R")
    assert world.act() == ["update_issue"]
    assert "Failed 5 of 14" in world.only("issue")["body"]
    world.play("." * 40)
    assert world.act() == ["close_issue"]
    assert "**Fixed.**" in world.only("issue", "closed")["body"]
    world.play("R")
    assert world.act() == ["reopen_issue"]
    assert "**Fixed.**" not in world.only("issue")["body"]
    assert github.said(1) == []


def test_an_old_archive_is_followed_like_a_live_history(world, github):
    github.clock = lambda: datetime(2027, 1, 1, tzinfo=UTC)
    world.play(FLAKY)
    world.act()
    github.close(1)
    world.play("R")
    assert world.act() == ["reopen_issue"]


def test_what_a_person_closed_stays_closed_until_it_fails_again(world, github):
    world.play(FLAKY)
    world.act()
    world.play("R")  # before the closing, but collected after it
    world.wait(minutes=5)
    github.close(1)
    assert world.act() == []
    world.play("R", pr=7, branch="old-branch")
    assert world.act() == []
    world.play("R")
    assert world.act() == ["reopen_issue"]
    github.close(1, "not_planned")
    world.play("RR")
    assert world.act() == []


def test_what_a_person_reopened_is_not_closed_again(world, github):
    world.play(FLAKY)
    world.act()
    world.play("." * 40)
    world.act()
    github.threads[1]["state"] = "open"
    world.play("....")
    assert "close_issue" not in world.act()


def test_a_persons_words_are_kept(world, github):
    world.play(FLAKY)
    world.act()
    issue = github.threads[1]
    issue.update(title="Ours now", body=f"Triage: P1\n{issue['body']}\nA note".replace("\n", "\r\n"))
    world.play("R")
    world.act()
    assert issue["title"] == "Ours now"
    assert issue["body"].startswith("Triage: P1") and issue["body"].endswith("A note")
    assert "Failed 5 of 14" in issue["body"]
    issue["body"] = issue["body"].replace("The failure", "My own heading")
    world.play("R")
    world.act()
    assert "My own heading" in issue["body"]
    issue["body"] = "All rewritten"
    world.play("R")
    assert world.act() == []
    assert len(github.threads) == 1


def test_an_empty_database_changes_nothing(world):
    world.policy(quarantine_prs=True)
    world.play(FLAKY)
    world.act()
    world.lose_database()
    assert world.act() == []
    world.add(passed=[TEST, OTHER])
    assert world.act() == []


def test_a_late_job_of_an_older_commit_reopens_nothing(world, github):
    world.play("...FF")
    old = world.add(failed())
    world.act()
    github.close(world.only("issue")["number"])
    world.act()
    world.play("F", commit=old.commit, name="a queued shard")
    assert world.act() == []
    world.play("F")
    assert world.act() == ["reopen_issue"]
