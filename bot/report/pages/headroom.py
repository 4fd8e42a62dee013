"""The assertions that used most of their allowance, and those so loose that a bug could pass."""

from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData


def _values(overview: Overview, notes: SideData) -> Values:
    tight = [row for row in notes.headroom if row["risk"] in ("failed", "at_risk")]
    loose = [row for row in reversed(notes.headroom) if row["risk"] == "too_loose"]
    return {"tight": tight, "loose": loose}


PAGE = Page(file="headroom.html", title="Headroom", position=50, values=_values)
