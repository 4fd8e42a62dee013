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
