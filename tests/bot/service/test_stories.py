"""What a maintainer sees on the live pages while the service collects and acts."""

from datetime import UTC, datetime

import pytest

from bot.github import client
from tests.support.github import GitHub
from tests.support.logs import pytest_log
from tests.support.report_pages import page_of
from tests.support.running_service import RunningService
from tests.support.service import delivery, finished_run

pytestmark = pytest.mark.slow

FLAKE = "tests/test_shop.py::test_total"
SOURCE = "def test_a():\n    pass\n\n\ndef test_total():\n    fill()\n    assert total() == 4\n"
GREEN = pytest_log(["test_a", "test_total"])
RED = pytest_log(["test_a"], ["test_total"])


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "origin.git", {"tests/test_shop.py": SOURCE}) as github:
        yield github


@pytest.fixture
def serve(github, tmp_path, monkeypatch, request):
    def serve(apply=False):
        service = RunningService(github, tmp_path, monkeypatch, apply=apply)
        request.addfinalizer(service.close)
        return service

    monkeypatch.setattr(client, "PAUSES", (0, 0))
    return serve


def flake_twice(github):
    """Two runs that fail, and pass when they are run again. Gives the addresses of the logs that failed."""
    logs = []
    for _ in range(2):
        run = github.add_run({"linux": RED})
        logs.append(github.link(run, run.attempts[0][0]))
        github.rerun(run, {"linux": GREEN})
    return logs


def test_each_scheduled_collection_reaches_the_pages_and_writes_nothing(serve, github):
    service = serve()
    github.add_run({"linux": GREEN})
    assert "No CI jobs yet" in service.page().text
    service.tick()
    assert "No test needs attention" in service.page().text

    logs = flake_twice(github)
    service.tick()  # nothing is due yet
    assert "test_total" not in service.page().text
    service.tick(minutes=15)
    front = service.page()
    assert "test_total" in front.text and "flaky" in front.text
    assert front.links("first log") + front.links("newest log") == logs
    commit = list(github.runs.values())[1].commit
    assert f"{github.origin}/acme/shop/commit/{commit}" in front.links(commit[:10])
    assert f"{service.now:%Y-%m-%d %H:%M}, went well" in service.page("logs.html").text
    assert "The bot has done nothing yet" in service.page("bot.html").text
    assert github.writes() == []


def test_a_stall_is_shown_until_collection_recovers(serve, github):
    service = serve()
    github.add_run({"linux": GREEN})
    service.tick()
    assert (service.health(), service.page().alerts) == ((200, "ok"), "")

    github.fail("", 401)  # the token has expired
    flake_twice(github)
    service.tick(minutes=15)
    assert service.health() == (200, "ok")  # one failure is no stall
    assert "The last collection failed" in service.page().text
    assert service.page("bot.html").alerts == ""

    service.tick(minutes=61)
    assert service.health() == (503, "stalled")
    assert service.get("api/v1/summary").json()["alerts"] == ["stalled", "overdue"]
    for name in ("index.html", "tests.html", "trends.html"):
        assert "Collection has stalled" in service.page(name).alerts, name
    [reason] = service.page().links("the last collection")
    assert "Set GITHUB_TOKEN" in service.page(reason).text
    assert "cycle is overdue" in service.page("bot.html").alerts

    github.faults.clear()
    service.tick(minutes=15)
    front = service.page()
    assert (service.health(), front.alerts, service.page("bot.html").alerts) == ((200, "ok"), "", "")
    assert "test_total" in front.text and "The last collection failed" not in front.text


def test_a_bot_that_may_not_write_is_overdue_though_collection_is_well(serve, github):
    service = serve(apply=True)
    flake_twice(github)
    github.fail("/issues$", 403, method="POST")
    service.tick()
    service.tick(minutes=61)
    assert service.health() == (200, "ok")
    record = service.page("bot.html")
    assert "cycle is overdue" in record.alerts and "Opened an issue" not in record.text


def test_only_a_signed_webhook_brings_its_run_and_its_comment_to_the_pages(serve, github):
    service = serve(apply=True)
    github.add_run({"linux": GREEN})
    service.tick()
    pull = github.open_pull("topic")
    facts = {"commit": pull["head"]["sha"], "branch": "topic", "event": "pull_request", "pr": pull["number"]}
    run = github.add_run({"linux": RED}, datetime.now(UTC), **facts)
    payload = finished_run(run.id, [pull["number"]])

    assert service.deliver(delivery("workflow_run", payload, secret="another")) == 401
    service.webhooks.work()
    assert "From 1 job " in service.page().text

    assert service.deliver(delivery("workflow_run", payload)) == 202
    service.webhooks.work()
    assert "From 2 jobs " in service.page().text
    assert github.link(run, run.attempts[0][0]) in service.page(page_of(FLAKE)).links()
    [comment] = github.comments
    record = service.page("bot.html")
    assert "Commented" in record.text and record.links(f"#{pull['number']}") == [comment["html_url"]]


def test_the_pages_follow_an_issue_and_a_quarantine(serve, github):
    service = serve(apply=True)
    flake_twice(github)
    service.tick()
    [issue], [pull] = github.ours("issue"), github.ours("quarantine")

    record = service.page("bot.html")
    assert record.text.index("Opened a pull request") < record.text.index("Opened an issue")
    for thread in (issue, pull):
        assert record.links(f"#{thread['number']} {thread['title']}") == [thread["html_url"]]
    assert "Failed 2 of 4 runs" in record.text

    [incident] = {link for link in service.page().links() if "/incidents/" in link}
    [test] = set(record.links("test_total")) - {issue["html_url"], pull["html_url"]}
    addresses = ["index.html", "causes.html", incident, test]
    for page in map(service.page, addresses):
        assert issue["html_url"] in page.links(f"issue #{issue['number']}")
        assert "Quarantined" not in page.text  # it is only proposed

    github.merge(pull["number"])
    service.tick(minutes=15)
    for page in map(service.page, addresses):
        assert "Quarantined" in page.text and issue["html_url"] in page.links()
    held = service.page("skips.html")
    assert "Quarantined: 1" in held.text and f"#{issue['number']}" in held.text and test in held.links()

    github.push({"flakewarden-quarantine.toml": ""})  # a person takes the entry out
    service.tick(minutes=15)
    assert not any("Quarantined" in service.page(address).text for address in addresses)
