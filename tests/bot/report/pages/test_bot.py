"""The pages, on what the other commands really store."""

import pytest
from lxml import html

from bot.report.write import write_report
from bot.settings.load import Settings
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
