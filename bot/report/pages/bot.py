"""What the bot did and why, newest first."""

from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData

MAX_ACTIONS = 300


def _values(overview: Overview, notes: SideData) -> Values:
    return {"actions": notes.actions[:MAX_ACTIONS]}


PAGE = Page(file="bot.html", title="Bot", position=70, values=_values)
