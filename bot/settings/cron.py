"""Cron expressions with cron's own meaning.

APScheduler's `from_crontab` takes weekday 0 for Monday, refuses 7, and wants both a day and a weekday to match where
cron wants either. So each field is spelt out here as a list of values, and only the calendar is left to APScheduler.
"""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.cron import CronTrigger

WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_ITEM = re.compile(r"(?:\*|(?P<first>\w{1,9})(?:-(?P<last>\w{1,9}))?)(?:/(?P<step>\d{1,4}))?", re.ASCII)
_LEAP_YEAR = 2000
_TICK = timedelta(seconds=1)


@dataclass(frozen=True)
class _Field:
    name: str
    low: int
    high: int
    words: Sequence[str] = ()

    def values(self, text: str) -> list[int]:
        return sorted({value for item in text.split(",") for value in self._range(item)})

    def _range(self, item: str) -> range:
        match = _ITEM.fullmatch(item)
        if not match or int(match["step"] or 1) == 0:
            raise ValueError(f"cannot read the {self.name} {item!r}: write it as *, 5, 1-5 or */15")
        step = int(match["step"] or 1)
        first = self._number(match["first"]) if match["first"] else self.low
        if match["last"]:
            last = self._number(match["last"])
        elif match["first"] and not match["step"]:
            last = first
        else:
            last = self.high
        if self.words == WEEKDAYS and last == 0 and first > 0:
            last = 7  # "fri-sun"
        if first > last:
            raise ValueError(f"the {self.name} range {item!r} runs backwards: write it as two ranges")
        return range(first, last + 1, step)

    def _number(self, text: str) -> int:
        if text in self.words:
            return self.words.index(text) + self.low
        if text.isdigit() and self.low <= int(text) <= self.high:
            return int(text)
        words = f" or {self.words[0]} to {self.words[-1]}" if self.words else ""
        raise ValueError(f"{text!r} is no {self.name}: use {self.low} to {self.high}{words}")


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day", 1, 31),
    _Field("month", 1, 12, MONTHS),
    _Field("weekday", 0, 7, WEEKDAYS),
)


class Cron(BaseTrigger):  # type: ignore[misc]
    """Raises ValueError for an expression that cannot be read, or that would never fire."""

    def __init__(self, expression: str, zone: tzinfo = UTC) -> None:
        expression = expression.strip().lower()
        texts = NICKNAMES.get(expression, expression).split()
        if len(texts) != len(_FIELDS):
            raise ValueError('a schedule has five fields (minute, hour, day, month, weekday), as in "0 8 * * mon"')
        minutes, hours, days, months, weekdays = (
            field.values(text) for field, text in zip(_FIELDS, texts, strict=True)
        )
        by_day = {"day": _listed(days)}
        by_weekday = {"day_of_week": ",".join({WEEKDAYS[weekday % 7] for weekday in weekdays})}
        day_exists = any(days[0] <= calendar.monthrange(_LEAP_YEAR, month)[1] for month in months)
        if not texts[2].startswith("*") and not texts[4].startswith("*"):
            # Where both a day and a weekday are given, cron runs on either.
            choices = [by_day, by_weekday] if day_exists else [by_weekday]
        elif day_exists:
            choices = [by_day | by_weekday]
        else:
            raise ValueError("no such month has that day, so it would never run")
        self._zone = zone
        self._fixed_time = not texts[0].startswith("*") and not texts[1].startswith("*")
        self._triggers = [
            CronTrigger(
                minute=_listed(minutes),
                hour=_listed(hours),
                month=_listed(months),
                timezone=UTC if self._fixed_time else zone,
                **choice,
            )
            for choice in choices
        ]

    def after(self, time: datetime) -> datetime:
        """The first moment on the schedule that is later than `time`."""
        if not self._fixed_time:
            return self._next(time)
        # Walking the wall clock gives cron's rule for daylight saving: a fixed time runs once a day, even where
        # the clocks skip it or pass it twice.
        wall = time.astimezone(self._zone).replace(tzinfo=UTC, fold=0)
        while True:
            wall = self._next(wall)
            moment = wall.replace(tzinfo=self._zone).astimezone(UTC)
            if moment > time:
                return moment

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return self.after(previous_fire_time or now)

    def _next(self, time: datetime) -> datetime:
        start = time.astimezone(UTC).replace(microsecond=0) + _TICK
        moments: list[datetime] = [trigger.get_next_fire_time(None, start) for trigger in self._triggers]
        return min(moment.astimezone(UTC) for moment in moments)


def _listed(values: list[int]) -> str:
    return ",".join(map(str, values))
