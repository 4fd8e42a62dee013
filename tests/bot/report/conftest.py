import pytest

from bot.history.store import open_history
from bot.report.write import write_report
from bot.settings.load import Settings
from tests.support.sample_history import NOW


@pytest.fixture
def history(tmp_path):
    with open_history(tmp_path / "history.db") as history:
        yield history


@pytest.fixture
def write(history, tmp_path, monkeypatch):
    """Writes the report, and gives its folder."""
    monkeypatch.setenv("GITHUB_API_URL", "https://api.github.example.org")  # only its links lead there

    def write(settings=None):
        return write_report(history, settings or Settings(), tmp_path / "site", root=tmp_path, now=NOW).parent

    return write
