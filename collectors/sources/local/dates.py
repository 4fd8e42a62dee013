"""Reads the time of a job as a person or a tool wrote it, and refuses a spelling that has more than one meaning."""

import re
import warnings
from datetime import UTC, datetime

from collectors.errors import UserError
from collectors.records import YEARS, latest_believable_time

MAX_LENGTH = 100
_MONTHS = range(1, 13)
_ADVICE = "Write it like 2026-03-04T10:00:00Z."

# dateutil fills in a missing part and picks an order without a word. So it is given only texts with one of these.
_SEPARATOR = r"(?P<separator>[-/.] ?| )"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_FIRST = re.compile(rf"(?<![\d:])\d{{4}}{_SEPARATOR}\d\d?(?P=separator)\d\d?(?![\d:])|^\d{{8}}")
_YEAR_LAST = re.compile(rf"(?<![\d:])(?P<first>\d\d?){_SEPARATOR}(?P<second>\d\d?)(?P=separator)(?P<year>\d{{4}})")
_DAY_BESIDE_MONTH_NAME = re.compile(
    rf"(?<![\d:])\d\d?(?:st|nd|rd|th)?[-/. ]*(?:of )?{_MONTH_NAME}|{_MONTH_NAME}[-/. ]*\d\d?(?![\d:])", re.IGNORECASE
)


def parse_time(text: str) -> datetime:
    """Reads a full date, with or without a time of day, or seconds or milliseconds since 1970. No zone means UTC."""
    text = text.strip()
    try:
        time = _parse(text)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        raise _refusal(text, "cannot be read as a date and time") from None
    if time.year not in YEARS:
        raise _refusal(text, f"is not in the years {YEARS[0]} to {YEARS[-1]}")
    if time > latest_believable_time():
        raise UserError(f"{text[:60]!r} is in the future. Give the time at which the job ran.")
    return time


def _parse(text: str) -> datetime:
    if re.fullmatch(r"\d{9,10}(?:\.\d+)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    if re.fullmatch(r"\d{13}", text):
        return datetime.fromtimestamp(int(text) / 1000, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _parse_other_spelling(text)


def _parse_other_spelling(text: str) -> datetime:
    from dateutil import parser  # late: it is slow to import, and nearly every date is ISO

    _require_one_meaning(text)
    spelling = re.sub(r"(?:GMT|UTC) ?(?=[-+]\d)", "", text)  # dateutil reads `GMT+2` as POSIX does, two hours west
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            time = parser.parse(spelling, default=datetime(1904, 1, 1))  # a leap year that no job has
    except parser.UnknownTimezoneWarning:
        raise _refusal(text, "names a time zone, and such names have several meanings") from None
    if str(time.year) not in text:  # it was left out, or has two digits, which could as well be the day
        raise _refusal(text, "has no year of four digits")
    return time


def _require_one_meaning(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise _refusal(text, "is too long for a date")
    if found := _YEAR_LAST.search(text):
        first = int(found["first"])
        second = int(found["second"])
        if first != second and first in _MONTHS and second in _MONTHS:
            year = found["year"]
            raise _refusal(text, f"could be {year}-{first:02}-{second:02} or {year}-{second:02}-{first:02}")
    elif not _YEAR_FIRST.search(text) and not _DAY_BESIDE_MONTH_NAME.search(text):
        raise _refusal(text, "is not a full date, with a day, a month and a year of four digits")


def _refusal(text: str, problem: str) -> UserError:
    return UserError(f"{text[:60]!r} {problem}. {_ADVICE}")
