"""The verdicts as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from bot.report.filters import headline, minute
from bot.verdicts.model import State, Verdict

COLUMNS = (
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
START = (
    "\ufeff" + ",".join(f'"{column}"' for column in COLUMNS)
).encode()  # without the BOM, Excel guesses a code page

# Also after a separator: in a locale that splits lists at semicolons, Excel would begin a new cell there.
_FORMULA = re.compile(r'[;\t\r\n](?=[ "]*[=+\-@＝＋－＠])')


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running what looks like a formula."""
    cell = _FORMULA.sub(lambda separator: separator[0] + "'", "\n" + cell.replace("\0", "\ufffd"))[1:]
    return "'" + cell if cell[:1].isspace() else cell


def to_csv(verdicts: Iterable[Verdict]) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for verdict in verdicts:
        if verdict.state is not State.STABLE:
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in _cells(verdict))
    return out.getvalue().encode("utf-8-sig", errors="replace")


def _cells(verdict: Verdict) -> tuple[str | float | None, ...]:
    last = verdict.sightings[-1]
    rates = (verdict.rate, *(verdict.interval or (None, None)))
    return (
        verdict.test,
        verdict.platform,
        verdict.state,
        verdict.runs,
        verdict.failures,
        *(rate and round(rate, 6) for rate in rates),
        minute(last.job.time),
        verdict.first_bad_commit,
        headline(last.signature),
        verdict.reason,
    )
