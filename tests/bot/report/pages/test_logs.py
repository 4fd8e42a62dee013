"""Outages and logs that were not read."""

import shlex

import pytest

from collectors.records import Flaw, Job, ParsedFile, Problem
from tests.support import sample_history as sample
from tests.support.report_pages import page, rows, text
from tests.support.sample_history import MONDAY, add

pytestmark = pytest.mark.slow


def test_an_outage_or_an_unread_log_is_never_good_news(history, write):
    add(history, 0, tests=(), problems=(Problem(Flaw.NO_TESTS, "nothing here"),))
    assert page(write(), "index.html").xpath("string(//h1)") == "No test results were read"
    assert rows(write(), "logs.html")[0].endswith("No tests found nothing here test.log")
    sample.add_outage(history)
    front = page(write(), "index.html")
    assert front.xpath("string(//h1)") == "CI is failing as a whole"
    assert "On rocm , 30 of 30 tests failed" in text(front.xpath("//*[@role='alert']")[0])
    add(history, 41, platform="rocm")
    assert page(write(), "index.html").xpath("string(//h1)") == "No test needs attention"
    assert "Outages: 1 job" in text(page(write(), "logs.html"))


def test_a_job_is_shown_with_its_bad_files_and_no_other(history, write):
    cut = {"passed": ("t.py::test_a",), "problems": (Problem(Flaw.CUT_SHORT, "it stops"),), "digest": "b"}
    good = ParsedFile(passed=("t.py::test_b",), name="good.log", digest="a")
    history.add(Job("7", MONDAY), [good, ParsedFile(name="one.log", **cut), ParsedFile(name="two.log", **cut)])
    [row] = rows(write(), "logs.html")
    assert row.endswith("run 7 default – Cut short it stops one.log Cut short it stops two.log")


def test_a_job_in_the_future_is_named_with_the_command_that_removes_it_alone(history, write, flakewarden):
    right = Job("-7; rm", MONDAY, platform="cuda")
    for job in (right, Job("-7; rm", MONDAY.replace(year=2099), platform="rocm 6")):
        history.add(job, [ParsedFile(passed=("t.py::test_a",), digest="a")])
    [row] = page(write(), "logs.html").xpath("//table[@id='future']/tbody/tr")
    assert text(row).startswith("2099-03-02")
    command = shlex.split(row.xpath("string(td[4]/code)"))
    flakewarden(*command[1:], FLAKEWARDEN_DB=history.database.name)
    snapshot = history.snapshot()
    assert ([stored.job for stored in snapshot.jobs], snapshot.future_jobs) == ([right], ())
