import pytest

from bot.history.store import open_history
from tests.support.service import NotedCommands


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_DB", str(tmp_path / "history.db"))
    with open_history() as history:
        yield history


@pytest.fixture
def commands():
    return NotedCommands()
