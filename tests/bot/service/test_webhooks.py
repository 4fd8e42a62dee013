import json
from urllib.parse import urlencode

import pytest

from bot.service.webhooks import MAX_BYTES
from bot.settings.load import Settings
from tests.support.service import HOOK, delivery, finished_run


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
        ("workflow_run", finished_run(pulls=(), event="push", pulls_elsewhere=range(1, 9)), ["collect --run 5"]),
        ("workflow_run", finished_run(pulls_elsewhere=[3]), ["collect --run 5", "act --pr 7"]),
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
    assert {client.post(HOOK, **request).status_code for request in forged} == {401}
    malformed = [b"", b"[]", b"\xff", b"payload=%\xff", b"[" * 100_000, finished_run("--apply"), finished_run(-1)]
    assert {client.post(HOOK, **delivery("workflow_run", body)).status_code for body in malformed} == {400}
    assert client.post(HOOK, **delivery("workflow_run", finished_run() | {"pad": " " * MAX_BYTES})).status_code == 413
    assert start(secret="").post(HOOK, **delivery("workflow_run", finished_run(), secret="")).status_code == 403
    assert client.work() == []


def test_a_repeated_webhook_does_nothing_under_a_new_id_or_after_a_restart(start):
    client, real = start(), delivery("workflow_run", finished_run())
    client.post(HOOK, **real)
    assert client.work()
    real["headers"]["X-GitHub-Delivery"] = "another"
    for service in (client, start()):
        assert service.post(HOOK, **real).json == {"message": "Already received."}
        assert service.work() == []
