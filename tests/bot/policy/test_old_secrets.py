"""What the bot wrote before secrets were masked loses them, and stays with its tests."""

import json
from dataclasses import replace
from random import Random

import pytest

from bot.history import schema
from bot.history.store import open_history
from bot.policy import ledger
from bot.policy.markers import short_hash
from collectors.masking import text
from collectors.masking.text import mask_test_id
from collectors.test_ids import parts
from tests.support import secrets
from tests.support.released import RELEASED, restore_repository
from tests.support.timeline import NOISE, TEST

pytestmark = pytest.mark.slow


SECRET = secrets.long_secret(Random(1))
CASE = f"[postgresql://ci:{SECRET}@db/shop]"
LINK = f"https://ci:{SECRET}@ci.example.org/1?token={SECRET}"


def all_said(github):
    said = [(one["title"], one["body"]) for one in github.threads.values()]
    return repr((said, [one["body"] for one in github.comments], github.read(ledger.FILE, ledger.BRANCH)))


def test_nothing_that_it_writes_holds_one_or_needs_masking_later(world, github):
    plant = Random(2)
    world.policy(issues_per_day=50, prs_per_day=0)
    for number, form in enumerate(plant.sample(secrets.FORMS, 12)):
        test = f"tests/test_{number}.py::test_{number}[{form.format(SECRET)}]"
        world.play("R.R", test, replace(NOISE, file=f"tests/test_{number}.py"), url=LINK, platform=form.format(SECRET))
    verbs = world.act()
    assert "open_issue" in verbs and "update_issue" not in verbs
    assert SECRET not in all_said(github) and "***" in all_said(github)


@pytest.mark.parametrize("with_ledger", [True, False])
def test_a_declined_issue_and_a_quarantine_outlast_the_masking(world, github, monkeypatch, with_ledger):
    declined = "tests/test_net.py::test_declined"
    world.policy(digest=False)
    with monkeypatch.context() as patch:
        patch.setattr(text, "FORMS", ())
        for module in ("collectors.masking.records", "bot.policy.markdown", "bot.policy.old_secrets"):
            patch.setattr(f"{module}.mask_link", lambda url: url)
        world.play("R.R.R.R.R", TEST + CASE, url=LINK)
        world.act()
        world.merge("quarantine")
        world.policy(quarantine_prs=False)
        world.play("R.R.R", declined + CASE, replace(NOISE, file="tests/test_net.py"), url=LINK)
        world.act()
        github.close(max(one["number"] for one in github.ours("issue")), "not_planned")
        world.act()
        secrets.as_revision_0002(world.history)
    assert SECRET in github.read(ledger.FILE, ledger.BRANCH) and len(github.ours("issue")) == 2
    if not with_ledger:
        (github.folder / "refs/heads" / ledger.BRANCH).unlink()
    with open_history(world.history.database.name) as world.history:
        assert {verb.partition("_")[0] for verb in world.act()} == {"update"}
    assert SECRET not in all_said(github)
    assert [watch.name for watch in world.ledger.watches.values() if watch.held] == [mask_test_id(TEST + CASE)]
    assert all(record.incident for record in world.ledger.issues.values())


def test_the_first_releases_keys_are_made_anew(world, github):
    restore_repository(world)
    world.policy(issues_per_day=20, quarantine_prs=False, digest=False, commands=False)
    name = "tests/test_net.py::test_declined"
    old_key, key = (short_hash(parts(test)[-2:]) for test in (name, name + CASE))
    stored = (RELEASED / "ledger.json").read_text().replace(name, name + CASE).replace(old_key, key)
    # As if masking had changed the failure's fingerprint too, so that only its test's name leads to the issue.
    cause = next(cause for cause, record in json.loads(stored)["issues"].items() if record["about"] == [key])
    github.push({ledger.FILE: stored.replace(cause, "0" * 16)}, ledger.BRANCH)
    with world.history.database.writing() as connection:
        connection.execute(schema.test.update().where(schema.test.c.name == name), {"name": mask_test_id(name + CASE)})
    assert world.act().count("open_issue") == 1  # as without a secret, for a breakage that shared an issue
    assert SECRET not in all_said(github) and world.ledger.issues["0" * 16].incident


def test_a_trial_of_a_masked_id_is_refused_with_its_reason(world, github, executor):
    world.policy(quarantine_prs=False)
    world.play("R.R", TEST + CASE)
    world.act(trials=False)
    github.comment(world.only("issue")["number"], "/flakewarden stress")
    world.act(trials=False)
    assert "masked secret" in github.comments[-1]["body"] and executor.started == []


def test_a_masked_id_gets_its_quarantine_with_no_trial(world, executor):
    world.play("R.R.R.R.R", TEST + CASE)
    world.act()
    assert executor.started == [] and mask_test_id(TEST + CASE) in world.proposed("quarantine")
