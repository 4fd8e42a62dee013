"""The page of assertions that are short of headroom."""

import pytest

from tests.support import sample_history as sample
from tests.support.report_pages import rows

pytestmark = pytest.mark.slow


def test_the_assertions_at_risk_are_listed_worst_first(history, write, tmp_path):
    sample.add_notes(history, tmp_path)
    worst, tight = rows(write(), "headroom.html")
    assert "over 1,000%" in worst and "82%" in tight


def test_a_bound_is_shown_as_it_is_written_and_not_as_a_tolerance_of_zero(history, write, tmp_path):
    sample.add_notes(history, tmp_path)
    bound = history.notes("headroom")["a"] | {"bound": "> 0.9", "worst": 0.91, "rtol": 0.0}
    history.put_note("headroom", "a", bound)
    _, tight = rows(write(), "headroom.html")
    assert "> 0.9" in tight and "worst 0.91" in tight and "rtol" not in tight


def test_a_failure_with_no_size_is_the_worst_and_never_zero(history, write, tmp_path):
    sample.add_notes(history, tmp_path)
    failed = history.notes("headroom")["b"]
    history.put_note("headroom", "nan", failed | {"mismatch": "nan", "line": 99})
    history.put_note("headroom", "unsaid", failed | {"used": 0.0, "line": 7})
    nan, unsaid, _, _ = rows(write(), "headroom.html")
    assert "NaN or infinity" in nan and "failed, not by size" in unsaid


def test_where_none_is_at_risk_the_nearest_is_named(history, write, tmp_path):
    sample.add_notes(history, tmp_path)
    history.put_note("headroom", "a", history.notes("headroom")["a"] | {"used": 0.4, "risk": "ok"})
    history.drop_note("headroom", "b")
    [nearest] = rows(write(), "headroom.html")
    assert "test_pad" in nearest and "tests/helpers.py:41" in nearest and "40%" in nearest
