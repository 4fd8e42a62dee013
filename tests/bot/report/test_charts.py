"""The geometry of the charts."""

from bot.report.charts import error_chart
from bot.verdicts.model import Occurrence
from collectors.records import Job, Signature
from tests.support.sample_history import MONDAY, NOW


def test_the_limit_steps_where_the_tolerance_changed():
    early, late = (Occurrence("t", Job("1", time), Signature(), None, 1, 0, 1) for time in (MONDAY, NOW))
    chart = error_chart([(early, 1e-4, 1e-5), (late, 1e-3, 1e-4)])
    assert [label for _, label in chart.grid] == ["1e-6", "1e-5", "1e-4", "1e-3", "1e-2"]
    assert [(point.x, point.y) for point in chart.points] == [(3, 50), (97, 25)]
    assert chart.limit_path == "M0 75.0H97.0M97.0 50.0H100"
