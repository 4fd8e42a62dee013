import json
import os

import pytest
from typer.testing import CliRunner

from bot.cli.app import build_app
from collectors.errors import UserError
from tests.support.logs import pytest_log
from tests.support.timeline import TEST, failed

pytestmark = pytest.mark.slow


@pytest.fixture
def call(world, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_DB", str(world.folder / "history-1.db"))

    def call(*arguments, status=0):
        result = CliRunner().invoke(build_app(arguments[0]), arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    return call


@pytest.fixture
def offline(world, monkeypatch):
    for name in ("GITHUB_TOKEN", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name)


def test_a_dry_run_needs_no_token_and_no_repository(world, github, offline, call):
    world.play(".R.R")
    world.add(failed(), pr=41, branch="topic")
    document = json.loads(call("act", "--json"))
    assert [(one["action"], one["tests"], one["number"]) for one in document["actions"]] == [
        ("open_issue", [TEST], None),
        ("open_pr", [TEST], None),
        ("comment", [TEST], 41),
    ]
    assert all(one["title"] and one["reason"] and one["text"] for one in document["actions"])
    assert (document["applied"], github.requests) == (False, [])
    assert "| ### The failure" in call("act", "-v")
    with pytest.raises(UserError, match="GITHUB_REPOSITORY"):
        call("act", "--apply")
    assert os.listdir(world.folder) == [name for name in os.listdir(world.folder) if name.startswith("history")]


def test_a_dry_run_shows_what_apply_then_does(world, github, call):
    world.play(".R.R")
    dry = json.loads(call("act", "--json"))["actions"]
    assert (github.writes(), world.history.notes("ledger")) == ([], {})
    done = json.loads(call("act", "--json", "--apply"))["actions"]
    assert [one["title"] for one in dry] == [one["title"] for one in done]
    assert call("act") == "Nothing to do.\n"


def test_a_problem_ends_with_status_2(world, github, call):
    world.play(".R.R")
    github.fail("/issues$", 502, method="POST")
    assert "502" in json.loads(call("act", "--json", "--apply", status=2))["problems"][0]
    assert len(github.asked("/issues$", "POST")) == 1


def test_a_replay_goes_day_by_day_and_touches_nothing(world, github, call):
    for day in ("....", ".R.R.R.R", "." * 60, "R"):
        world.play(day)
        world.wait(days=1, hours=2)
    actions = json.loads(call("act", "--replay", "--json"))["actions"]
    names = [one["action"] for one in actions if not one["action"].startswith("update")]
    assert names == ["open_issue", "open_pr", "close_issue", "close_pr", "reopen_issue", "open_pr"]
    printed = call("act", "--replay")
    assert f"{actions[0]['time'][:10]}  open issue: Flaky test" in printed and "update" not in printed
    assert len({one["time"] for one in actions}) == 3
    assert github.requests == []


def test_run_collects_acts_and_reports(world, github, call):
    run = github.add_run({"test": pytest_log(failed=["test_b"])})
    github.rerun(run, {"test": pytest_log(passed=["test_a", "test_b"])})
    document = json.loads(call("run", "--apply", "--json", "--out", "site"))
    assert (document["collected"]["jobs"], document["actions"][0]["action"]) == (2, "open_issue")
    assert "Flaky test: test_b" in (world.folder / "site/bot.html").read_text()
