"""Jobs that have several files: their time, and which file is at fault."""

import pytest

from bot.collect.ingest import group_by_job, ingest
from bot.history.store import open_history
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from collectors.records import Flaw, ParsedFile, Problem
from collectors.sources.local.files import expand
from collectors.sources.local.manifest import Facts

START = "=== test session starts ===\n"


def log(test, seconds):
    return f"{START}t.py::test_{test} PASSED\n=== 1 passed in {seconds}.00s ===\n"


def junit(test, seconds):
    return f'<testsuite time="{seconds}"><testcase classname="t" name="test_{test}"/></testsuite>'


FILES = {
    "a.log": log("a", 100),
    "again/a.log": log("a", 100),
    "b.log": log("b", 20),
    "dots.log": f"{START}t.py .. [100%]\n=== 2 passed in 130.00s ===\n",
    "a.xml": junit("a", 99),
    "b.xml": junit("b", 19),
    "failed.log": "##[error]Process completed with exit code 1.\n",
    "one/cut.log": f"{START}t.py::test_c PASSED\n",
    "two/cut.log": f"{START}t.py::test_c PASSED\n",
    "twin.log": f"{START}t.py::test_c PASSED\n",
}


@pytest.fixture
def give(tmp_path, monkeypatch):
    """Ingests the files that a text names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAKEWARDEN_DB", str(tmp_path / "history.db"))
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)

    def give(names, **facts):
        files = [(file, Facts(**facts)) for file in expand(names.split())]
        return ingest(group_by_job(files), [], Facts(), lambda done: None)

    return give


def stored_jobs():
    with open_history() as history:
        return Assessment(history.snapshot(), Settings()).jobs


@pytest.mark.parametrize(
    ("commands", "seconds"),
    [
        ("a.log b.log again/a.log", 120),
        ("a.xml b.xml", 118),
        ("a.log b.log a.xml b.xml", 120),
        ("dots.log a.xml b.xml", 130),
        ("a.log b.xml", 119),
        ("a.xml; b.xml; a.xml", 118),
        ("a.xml; a.log", 100),
        ("a.log; b.xml; a.log b.xml", 119),
    ],
)
def test_a_job_takes_as_long_as_all_its_files_with_nothing_counted_twice(give, commands, seconds):
    for names in commands.split(";"):
        give(names, run="7")
    assert [summary.job.seconds for summary in stored_jobs()] == [seconds]


def test_the_warning_names_the_file_that_says_its_job_failed(give):
    assert [name for name, _ in give("a.log failed.log", run="7").problems] == ["failed.log"]


@pytest.mark.parametrize("facts", [{}, {"run": "7"}])
def test_equal_files_with_a_problem_are_all_named_and_count_once(give, tmp_path, facts):
    give("one/cut.log two/cut.log", **facts)
    give(f"twin.log two/cut.log {tmp_path / 'one/cut.log'}", **facts)
    [summary] = stored_jobs()
    assert [name for name, _ in summary.problems] == ["one/cut.log", "twin.log", "two/cut.log"]
    assert summary.passed == 1


def test_a_loose_file_with_a_problem_is_not_lost_in_another_job_that_has_its_like(give):
    give("one/cut.log", run="7")
    give("twin.log one/cut.log")
    named = sorted([name for name, _ in summary.problems] for summary in stored_jobs())
    assert named == [["one/cut.log"], ["twin.log"]]


def test_a_file_with_many_problems_does_not_push_another_out_of_sight(give):
    errors = ParsedFile(name="a.log", digest="a", problems=(Problem(Flaw.COLLECTION_ERROR, "no import"),) * 30)
    give("twin.log", run="7")
    with open_history() as history:
        history.add(stored_jobs()[0].job, [errors])
    assert [name for name, _ in stored_jobs()[0].problems[:3]] == ["a.log", "twin.log", "a.log"]
