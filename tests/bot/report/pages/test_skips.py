"""The page of skips and quarantine entries."""

import json
import os
from operator import itemgetter

import pytest
from playwright.sync_api import expect

from bot.history.notes import write_skip_trial
from bot.report.side_data import SideData, scan_skips
from bot.settings.load import Settings
from tests.support import sample_history as sample
from tests.support.browser import chromium, watched_page
from tests.support.report_pages import page, rows, text
from tests.support.sample_history import NOW
from tests.support.skips import Project, run_skips

pytestmark = pytest.mark.slow

SKIPS = """
    @skipIfRocm(msg="wrong sums, see #7")
    def test_a(): ...

    @skipIfRocm(msg="wrong sums, see #7")
    def test_b(): ...

    @unittest.skipIf(not HAS_SCIPY, "needs SciPy")
    def test_c(): ...
"""


def test_skips_are_read_from_the_checkout_with_their_ages(write, tmp_path, commit_all, monkeypatch):
    (tmp_path / "test_nn.py").write_text(
        "import sys, pytest\n\n@pytest.mark.skipif(sys.platform == 'win32', reason='fails')\ndef test_pad(): ...\n"
    )
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2023-03-20T00:00:00Z")
    commit_all(tmp_path)
    [row] = rows(write(), "skips.html")
    assert row.startswith("test_pad test_nn.py:3 · windows · defect flakewarden skips trial 'test_nn.py#")
    assert row.endswith("1 3.0 years 2023-03-20 worth a trial its defect may be fixed")


@pytest.fixture
def project(tmp_path, commit_all, monkeypatch):
    project = Project(tmp_path, {"test_nn.py": SKIPS})
    commit_all(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAKEWARDEN_DB", str(tmp_path / "history.db"))
    return project


def test_the_page_the_api_and_the_command_agree(project, history, write):
    write_skip_trial(history, project.tried(project.skips()[1]))
    listed = json.loads(run_skips("flakewarden skips list --json"))
    side_data = SideData(history, Settings(), project.root, scan_skips(project.root, Settings()))
    figures = itemgetter("pinned_key", "group", "outlook", "test_count", "remove_command")
    assert list(map(figures, side_data.skips)) == list(map(figures, listed["skips"]))
    shown = page(write(), "skips.html")
    assert [text(summary) for summary in shown.xpath("//details/summary")] == [
        "wrong sums, see #7 #7 can go: 1 2 skips · 2 tests · rocm · 20 of 20 clean runs",
        "needs SciPy likely to stay 1 skip · 1 test · other · it states a capability, or warns of harm",
    ]
    assert "Skips: 3, of which 1 can go They hold back 3 tests" in text(shown)
    assert shown.xpath("//tr/@data-stance") == ["defect", "defect", "capability"]


def test_a_changed_test_voids_its_trial_even_where_there_is_no_checkout(project, history, write, tmp_path):
    write_skip_trial(history, project.tried(project.skips()[1]))
    project.edit("test_nn.py", "def test_b(): ...", "def test_b(): assert 0")
    shown = text(page(write(), "skips.html"))
    assert "void trial" in shown and "can go" not in shown
    run_skips("flakewarden skips list --age")
    first, *_ = SideData(history, Settings(), tmp_path / "elsewhere").skips
    assert (first["outlook"], first["trials"][0]["decision"], first["test_count"]) == ("void", "no_evidence", 1)


def test_a_listing_that_is_older_than_a_change_does_not_keep_its_trial_alive(project, history):
    project.write("test_nn.py", 'rows = [("add", 1, 2, "skipIfRocm")]')
    write_skip_trial(history, project.tried(project.skips()[0]))
    listing = scan_skips(project.root, Settings()) | {"time": "2020-01-01T00:00:00+00:00"}
    project.edit("test_nn.py", "1, 2", "1, 3")
    assert [skip["outlook"] for skip in SideData(history, Settings(), project.root, listing).skips] == ["void"]


def test_a_cut_is_stated_and_leaves_out_the_least_likely(project, write, monkeypatch):
    monkeypatch.setattr("bot.report.pages.skips.MAX_SKIPS", 2)
    shown = text(page(write(), "skips.html"))
    assert "2 of 3 are shown" in shown and "test_c" not in shown


def test_of_too_many_unread_files_the_test_files_are_named(project, write, monkeypatch):
    monkeypatch.setattr("bot.report.pages.skips.MAX_UNREAD", 1)
    for name in ("a.py", "test_z.py"):
        project.write(name, "def (:")
    shown = text(page(write(), "skips.html"))
    assert "Not read for skips: 2 paths test_z.py: line 1" in shown and "1 of 2 are shown" in shown


def test_a_filtered_group_says_how_many_of_its_rows_show(project, history, write):
    write_skip_trial(history, project.tried(project.skips()[1]))
    site = write().as_uri()
    with chromium() as browser, watched_page(browser, site) as shown:
        shown.goto(f"{site}/skips.html#outlook=can_go")
        expect(shown.locator(".group:visible summary")).to_contain_text("Showing 1 of 2 rows.")
        shown.get_by_label("Outlook").select_option("")
        expect(shown.locator("#skips")).not_to_contain_text("Showing")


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
    assert "test_matmul" in text(page(site, "index.html"))
