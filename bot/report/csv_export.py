"""The verdicts as a CSV file that is safe to open in a spreadsheet.

It has a line for each test and platform that is not stable. Text that could be taken for a formula has an apostrophe
put in front, so `status --json` is the way to get exact names.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from bot.report.failure_words import headline
from bot.report.times import minute
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import State, Verdict

_FIRST_COLUMNS = (  # every release's file starts with these, so a new column goes after them
    "test",
    "platform",
    "verdict",
    "runs",
    "failures",
    "rate",
    "rate_low",
    "rate_high",
    "last_failure_utc",
    "first_bad_commit",
    "message",
    "reason",
)
COLUMNS = (*_FIRST_COLUMNS, "incident", "failing_since", "trial_runs", "trial_failures")
_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel guesses a code page
START = (_BYTE_ORDER_MARK + ",".join(f'"{column}"' for column in _FIRST_COLUMNS)).encode()

# Also after a separator: in a locale that splits lists at semicolons, Excel would begin a new cell there.
_FORMULA = re.compile(r'[;\t\r\n](?=[ "]*[=+\-@＝＋－＠])')


@lru_cache(maxsize=4096)  # most cells repeat
def as_text(cell: str) -> str:
    """Put an apostrophe before what looks like a formula, so that a spreadsheet does not run it."""
    cell = cell.replace("\0", "\ufffd")
    # With a line break in front, the start of the cell is treated as one more separator.
    cell = _FORMULA.sub(r"\g<0>'", "\n" + cell)[1:]
    return "'" + cell if cell[:1].isspace() else cell


def to_csv(verdicts: Iterable[Verdict], incident_of: Callable[[Verdict], Incident | None]) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for verdict in verdicts:
        if verdict.state is not State.STABLE:
            cells = _cells(verdict, incident_of(verdict))
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return out.getvalue().encode("utf-8-sig", errors="replace")


def _cells(verdict: Verdict, incident: Incident | None) -> tuple[str | float | None, ...]:
    last = verdict.sightings[-1]
    low, high = verdict.interval or (None, None)
    return (
        verdict.test,
        verdict.platform,
        verdict.state,
        verdict.runs,
        verdict.failures,
        _rounded(verdict.rate),
        _rounded(low),
        _rounded(high),
        minute(last.job.time),
        verdict.first_bad_commit,
        headline(last.signature),
        verdict.reason,
        incident.id if incident else None,
        verdict.onset.first_bad.commit if verdict.onset else None,
        verdict.trial_runs,
        verdict.trial_failures,
    )


def _rounded(rate: float | None) -> float | None:
    return None if rate is None else round(rate, 6)
