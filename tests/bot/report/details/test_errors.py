"""The size of errors over time."""

from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from bot.report.details.errors import errors_over_time
from bot.verdicts.model import Occurrence
from collectors.records import Job
from tests.support.sample_history import MONDAY, near_zero


@given(st.lists(st.floats(1e-9, 1e3), min_size=1, max_size=40), st.integers(3, 12))
def test_a_chart_with_few_dots_keeps_the_first_the_newest_and_the_largest(sizes, max_points):
    failures = [
        Occurrence("t", Job(str(day), MONDAY + timedelta(days=day)), near_zero(size).signature, None, 1, 0, day)
        for day, size in enumerate(sizes)
    ]
    chart = errors_over_time(failures, max_points).absolute
    assert len(chart.points) == min(len(sizes), max_points)
    assert (chart.points[0].value, chart.points[-1].value, chart.largest.value) == (sizes[0], sizes[-1], max(sizes))
