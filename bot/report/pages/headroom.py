"""The assertions that used most of their allowance, and those so loose that a bug could pass."""

from bot.audit.ranking import Risk
from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData


def _values(overview: Overview, notes: SideData) -> Values:
    ranked = notes.headroom
    tight = [row for row in ranked if row["risk"] in (Risk.FAILED, Risk.AT_RISK)]
    loose = [row for row in reversed(ranked) if row["risk"] == Risk.TOO_LOOSE]
    return {"ranked": ranked, "tight": tight, "loose": loose}


PAGE = Page(file="headroom.html", title="Headroom", position=50, values=_values)
