import subprocess

import pytest

from tests.support.report_pages import ranked, text
from tests.support.walkthrough import follow_the_walkthrough

pytestmark = pytest.mark.slow


@pytest.mark.starts_first
def test_the_demo_tells_the_whole_story_and_the_walkthrough_goes_on_from_it(flakewarden, tmp_path):
    """One test does both, because making the demo takes most of the time."""
    done = flakewarden("demo", FLAKEWARDEN_DB=tmp_path / "mine.db", GITHUB_REPOSITORY="acme/shop")
    project = tmp_path / "flakewarden-demo"
    rows = flakewarden.json("status", cwd=project)["tests"]
    assert {(row["test"].rpartition("::")[2], row["verdict"]) for row in rows} == {
        ("test_variance", "broken"),
        ("test_matmul", "flaky"),
    }
    assert (
        subprocess.check_output(["git", "log", "-1", "--format=%s", rows[0]["first_bad_commit"]], cwd=project)
        == b"Tidy up variance\n"
    )
    assert "test_variance: refused" in done.stdout
    assert "test_matmul: patch, verified" in done.stdout
    assert done.stdout.index("test_matmul: blunted") < done.stdout.index("test_matmul: cured")
    patched = (project / "tests/test_kernels.py").read_text()
    assert (patched.count("atol="), "skipIfRocm" in patched) == (1, False)
    first, second = ranked(project / "report")
    assert text(first).startswith("test_variance") and text(second).startswith("test_matmul")
    assert "test_variance FAILED" in (project / "report" / first.xpath(".//a[.='first log']/@href")[0]).read_text()
    assert not (tmp_path / "mine.db").exists()

    follow_the_walkthrough(project)


def test_the_demo_replaces_no_folder_but_its_own(flakewarden, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not the demo's" in flakewarden("demo", "--out", ".", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
