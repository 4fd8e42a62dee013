from datetime import timedelta

import pytest

from bot.report.overview import page_id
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
