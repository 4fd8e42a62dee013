"""The geometry of the charts."""

from bot.report.charts import JobError, error_chart
from collectors.records import Job
from tests.support.sample_history import MONDAY, NOW


def test_the_limit_steps_where_the_tolerance_changed():
    chart = error_chart([JobError(Job("1", MONDAY), 1e-4, 1e-5), JobError(Job("2", NOW), 1e-3, 1e-4)])
    assert [label for _, label in chart.grid] == ["1e-6", "1e-5", "1e-4", "1e-3", "1e-2"]
    assert [(point.x, point.y) for point in chart.points] == [(3, 50), (97, 25)]
    assert chart.limit_path == "M0 75.0H97.0M97.0 50.0H100"
