"""The page of weekly trends."""

import pytest

from collectors.records import Flaw, Problem
from tests.support.report_pages import page, rows, text
from tests.support.sample_history import MATMUL, NAN, add, failed, near_zero

pytestmark = pytest.mark.slow


def test_time_that_is_not_known_is_not_drawn_as_none_lost(history, write):
    add(history, 0, [failed(MATMUL, near_zero(), passes=1, seconds=None)])
    assert "The time lost is not known." in text(page(write(), "trends.html"))


def test_only_a_week_that_is_still_going_on_is_so_far_and_nothing_unknown_is_clean(history, write):
    add(history, 0, [failed(MATMUL, NAN)])
    add(history, 1, problems=(Problem(Flaw.CUT_SHORT, "it has no closing line"),))
    site = write()
    assert rows(site, "trends.html", "table[@id='flakes']") == ["2026-03-02 1 0 0% to 100% 0 0 1 0 s 10 min undecided"]
    assert rows(site, "trends.html", "table[@id='jobs']") == ["2026-03-02 0 0 0 1 0 0 1"]
    assert not page(site, "trends.html").find_class("partial")
    add(history, 28)
    site = write()
    assert ["So far" in row for row in rows(site, "trends.html", "table[@id='jobs']")] == [True, False, False]
    assert len(page(site, "trends.html").find_class("partial")) == 1
