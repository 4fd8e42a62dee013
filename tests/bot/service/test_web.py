import json
import threading
from datetime import timedelta
from urllib.parse import urlencode

import pytest

from bot.report.overview import page_id
from bot.service import live as live_module
from bot.service import server
from bot.service.access import Access
from bot.service.background_cache import BackgroundCache, Freshness
from bot.service.live import LiveReport
from bot.service.web import create_app
from bot.service.webhooks import MAX_BYTES, Webhooks
from bot.settings.cron import Cron
from bot.settings.load import Settings
from collectors.errors import UserError
from tests.support import sample_history as sample
from tests.support.sample_history import CONV, MATMUL, NOW, OWN_FAULT, SOFTMAX
from tests.support.service import SECRET, delivery, eventually, finished_run

SETTINGS = Settings(repository="acme/shop")
HOOK = "/webhooks/github"


@pytest.fixture
def start(history, commands, tmp_path):
    def start(access=None, secret=SECRET, settings=SETTINGS):
        webhooks = Webhooks(secret, settings, commands, history)
        live = LiveReport(history, settings, tmp_path, Cron("@hourly"), lambda: NOW)
        client = create_app(live, access or Access(), webhooks).test_client()
        client.work = lambda: webhooks.work() or commands.take()
        return client

    return start


def test_a_password_guards_everything_but_the_probe_and_the_webhook(start):
    client = start(Access("päss", public=True))
    for path in ("/", "/tests.js", "/tests.csv", "/api/v1/tests", "/nothing", "/healthz/../tests.js", HOOK):
        assert client.get(path).status_code == 401, path
    for header in ("Bearer", "Bearer wrong", "Basic !!!", "Basic dTo=", "Digest password=päss"):
        assert client.get("/", headers={"Authorization": header}).status_code == 401, header
    assert client.get("/", auth=("anyone", "päss")).status_code == 200
    assert client.get("/healthz").status_code == 200
    assert client.post(HOOK, **delivery("ping", {})).status_code == 200


@pytest.mark.parametrize("token", ["abc123", "YWJj+/==", "a=b, c"])
def test_the_password_is_also_a_token(start, token):
    assert start(Access(token)).get("/api/v1/summary", headers={"Authorization": f"Bearer {token}"}).status_code == 200


def test_with_no_password_it_answers_only_to_the_names_of_loopback(start):
    hosts = ["localhost:8080", "127.0.0.1", "[::1]:8080", "127.0.0.1.example.test", "ci.example.test", "["]
    assert [start().get("/", headers={"Host": host}).status_code for host in hosts] == [200] * 3 + [403] * 3
    assert start(Access(public=True)).get("/", headers={"Host": "ci.example.test"}).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "*", "192.0.2.1", "ci.example.test"])
def test_another_address_needs_a_password_or_a_declaration(host):
    Access("password").check_address(host)
    Access(public=True).check_address(host)
    with pytest.raises(UserError, match="FLAKEWARDEN_PASSWORD"):
        Access("").check_address(host)


def test_the_service_refuses_before_it_listens(history, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "create_server", lambda *_, **__: pytest.fail("it began to listen"))
    with pytest.raises(UserError, match="other machines could read the report"):
        server.serve(history, Settings(service={"host": "0.0.0.0"}), tmp_path, apply=False)
    with pytest.raises(UserError, match="--apply needs a repository"):
        server.serve(history, Settings(), tmp_path, apply=True)
    history.claim("other/shop")
    with pytest.raises(UserError, match="history of other/shop"):
        server.serve(history, SETTINGS, tmp_path, apply=False)


def test_healthz_and_the_pages_turn_red_when_collection_stalls(start, history):
    client = start()
    assert client.get("/healthz").json["collection"] == "ok"
    then = NOW - timedelta(hours=5)
    history.put_note("collect", "last", {"version": 1, "time": then, "ok": True, "errors": [], "last_success": then})
    answer = client.get("/healthz")
    assert (answer.status_code, answer.json["collection"]) == (503, "stalled")
    assert "Collection has stalled" in client.get("/").text


def test_a_lost_database_is_red_and_its_address_is_not_given_away(start, history, monkeypatch):
    def lost():
        raise UserError("cannot use the history at db.internal")

    client = start()
    monkeypatch.setattr(history.database, "reading", lost)
    for path in ("/healthz", "/", "/api/v1/tests"):
        assert client.get(path).status_code == 503
        assert "db.internal" not in client.get(path).text


def test_verdicts_are_judged_again_only_when_the_jobs_change(start, history, monkeypatch):
    judged, assess = [], live_module.Assessment
    monkeypatch.setattr(live_module, "Assessment", lambda *given: judged.append(1) or assess(*given))
    client = start()
    first = eventually(lambda: (answer := client.get("/tests.js")).status_code == 200 and answer)
    history.put_note("service", "collect", {})
    assert client.get("/tests.js", headers={"If-None-Match": first.headers["ETag"]}).status_code == 304
    sample.add(history, 0, [sample.failed(MATMUL, sample.NAN)])
    eventually(lambda: "test_matmul" in client.get("/").text)
    assert len(judged) == 2


def test_readers_get_the_old_value_while_a_new_one_is_made_or_cannot_be():
    state, may_finish = {"key": 1}, threading.Event()
    kept = BackgroundCache(
        lambda: state["key"], lambda: may_finish.wait() and 6 // state["key"], patience=0, first_patience=0
    )
    assert kept.get() == (None, Freshness.BEHIND)
    may_finish.set()
    eventually(lambda: kept.get() == (6, Freshness.CURRENT))
    may_finish.clear()
    state["key"] = 2
    assert kept.get() == (6, Freshness.BEHIND)
    may_finish.set()
    eventually(lambda: kept.get() == (3, Freshness.CURRENT))
    state["key"] = 0
    eventually(lambda: kept.get() == (3, Freshness.UNREACHABLE))


