"""The pages, on what the other commands really store."""

from datetime import UTC, datetime

import pytest
from lxml import html

from bot.history.notes import BOT_ACTIONS
from bot.history.store import open_history
from bot.policy.ledger import MAX_LOG_ENTRIES, ActionKind, LogEntry
from bot.report.write import write_report
from bot.settings.load import Settings
from bot.support.strict_json import plain
from tests.support.bot import FILES, World
from tests.support.github import GitHub

pytestmark = pytest.mark.slow


def shown(history, folder, name):
    site = write_report(history, Settings(), folder / "site", root=folder).parent
    return " ".join(html.fromstring((site / name).read_text(encoding="utf-8")).text_content().split())


def test_the_bots_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with GitHub(tmp_path / "remote", FILES) as github:
        for name, value in github.environment.items():
            monkeypatch.setenv(name, value)
        world = World(github, tmp_path)
        world.play(".R.R.R")
        world.act()
        world.merge("quarantine")
        world.act()
        record, skips = (shown(world.history, tmp_path, name) for name in ("bot.html", "skips.html"))
        world.close()
    assert "Opened an issue" in record and "Opened a pull request" in record
    assert "Quarantined: 1" in skips


def test_every_action_and_test_that_the_ledger_keeps_is_on_the_page(tmp_path):
    def action(number, tests=()):
        time = datetime(2026, 3, 3, tzinfo=UTC)
        return LogEntry(time=time, action=ActionKind.OPEN_ISSUE, title="Broken", reason="", number=number, tests=tests)

    tests = tuple(f"test_ops.py::test_{letter}" for letter in "abcdefghij")
    with open_history(tmp_path / "history.db") as history:
        BOT_ACTIONS.write(history, plain([action(1, tests), *map(action, range(2, MAX_LOG_ENTRIES + 1))]))
        record = shown(history, tmp_path, "bot.html")
    assert "#1 Broken" in record and all(test in record for test in tests)
    assert "These are the newest 1,000." in record
