"""The held tests: quarantine entries and skips, oldest first, with their trials."""

from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData

MAX_ENTRIES = 500


def _values(overview: Overview, notes: SideData) -> Values:
    # A skip can go only if every platform on which it was tried says so.
    can_go = [skip for skip in notes.skips if {trial["decision"] for trial in skip["trials"]} == {"remove"}]
    return {
        "quarantined": [(entry, overview.verdict_for(entry)) for entry in notes.quarantine[:MAX_ENTRIES]],
        "can_go": can_go,
    }


PAGE = Page(file="skips.html", title="Skips", position=60, values=_values)
