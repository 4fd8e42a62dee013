import pytest

from bot.history.store import open_history
from bot.service.access import Access
from bot.service.live import LiveReport
from bot.service.schedule import Task
from bot.service.web import create_app
from bot.service.webhooks import Webhooks
from bot.settings.cron import Cron
from tests.support.sample_history import NOW
from tests.support.service import SECRET, SETTINGS, NotedCommands


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_DB", str(tmp_path / "history.db"))
    with open_history() as history:
        yield history


@pytest.fixture
def commands():
    return NotedCommands()


@pytest.fixture
def start(history, commands, tmp_path):
    """Makes a client of the web application. Its `work()` does the webhooks' work, and gives the commands run."""

    def start(access=None, secret=SECRET, settings=SETTINGS):
        webhooks = Webhooks(secret, settings, commands, history)
        live = LiveReport(history, settings, tmp_path, {Task.COLLECT: Cron("@hourly")}, lambda: NOW)
        client = create_app(live, access or Access(), webhooks).test_client()
        client.work = lambda: webhooks.work() or commands.take()
        return client

    return start
