"""The page of assertions that are short of headroom."""

import pytest

from tests.support import sample_history as sample
from tests.support.report_pages import rows

pytestmark = pytest.mark.slow


def test_the_assertions_at_risk_are_listed_worst_first(history, write, tmp_path):
    sample.add_notes(history, tmp_path)
    worst, tight = rows(write(), "headroom.html")
    assert "over 1,000%" in worst and "82%" in tight
