"""The page of weekly trends."""

import pytest

from tests.support.report_pages import page, text
from tests.support.sample_history import MATMUL, add, failed, near_zero

pytestmark = pytest.mark.slow


def test_time_that_is_not_known_is_not_drawn_as_none_lost(history, write):
    add(history, 0, [failed(MATMUL, near_zero(), passes=1, seconds=None)])
    assert "The time lost is not known." in text(page(write(), "trends.html"))
