"""The real command, on loopback."""

import socket
from collections import Counter

import pytest
import requests
from playwright.sync_api import expect

from bot.service import server
from bot.service.server import serve
from bot.service.webhooks import MAX_BYTES
from bot.settings.load import Settings
from collectors.errors import UserError
from tests.support import sample_history as sample
from tests.support.browser import assert_nothing_was_injected, chromium, crawl, watched_page
from tests.support.github import GitHub
from tests.support.logs import pytest_log
from tests.support.service import SECRET, SETTINGS, delivery, eventually, finished_run, serving

pytestmark = pytest.mark.slow


def test_the_live_pages_in_a_browser_from_no_settings_to_hostile_logs(history, tmp_path):
    login = {"username": "me", "password": "open sesame"}
    with (
        chromium() as browser,
        serving(tmp_path, FLAKEWARDEN_PASSWORD=login["password"]) as service,
        watched_page(browser, service.url, http_credentials=login) as page,
    ):
        assert service.url.startswith("http://127.0.0.1:")
        assert requests.get(service.url + "healthz").json()["collection"] == "off"
        assert requests.get(service.url).status_code == 401
        assert "password" in requests.get(service.url + "api/v1/tests").json()["error"]
        eventually(lambda: requests.get(service.url, auth=tuple(login.values())).ok)
        page.goto(service.url)
        expect(page.locator("h1")).to_have_text("No CI jobs yet")
        sample.fill(history)
        sample.add_hostile(history, tmp_path)
        eventually(lambda: page.reload() and "being judged" not in page.text_content("main"))
        expect(page.get_by_role("alert")).to_contain_text("Ongoing outage")
        page.get_by_role("searchbox").fill("onerror")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="2 cases").click()
        page.get_by_role("link", name="onerror").first.click()
        expect(page.locator("h1")).to_have_text(sample.HOSTILE_TEST)
        names = []
        for name in crawl(page, service.url):
            assert_nothing_was_injected(page)
            names.append(name)
        folders = Counter(name.rpartition("/")[0] for name in names)
        assert folders == {"": 9, "tests": 6, "incidents": 5}
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        assert "'=cmd" in download.value.path().read_text(encoding="utf-8")
    assert login["password"] not in service.log()


def test_a_comment_follows_its_run_but_only_with_apply(history, tmp_path):
    (tmp_path / "flakewarden.toml").write_text(
        "[service]\ncollect = '@yearly'\nactions = '@yearly'\ntrials = 'off'\ndigest = 'off'\n"
    )
    with GitHub(tmp_path / "remote") as github:
        variables = github.environment | {"FLAKEWARDEN_WEBHOOK_SECRET": SECRET}
        github.add_run({"test": pytest_log()})
        pull = github.open_pull("topic")
        number = pull["number"]

        def fail_in_ci():
            facts = {"commit": pull["head"]["sha"], "branch": "topic", "event": "pull_request", "pr": number}
            return github.add_run({"test": pytest_log(passed=(), failed=["test_a"])}, **facts)

        fail_in_ci()
        with serving(tmp_path, **variables) as service:
            eventually(lambda: "--no-digest: done" in service.log())
            assert requests.get(service.url + "healthz").json()["last_success"]
            assert "comment" in service.log() and not github.writes()
        with serving(tmp_path, "--apply", **variables) as service:
            hook, run = service.url + "webhooks/github", fail_in_ci()
            assert requests.post(hook, **delivery("workflow_run", finished_run(run.id, [number]))).status_code == 202
            eventually(lambda: f"act --pr {number} --apply: done" in service.log())
            assert "collect: started" not in service.log()  # it was not due again
        [body] = github.said(number)
        assert "test_a" in body


def test_refusals_and_sigterm_during_a_collection_that_hangs(history, tmp_path):
    with GitHub(tmp_path / "remote") as github:
        github.fail("", "hang")
        with serving(tmp_path, **github.environment) as service:
            eventually(lambda: github.requests)
            assert requests.get(service.url, headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403  # a proxy
            assert requests.get(service.url).status_code != 403
            port = int(service.url.rstrip("/").rpartition(":")[2])
            with socket.create_connection(("127.0.0.1", port)) as connection:  # refused before its body is read
                connection.sendall(b"POST /webhooks/github HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (MAX_BYTES + 1))
                assert b" 413 " in connection.recv(100)
    assert "collect: interrupted" in service.log() and "act" not in service.log().partition("interrupted")[2]


def test_a_port_in_use_is_a_clear_error(flakewarden):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another" in flakewarden("serve", "--port", taken.getsockname()[1], status=2).stderr


@pytest.mark.parametrize(
    ("variable", "value"),
    [("FLAKEWARDEN_PASSWORD", ""), ("FLAKEWARDEN_PASSWORD", " \n"), ("FLAKEWARDEN_WEBHOOK_SECRET", " ")],
)
def test_a_secret_that_did_not_arrive_stops_the_start(history, tmp_path, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UserError, match=f"{variable} is set, but empty or blank"):
        serve(history, Settings(service={"port": 0, "public": True}), tmp_path, apply=False)


def test_an_empty_webhook_secret_switches_webhooks_off(monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_WEBHOOK_SECRET", "")
    assert server._webhook_secret() is None


def test_the_service_refuses_before_it_listens(history, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "create_server", lambda *_, **__: pytest.fail("it began to listen"))
    with pytest.raises(UserError, match="other machines could read the report"):
        serve(history, Settings(service={"host": "0.0.0.0"}), tmp_path, apply=False)
    with pytest.raises(UserError, match="--apply needs a repository"):
        serve(history, Settings(), tmp_path, apply=True)
    history.claim("other/shop")
    with pytest.raises(UserError, match="history of other/shop"):
        serve(history, SETTINGS, tmp_path, apply=False)
