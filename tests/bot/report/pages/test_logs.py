"""Outages and logs that were not read."""

import pytest

from collectors.records import Flaw, Problem
from tests.support import sample_history as sample
from tests.support.report_pages import page, rows, text
from tests.support.sample_history import add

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
