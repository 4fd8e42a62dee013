"""What the bot did and why, newest first."""

from bot.policy.ledger import MAX_LOG_ENTRIES
from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData

MAX_ACTIONS = MAX_LOG_ENTRIES  # all that the ledger keeps, so that the page's filter searches them all


def _values(overview: Overview, notes: SideData) -> Values:
    return {"actions": notes.actions[:MAX_ACTIONS], "is_ledger_full": len(notes.actions) >= MAX_LOG_ENTRIES}


PAGE = Page(file="bot.html", title="Bot", position=70, values=_values)
