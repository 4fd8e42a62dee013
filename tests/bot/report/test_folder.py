import shutil

import pytest

from bot.report.filters import page_id
from bot.report.folder import OWN_FOLDER, write_files
from bot.trials.project import code_of
from collectors.errors import UserError
from tests.support.sample_history import CONV, MATMUL, add, failed, near_zero


@pytest.mark.slow
def test_it_removes_its_own_stale_pages_and_nothing_else(history, write):
    add(history, 0, [failed(MATMUL, near_zero()), failed(CONV, near_zero())])
    site = write()
    stale, replaced = (site / "tests" / f"{page_id(test)}.html" for test in (MATMUL, CONV))
    theirs = [site / "CNAME", site / "tests" / "test_a.py", site / "tests" / f"{'0' * 16}.html", replaced]
    for path in theirs:
        path.write_text("mine")
    saved = shutil.copy(stale, site / "tests" / "keep.html")
    (site / "causes").mkdir()
    shutil.copy(stale, site / "causes" / stale.name)  # as release 0.1 wrote
    assert list(site.glob("incidents/*"))
    add(history, 100)
    history.prune(keep_days=1)
    write()
    assert not stale.exists() and not list(site.glob(".*"))
    assert [*site.glob("causes/*"), *site.glob("incidents/*")] == []
    assert saved.exists() and [path.read_text() for path in theirs] == ["mine"] * 4


@pytest.mark.parametrize("name", ["index.html", "report.css", "tests.csv"])
def test_it_writes_nothing_where_a_name_is_taken(write, tmp_path, name):
    (site := tmp_path / "site").mkdir()
    (site / name).write_text("mine")
    with pytest.raises(UserError, match="left alone: give --out another folder"):
        write()
    assert {path.name: path.read_text() for path in site.iterdir()} == {name: "mine"}


def test_it_does_not_write_through_a_link(write, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.html").symlink_to(tmp_path / "elsewhere.html")
    with pytest.raises(UserError, match="left alone"):
        write()
    assert not (tmp_path / "elsewhere.html").exists()


def test_it_replaces_the_csv_of_a_release_with_fewer_columns(write, tmp_path):
    columns = "test platform verdict runs failures rate rate_low rate_high last_failure_utc first_bad_commit"
    columns += " message reason"
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "tests.csv").write_text('"' + '","'.join(columns.split()) + '"\r\n', encoding="utf-8-sig")
    assert "incident" in (write() / "tests.csv").read_text(encoding="utf-8-sig")


def test_out_must_be_a_folder(write, tmp_path):
    (tmp_path / "site").touch()
    with pytest.raises(UserError, match="is a file"):
        write()


@pytest.mark.slow
def test_the_command(flakewarden, history, tmp_path):
    add(history, 0, [failed(MATMUL, near_zero())])
    answer = flakewarden.json("report", "--out", "a b/site", FLAKEWARDEN_DB="history.db")
    assert answer == {"index": str(tmp_path / "a b" / "site" / "index.html")}
    assert "test_matmul" in (tmp_path / "a b" / "site" / "index.html").read_text(encoding="utf-8")


def test_the_default_folder_leaves_the_checkout_clean(tmp_path, commit_all):
    commit = commit_all(tmp_path)
    write_files(tmp_path / OWN_FOLDER, ["index.html"], [("index.html", b"")], lambda: None)
    assert code_of(tmp_path) == (commit, "")
