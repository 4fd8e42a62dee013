"""What the verdicts leave out: jobs that were not read in full, outages, and how the last collection went."""

from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData

MAX_UNREAD = 500
MAX_OUTAGES = 200


def _values(overview: Overview, notes: SideData) -> Values:
    return {"unread": overview.unread[:MAX_UNREAD], "outages": overview.outages[:MAX_OUTAGES]}


PAGE = Page(file="logs.html", title="Logs", position=80, values=_values)
