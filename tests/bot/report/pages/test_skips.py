"""The page of skips and quarantine entries."""

import os

import pytest

from tests.support import sample_history as sample
from tests.support.report_pages import page, rows, text
from tests.support.sample_history import NOW

pytestmark = pytest.mark.slow


def test_skips_are_read_from_the_checkout_with_their_ages(write, tmp_path, commit_all, monkeypatch):
    (tmp_path / "test_nn.py").write_text(
        "import sys, pytest\n\n@pytest.mark.skipif(sys.platform == 'win32', reason='fails')\ndef test_pad(): ...\n"
    )
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2023-03-20T00:00:00Z")
    commit_all(tmp_path)
    assert rows(write(), "skips.html") == ["3.0 years 2023-03-20 test_pad test_nn.py:3 · fails windows not tried"]


def test_the_bots_copy_of_the_quarantine_list_is_used_where_it_is_newer(history, write, tmp_path):
    entry = "[[quarantine]]\ntest = '{}'\nfingerprint = 'ab'".format
    history.put_note("ledger", "quarantine", {"version": 1, "time": NOW, "text": entry("test_merged")})
    assert "test_merged" in rows(write(), "skips.html")[0]
    (local := tmp_path / "flakewarden-quarantine.toml").write_text(entry("test_local"))
    for seconds, shown in ((-1, "test_merged"), (1, "test_local")):
        os.utime(local, (0, NOW.timestamp() + seconds))
        assert shown in rows(write(), "skips.html")[0]


def test_a_broken_quarantine_list_is_shown_and_costs_nothing_else(history, write, tmp_path):
    sample.fill(history)
    (tmp_path / "flakewarden-quarantine.toml").write_text("[[quarantine")
    site = write()
    assert "flakewarden-quarantine.toml is not valid TOML" in text(page(site, "skips.html"))
    assert str(tmp_path) not in text(page(site, "skips.html"))
    assert len(rows(site, "index.html")) == 4
