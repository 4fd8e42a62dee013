import pytest

from bot.history.store import open_history
from tests.support.timeline import Timeline


@pytest.fixture
def history(tmp_path):
    with open_history(tmp_path / "history.db") as history:
        yield history


@pytest.fixture
def ci(history):
    return Timeline(history)
