from datetime import UTC, datetime

from collectors.reading import read_text
from tests.support.sample_logs import PYTEST


def test_the_time_is_the_logs_own_and_not_one_that_a_test_printed():
    report = read_text("[2026-03-04T11:00:00.000+0100] start\n[2026-03-04T10:01:30.500Z] end\n")
    assert (report.time, report.seconds) == (datetime(2026, 3, 4, 10, tzinfo=UTC), 90.5)
    assert read_text("\n".join(["1999-01-01 00:00:00 fixture loaded", *PYTEST])).time is None
