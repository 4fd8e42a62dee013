"""Times as the pages print them, always in UTC."""

import math
from datetime import UTC, date, datetime
from functools import lru_cache

JOBS_REMEMBERED = 2**15  # a job's time and link are on the page of each test that failed in it

Time = datetime | date | str  # notes hold their times as text


def moment(value: Time) -> datetime:
    """Return the time in UTC. One that names no zone is taken to be in UTC already."""
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    if not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


@lru_cache(maxsize=JOBS_REMEMBERED)
def minute(value: Time) -> str:
    return moment(value).isoformat(" ")[: len("YYYY-MM-DD HH:MM")]


def day(value: Time) -> str:
    return minute(value)[: len("YYYY-MM-DD")]


def age(since: Time, now: datetime) -> str:
    days = (now - moment(since)).days
    if days < 1:
        return "under a day"
    if days == 1:
        return "1 day"
    if days < 60:
        return f"{days} days"
    if days < 730:
        return f"{math.floor(days / 30.4 + 0.05)} months"  # a little is added, so that 60 days are 2 months
    return f"{days / 365.25:.1f} years"
