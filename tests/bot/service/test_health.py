from datetime import UTC, datetime, timedelta

import pytest

from bot.service.health import collection_health
from bot.settings.cron import Cron

SUNDAY = datetime(2026, 3, 1, 10, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("schedule", "last_success", "hours_later", "state"),
    [
        ("*/15 * * * *", SUNDAY, 1, "ok"),
        ("*/15 * * * *", SUNDAY, 1.5, "stalled"),
        ("@daily", SUNDAY, 14, "ok"),
        ("@daily", SUNDAY, 15, "stalled"),
        ("@daily", None, 0.5, "ok"),
        ("@daily", None, 1.5, "stalled"),
        (None, None, 1000, "off"),
    ],
)
def test_collection_has_stalled_when_it_is_an_hour_overdue(schedule, last_success, hours_later, state):
    cron = Cron(schedule) if schedule else None
    now = SUNDAY + timedelta(hours=hours_later)
    health = collection_health(cron, last_success, started=SUNDAY, now=now, max_delay=timedelta(hours=1))
    assert health.collection == state
