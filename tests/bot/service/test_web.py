from datetime import timedelta

import pytest

from bot.report.overview import page_id
from bot.service.access import Access
from bot.service.live import LiveReport, NotReady
from collectors.errors import UserError
from tests.support.sample_history import NOW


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


@pytest.mark.parametrize("path", ["layout.html", "history.db", "../history.db", f"tests/{page_id('x')}.html", "tests/"])
def test_only_the_reports_own_pages_are_served(start, path):
    answer = start().get(f"/{path}")
    assert answer.status_code == 404 and "No such page" in answer.text


@pytest.mark.parametrize(
    ("access", "method", "path", "status"),
    [
        (Access("password"), "GET", "/api/v1/tests", 401),
        (Access("password"), "POST", "/api/nothing", 401),
        (Access(), "GET", "/api/v1/tests", 403),
        (Access(public=True), "GET", "/api", 404),
        (Access(public=True), "GET", "/api/v1//tests", 404),
        (Access(public=True), "POST", "/api/v1/nothing", 404),
        (Access(public=True), "PUT", "/api/v1/summary", 405),
    ],
)
def test_each_refusal_under_the_api_is_json(start, access, method, path, status):
    answer = start(access).open(path, method=method, headers={"Host": "ci.example.test"})
    assert answer.status_code == status and answer.json["error"]
    assert ("WWW-Authenticate" in answer.headers) == (status == 401)
    assert ("Allow" in answer.headers) == (status == 405)


@pytest.mark.parametrize(("error", "status"), [(KeyError, 500), (UserError, 503), (NotReady, 503)])
def test_a_fault_of_the_service_is_json_under_the_api(start, monkeypatch, error, status):
    def fail(_):
        raise error("something")

    monkeypatch.setattr(LiveReport, "site", fail)
    answer = start().get("/api/v1/summary")
    assert answer.status_code == status and answer.json["error"]


def test_a_browser_is_asked_for_the_password(start):
    answer = start(Access("password")).get("/")
    assert answer.headers["WWW-Authenticate"] == 'Basic realm="flakewarden", charset="UTF-8"'
    assert answer.mimetype == "text/plain"
