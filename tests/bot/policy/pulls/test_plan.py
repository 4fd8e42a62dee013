from dataclasses import replace

import pytest

from tests.support.bot import LIST
from tests.support.timeline import NOISE

pytestmark = pytest.mark.slow


FLAKY = ".R.R.R.R"


def test_a_logs_words_close_no_issue_when_it_is_squashed(world):
    world.play(FLAKY, signature=replace(NOISE, message="Fixes #9, closed: acme/shop#8"))
    world.act()
    body = world.only("quarantine")["body"]
    assert "#9" in body and "Fixes" not in body and "closed" not in body


def test_a_dry_run_prints_no_made_up_number(world):
    world.play(FLAKY)
    assert "the new issue stays open" in world.once(apply=False).actions[1].text


def test_it_follows_its_base_until_a_person_pushes(world, github, proposed):
    branch = proposed["head"]["ref"]
    tip = github.push({"README.md": "News\n"})
    assert world.act() == ["update_pr"]
    assert github.objects.about(github.objects.head(branch))["parents"] == [{"sha": tip}]
    theirs = github.push({"note.txt": "Mine\n"}, branch)
    github.push({"README.md": "More news\n"})
    world.play("FFFFFFFF")
    assert world.act() == ["update_issue"]
    assert (github.objects.head(branch), proposed["state"]) == (theirs, "open")


def test_an_amended_commit_is_a_persons_too(world, github, proposed):
    branch = proposed["head"]["ref"]
    ours = github.objects.about(github.objects.head(branch))
    github.objects.move(branch, github.objects.head("main"))
    theirs = github.push({LIST: "version = 1\n"}, branch, message=ours["message"])
    github.push({"README.md": "News\n"})
    assert world.act() == []
    assert github.objects.head(branch) == theirs


def test_refreshing_can_be_kept_to_changes_of_its_files(world, github, proposed):
    world.policy(refresh="files")
    github.push({"README.md": "News\n"})
    assert world.act() == []


@pytest.mark.parametrize(
    ("then", "why"), [("F" * 12, "broken"), ("." * 45, "stopped failing")], ids=["broken", "fixed"]
)
def test_it_is_withdrawn_when_its_evidence_no_longer_holds(world, proposed, then, why):
    world.play(then)
    assert "close_pr" in world.act()
    assert proposed["state"] == "closed"
    assert proposed["body"].startswith("**Withdrawn.**") and why in proposed["body"].split("\n")[0]