def test_the_api(start, history, tmp_path):
    sample.fill(history)
    sample.add_notes(history, tmp_path)
    client = start()

    def get(path):
        return json.loads(client.get(f"/api/v1/{path}").text, parse_constant=pytest.fail)

    def names(query):
        return [row["test"] for row in get(f"tests?{query}")["tests"]]

    assert get("summary")["verdicts"] == {"broken": 1, "flaky": 2, "suspect": 1, "fixed": 0}
    assert names("platform=rocm") == [SOFTMAX, MATMUL]
    assert names("verdict=flaky&q=CONV") == [CONV]
    assert names("verdict=stable") == [OWN_FAULT]
    assert names("offset=1&limit=1") == [MATMUL]
    one = get(f"tests/{get('tests')['tests'][1]['id']}")
    assert (one["test"], len(one["failures"]), one["causes"][0]["diagnosis"]["code"]) == (MATMUL, 12, "near_zero")
    totals = {
        "tests": 5,
        "causes": 3,
        "weeks": 3,
        "unread": 2,
        "quarantine": 1,
        "skips": 2,
        "headroom": 3,
        "actions": 2,
    }
    assert {name: len(get(name)[name]) for name in totals} == totals
    assert client.get("/tests.csv").text.count("\r\n") == 6


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "tests?limit=-1", 400),
        ("GET", "tests?limit=1001", 400),
        ("GET", "tests?offset=" + "9" * 5000, 400),
        ("GET", "tests?verdict=bad", 400),
        ("GET", "tests/nothing", 404),
        ("GET", "nothing", 404),
        ("POST", "tests", 405),
        ("DELETE", "quarantine", 405),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_api_refuses_in_json(start, method, path, status):
    answer = start().open(f"/api/v1/{path}", method=method)
    assert answer.status_code == status and answer.json["error"]


@pytest.mark.parametrize("path", ["layout.html", "history.db", "../history.db", f"tests/{page_id('x')}.html", "tests/"])
def test_only_the_reports_own_pages_are_served(start, path):
    answer = start().get(f"/{path}")
    assert answer.status_code == 404 and "No such page" in answer.text


def test_a_webhook_is_answered_first_and_worked_on_later(start, commands):
    client = start()
    assert client.post(HOOK, **delivery("workflow_run", finished_run())).status_code == 202
    assert commands.noted == []
    assert client.work() == ["collect --run 5", "act --pr 7"]


def comment(text):
    return {"action": "created", "comment": {"body": text}, "repository": {"full_name": "Acme/Shop"}}


@pytest.mark.parametrize(
    ("event", "payload", "work"),
    [
        ("workflow_run", finished_run(pulls=(), event="push"), ["collect --run 5"]),
        ("workflow_run", finished_run(pulls=()), ["collect --run 5", "act --no-trials --no-digest"]),
        (
            "workflow_run",
            urlencode({"payload": json.dumps(finished_run())}).encode(),
            ["collect --run 5", "act --pr 7"],
        ),
        ("workflow_run", finished_run() | {"action": "requested"}, []),
        ("workflow_run", finished_run(repository="other/shop"), []),
        ("issue_comment", comment("/flakewarden stress"), ["act --no-trials --no-digest"]),
        ("issue_comment", comment("Thanks"), []),
        ("push", {"repository": {"full_name": "acme/shop"}}, []),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_each_event_leads_to(start, event, payload, work):
    client = start()
    assert client.post(HOOK, **delivery(event, payload)).status_code == (202 if work else 200)
    assert client.work() == work


def test_a_burst_of_runs_is_one_pass(start):
    client = start()
    for number in range(1, 50):
        client.post(HOOK, **delivery("workflow_run", finished_run(number, [number])))
    assert client.work() == ["collect", "act --no-trials --no-digest"]


def test_a_webhook_does_nothing_that_the_settings_switch_off(start):
    client = start(settings=Settings(repository="acme/shop", collect={"github": False}, service={"actions": "off"}))
    client.post(HOOK, **delivery("workflow_run", finished_run()))
    assert client.work() == []


def test_forged_malformed_and_oversized_webhooks_do_nothing(start):
    client, real = start(), delivery("workflow_run", finished_run())
    forged = [
        delivery("workflow_run", finished_run(), secret="guess"),
        real | {"data": real["data"].replace(b"5", b"6")},
        real | {"headers": {"X-GitHub-Event": "workflow_run"}},
        real | {"headers": real["headers"] | {"X-Hub-Signature-256": "sha256=é"}},
    ]
    assert {client.post(HOOK, **each).status_code for each in forged} == {401}
    malformed = [b"", b"[]", b"\xff", b"payload=%\xff", b"[" * 100_000, finished_run("--apply"), finished_run(-1)]
    assert {client.post(HOOK, **delivery("workflow_run", each)).status_code for each in malformed} == {400}
    assert client.post(HOOK, **delivery("workflow_run", finished_run() | {"pad": " " * MAX_BYTES})).status_code == 413
    assert start(secret="").post(HOOK, **delivery("workflow_run", finished_run(), secret="")).status_code == 403
    assert client.work() == []


def test_a_repeated_webhook_does_nothing_under_a_new_id_or_after_a_restart(start):
    client, real = start(), delivery("workflow_run", finished_run())
    client.post(HOOK, **real)
    assert client.work()
    real["headers"]["X-GitHub-Delivery"] = "another"
    for each in (client, start()):
        assert each.post(HOOK, **real).json == {"message": "Already received."}
        assert each.work() == []
