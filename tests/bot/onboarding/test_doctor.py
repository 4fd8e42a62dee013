import pytest
from typer.testing import CliRunner

from bot.cli.doctor import app
from bot.cli.refusals import find_refusal
from bot.onboarding.doctor import examine
from collectors.sources import http
from tests.support.actions import Actions
from tests.support.github import GitHub
from tests.support.jenkins import Jenkins
from tests.support.logs import pytest_log


@pytest.fixture(autouse=True)
def alone_and_without_pauses(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(http, "BACKOFF_SECONDS", 0)


def serving(stand_in, monkeypatch):
    with stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def github(monkeypatch):
    yield from serving(Actions(), monkeypatch)


@pytest.fixture
def repository(monkeypatch, tmp_path):
    yield from serving(GitHub(tmp_path / "origin.git"), monkeypatch)


@pytest.fixture
def jenkins(monkeypatch):
    yield from serving(Jenkins(), monkeypatch)


def checks(**sources):
    return {check.name: (check.status, check.detail) for check in examine(find_refusal, **sources)}


@pytest.mark.slow
def test_a_sound_set_up(github, jenkins, flakewarden, tmp_path):
    github.add_run({"lint": "fine", "test (linux)": pytest_log()})
    jenkins.add_build("shop", pytest_log())
    settings = f'[collect]\njenkins = ["{jenkins.link("shop")}"]\n[trials]\nexecutor = "github"\n'
    (tmp_path / "flakewarden.toml").write_text(settings)

    found = flakewarden.json("doctor")

    assert found["ok"]
    assert {check["name"] for check in found["checks"] if check["status"] == "ok"} >= {
        "GitHub logs",
        "Jenkins logs",
        "trials",
    }
    assert {request.method for request in github.requests + jenkins.requests} == {"GET"}
    assert len(github.asked("/logs")) == 1


@pytest.mark.slow
def test_with_nothing_set_up_it_says_where_to_start():
    done = CliRunner().invoke(app)
    assert done.exit_code == 1
    assert "flakewarden init" in done.stdout


@pytest.mark.parametrize(("token", "words"), [("", "no credentials"), ("wrong", "Bad credentials")])
def test_a_missing_or_wrong_token(github, monkeypatch, token, words):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    status, detail = checks()["GitHub"]
    assert status == "failed"
    assert words in detail


def test_a_token_that_may_not_read_logs(github):
    github.add_run({"test": 403})
    assert checks()["GitHub"][0] == "failed"


def test_what_keeps_the_bot_from_opening_pull_requests(repository):
    name = "GitHub pull requests"
    repository.push({"a.txt": ""}, "flakewarden-state")
    assert checks()[name][0] == "ok"
    repository.push({"a.txt": ""}, "flakewarden")
    status, detail = checks()[name]
    assert status == "warning" and "Rename or delete the branch flakewarden" in detail
    repository.has_pull_requests = False
    assert "turned off" in checks()[name][1]


def test_a_token_that_may_not_read_branches_fails_no_check(repository):
    repository.add_run({"test": pytest_log()})
    repository.fail("/git/ref/", 403)
    found = checks()
    assert (found["GitHub"][0], found["GitHub pull requests"][0]) == ("ok", "warning")


def test_no_runs_and_logs_without_tests(github):
    assert "no run has ended" in checks()["GitHub logs"][1]
    github.add_run({"build": "done", "old": 410})
    assert "no tests in recent logs (read: 1, lost: 1)" in checks()["GitHub logs"][1]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("[collect]\nday = 3", "unknown key collect.day"),
        ("[collect]\ndays = 0", "collect.days = 0"),
        ('[collect]\njenkins = ["ci.invalid/job/shop"]', "collect.jenkins.0"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, settings, words):
    (tmp_path / "flakewarden.toml").write_text(settings)
    assert words in checks()["settings"][1]


def test_trials_that_cannot_start(github, jenkins, tmp_path):
    github.workflows.clear()
    (tmp_path / "flakewarden.toml").write_text('[trials]\nexecutor = "github"')
    assert checks()["trials"] == ("failed", "merge .github/workflows/flakewarden-trial.yml into the default branch")
    jenkins.add_job("trial")
    (tmp_path / "flakewarden.toml").write_text(
        f'[trials]\nexecutor = "jenkins"\njenkins_job = "{jenkins.link("trial")}"'
    )
    assert "build it once by hand" in checks()["trials"][1]
