from datetime import UTC, datetime, timedelta

import pytest

from bot.service.schedule import Schedule, Task, crons_of
from bot.settings.load import load_settings
from bot.settings.service import ServiceSettings
from collectors.errors import UserError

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
