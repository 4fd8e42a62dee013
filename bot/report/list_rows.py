"""The rows of the front page's list of tests: one for each test and platform."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from bot.report import charts
from bot.report.failure_words import Hint, as_hint, headline, hint
from bot.report.filters import split_name
from bot.report.times import day
from bot.support.formatting import counted, percent
from bot.verdicts.model import Occurrence, Verdict, diagnosis_of
from collectors.records import Signature
from collectors.signatures import NOISE_FACTOR, error_size

RECENT = timedelta(days=7)
MAX_DIAGNOSED = 50  # of a test's newest failures


class Row(NamedTuple):
    """A verdict as the list of tests shows it. report.js reads these fields by name."""

    page: str  # the id of the test's page
    holder: str
    name: str
    platform: str
    state: str
    rate: float | None
    percent: str
    counts: str
    failures: int
    last: str  # the day of the last failure
    order: float  # the last failure's time, to sort by
    hint: str
    bug: bool
    message: str
    spark: str
    new: bool  # its first failure on record is recent


def row_of(verdict: Verdict, page: str, as_of: datetime, is_new: bool) -> Row:
    occurrences = verdict.sightings or verdict.excused
    last_time = occurrences[-1].job.time
    signature, diagnosis = _most_telling(occurrences, as_of)
    holder, name = split_name(verdict.test)

    failures = verdict.failures
    rate = verdict.rate
    if verdict.trial_failures and not verdict.failures:
        failures = verdict.trial_failures
        rate = failures / verdict.trial_runs
        counts = f"{failures:,} of {verdict.trial_runs:,} in trials"
    elif failures and rate is None:
        counts = counted(failures, "failure")  # its passes are not known
    else:
        counts = f"{failures:,} of {verdict.runs:,}"

    return Row(
        page=page,
        holder=holder,
        name=name,
        platform=verdict.platform,
        state=verdict.state,
        rate=None if rate is None else round(rate, 6),
        percent="–" if rate is None else percent(rate),
        counts=counts,
        failures=failures,
        last=day(last_time),
        order=round(last_time.timestamp()),
        hint=diagnosis.words,
        bug=diagnosis.bug,
        message=headline(signature),
        spark=charts.spark(verdict.sightings, as_of),
        new=is_new,
    )


def as_json(rows: Sequence[Row]) -> str:
    """Pack the rows for report.js. Names and messages repeat a lot, so a row lists the positions of its values."""
    positions: dict[tuple[type, object], int] = {}  # with the type, since 1, 1.0 and True are equal
    packed = []
    for row in rows:
        packed.append([positions.setdefault((type(value), value), len(positions)) for value in row])
    values = [value for _, value in positions]
    return json.dumps({"fields": Row._fields, "values": values, "rows": packed}, separators=(",", ":"))


def _most_telling(failures: Sequence[Occurrence], as_of: datetime) -> tuple[Signature, Hint]:
    """Return the newest failure, unless a recent one looks like a bug: noise must not cover yesterday's NaN."""
    recent = [failure for failure in failures[-MAX_DIAGNOSED:] if failure.job.time > as_of - RECENT]
    if not recent:
        recent = [failures[-1]]
    for failure in reversed(recent):
        diagnosis = hint(failure.signature)
        if diagnosis.bug:
            return failure.signature, diagnosis

    newest = recent[-1].signature
    errors = [error_size(failure.signature) for failure in recent]
    sizes = [size for size in errors if size]
    if sizes and max(sizes) > NOISE_FACTOR * min(sizes):  # one may stand out from the others
        return newest, as_hint(diagnosis_of(recent))
    return newest, hint(newest)
