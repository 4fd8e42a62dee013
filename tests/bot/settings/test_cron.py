from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.settings.cron import Cron

WEDNESDAY = datetime(2026, 3, 4, 10, 0, tzinfo=UTC)
NEW_YORK = ZoneInfo("America/New_York")


def moments(expression, count, start=WEDNESDAY, zone=UTC, layout="%a %m-%d %H:%M"):
    cron, found = Cron(expression, zone), []
    for _ in range(count):
        start = cron.after(start)
        found.append(start.astimezone(zone).strftime(layout))
    return found


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0 8 * * 0", ["Sun 03-08 08:00", "Sun 03-15 08:00"]),
        ("0 8 * * 7", ["Sun 03-08 08:00", "Sun 03-15 08:00"]),
        ("0 8 * * 1", ["Mon 03-09 08:00"]),
        (" 0  8 * * MON ", ["Mon 03-09 08:00"]),
        ("0 8 * * 5-7", ["Fri 03-06 08:00", "Sat 03-07 08:00", "Sun 03-08 08:00", "Fri 03-13 08:00"]),
        ("0 8 * * sat-sun", ["Sat 03-07 08:00", "Sun 03-08 08:00", "Sat 03-14 08:00"]),
        ("0 8 * * */2", ["Thu 03-05 08:00", "Sat 03-07 08:00", "Sun 03-08 08:00", "Tue 03-10 08:00"]),
        ("0 8 10 * fri", ["Fri 03-06 08:00", "Tue 03-10 08:00", "Fri 03-13 08:00"]),
        ("0 8 */2 * fri", ["Fri 03-13 08:00", "Fri 03-27 08:00"]),
        ("0 8 30 feb mon", ["Mon 02-01 08:00"]),
        ("0 0 29 2 *", ["Tue 02-29 00:00"]),
        ("*/25 * * * *", ["Wed 03-04 10:25", "Wed 03-04 10:50", "Wed 03-04 11:00"]),
        ("5/30 * * * *", ["Wed 03-04 10:05", "Wed 03-04 10:35"]),
        ("0 */24 * * *", ["Thu 03-05 00:00"]),
        ("@weekly", ["Sun 03-08 00:00"]),
    ],
)
def test_means_what_cron_means(expression, expected):
    assert moments(expression, len(expected)) == expected


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("", "five fields"),
        ("0 0 8 * * 1", "five fields"),
        ("60 * * * *", "0 to 59"),
        ("0 0 * * 8", "sun to sat"),
        ("H * * * *", "'h' is no minute"),
        ("*/0 * * * *", "cannot read the minute"),
        ("0 22-2 * * *", "backwards"),
        ("0 0 30 2 *", "never run"),
        ("0 0 ? * *", "cannot read the day"),
    ],
)
def test_refusals_name_the_cause(expression, complaint):
    with pytest.raises(ValueError, match=complaint):
        Cron(expression)


def test_a_fixed_time_runs_once_on_the_days_that_the_clocks_change():
    spring, autumn = datetime(2026, 3, 7, 12, tzinfo=UTC), datetime(2026, 10, 31, 12, tzinfo=UTC)
    assert moments("30 2 * * *", 2, spring, NEW_YORK) == ["Sun 03-08 03:30", "Mon 03-09 02:30"]
    assert moments("30 1 * * *", 2, autumn, NEW_YORK) == ["Sun 11-01 01:30", "Mon 11-02 01:30"]


@pytest.mark.parametrize("start", [datetime(2026, 3, 8, 4, tzinfo=UTC), datetime(2026, 11, 1, 3, tzinfo=UTC)])
def test_an_interval_keeps_its_pace_when_the_clocks_change(start):
    cron = Cron("*/30 * * * *", NEW_YORK)
    for _ in range(14):
        assert cron.after(start) == start + timedelta(minutes=30)
        start = cron.after(start)


def chosen(low, high):
    return st.none() | st.sets(st.integers(low, high), min_size=1, max_size=3)


@given(st.integers(0, 59), st.integers(0, 23), chosen(1, 28), chosen(1, 12), chosen(0, 7), st.integers(0, 10**8))
def test_agrees_with_trying_each_day(minute, hour, days, months, weekdays, seconds):
    def matches(time):
        rules = [time.day in days] if days else []
        rules += [time.isoweekday() % 7 in {day % 7 for day in weekdays}] if weekdays else []
        return (not months or time.month in months) and (not rules or any(rules))

    start = WEDNESDAY + timedelta(seconds=seconds)
    expected = start.replace(hour=hour, minute=minute, second=0)
    while expected <= start or not matches(expected):
        expected += timedelta(days=1)
    lists = [",".join(map(str, values)) if values else "*" for values in (days, months, weekdays)]
    assert Cron(f"{minute} {hour} {' '.join(lists)}").after(start) == expected
