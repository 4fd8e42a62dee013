import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

from bot.service.health import health
from bot.service.schedule import Schedule, Task, crons_of
from bot.service.subprocesses import Subprocesses
from bot.settings.cron import Cron
from bot.settings.load import load_settings
from bot.settings.service import ServiceSettings
from collectors.errors import UserError
from tests.support.service import eventually

SUNDAY = datetime(2026, 3, 1, 10, 5, tzinfo=UTC)


class Service:
    """Each tick is that of a new process: only the history is carried over."""

    def __init__(self, commands, history):
        self.commands, self.history, self.now = commands, history, SUNDAY

    def tick(self, **later):
        self.now += timedelta(**later)
        crons = crons_of(ServiceSettings(), has_sources=True, has_repository=True)
        Schedule(crons, self.commands, self.history, lambda: self.now).run_due()
        return self.commands.take()


@pytest.fixture
def service(commands, history):
    return Service(commands, history)


def test_each_task_runs_on_its_own_schedule(service):
    assert service.tick() == ["collect", "act --no-digest"]
    assert service.tick(minutes=5) == []
    assert service.tick(minutes=5) == ["collect", "act --no-trials --no-digest"]
    assert service.tick(minutes=45) == ["collect", "act --no-digest"]
    assert service.tick(hours=21) == ["collect", "act --digest"]  # Monday, 08:00


def test_after_downtime_what_was_missed_runs_once(service):
    service.tick()
    assert service.tick(days=24) == ["collect", "act --digest"]
    assert service.tick(minutes=1) == []


def test_a_failed_digest_is_tried_again_and_a_failed_collection_stops_nothing(service, commands):
    service.tick()
    commands.succeeds = lambda command: False
    assert service.tick(days=1) == ["collect", "act --digest"]
    commands.succeeds = lambda command: True
    assert service.tick(minutes=10) == ["collect", "act --digest"]
    assert service.tick(minutes=15) == ["collect", "act --no-trials --no-digest"]


def test_a_tick_during_a_long_task_is_not_lost(service, commands):
    def slow_at_first(command):
        service.now += timedelta(minutes=20 if len(commands.noted) == 1 else 0)
        return True

    commands.succeeds = slow_at_first
    assert service.tick() == ["collect", "act --no-digest", "collect", "act --no-trials --no-digest"]


def test_only_what_is_set_up_and_switched_on_is_scheduled():
    assert crons_of(ServiceSettings(), has_sources=False, has_repository=False) == {}
    assert Task.DIGEST not in crons_of(ServiceSettings(), has_sources=True, has_repository=True, wants_digest=False)
    settings = ServiceSettings(trials="OFF", digest="0 8 * * 1", timezone="Asia/Tokyo")
    crons = crons_of(settings, has_sources=False, has_repository=True)
    assert list(crons) == [Task.ACTIONS, Task.DIGEST]
    assert crons[Task.DIGEST].after(SUNDAY) == datetime(2026, 3, 1, 23, tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [('digest = "0 8 * * 9"', r"service\.digest.*no weekday"), ('timezone = "Mars"', "no such time zone")],
)
def test_a_bad_setting_is_named(tmp_path, line, complaint):
    (tmp_path / "flakewarden.toml").write_text(f"[service]\n{line}\n")
    with pytest.raises(UserError, match=complaint):
        load_settings(tmp_path)


@pytest.mark.parametrize(
    ("schedule", "last_success", "hours_later", "state"),
    [
        ("*/15 * * * *", SUNDAY, 1, "ok"),
        ("*/15 * * * *", SUNDAY, 1.5, "stalled"),
        ("@daily", SUNDAY, 14, "ok"),
        ("@daily", SUNDAY, 15, "stalled"),
        ("@daily", None, 0.5, "ok"),
        ("@daily", None, 1.5, "stalled"),
        (None, None, 1000, "off"),
    ],
)
def test_collection_has_stalled_when_it_is_an_hour_overdue(schedule, last_success, hours_later, state):
    now, hour = SUNDAY + timedelta(hours=hours_later), timedelta(hours=1)
    assert (
        health(schedule and Cron(schedule), last_success, started=SUNDAY, now=now, allowance=hour).collection == state
    )


def running(script, **options):
    return Subprocesses(program=[sys.executable, "-c", script], **{"apply": False, "timeout": 200} | options)


def test_only_act_gets_apply_and_no_command_gets_the_services_secrets(capfd, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_PASSWORD", "hunter2")
    monkeypatch.setenv("FLAKEWARDEN_WEBHOOK_SECRET", "hunter2")
    script = "import os, sys; print(*sys.argv[1:]); sys.exit('hunter2' in os.environ.values())"
    assert running(script).act() and running(script, apply=True).act() and running(script, apply=True).collect()
    assert capfd.readouterr().out.splitlines() == ["act", "act --apply", "collect"]
    assert not running("exit(2)").collect()


def test_a_command_that_hangs_is_ended(caplog):
    assert not running("import time; time.sleep(500)", timeout=0.1).collect()
    assert "timeout_minutes" in caplog.text


def test_stopping_ends_a_command_even_if_it_ignores_the_interrupt(tmp_path):
    ready = tmp_path / "ready"
    script = f"import signal, time; signal.signal(2, signal.SIG_IGN); open({str(ready)!r}, 'w'); time.sleep(500)"
    commands = running(script, grace=0.1)
    worker = threading.Thread(target=commands.act)
    worker.start()
    eventually(ready.exists)
    commands.stopping.set()
    worker.join(100)
    assert not worker.is_alive()
    assert not commands.collect()
