"""Lengths of time."""

from bot.report.times import age
from bot.support.formatting import duration
from tests.support.sample_history import NOW


def test_wording():
    assert [*map(duration, (0, 59.7, 1200, 3590, 6500, 5e6))] == ["0 s", "1 min", "20 min", "1.0 h", "1.8 h", "1,389 h"]
    assert [age(day, NOW) for day in ("2026-03-23", "2026-03-21", "2025-03-22")] == [
        "under a day",
        "1 day",
        "12 months",
    ]
