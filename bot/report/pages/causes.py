"""Every incident, each one cause to look for: those that are open, the suspects, and those that are over."""

from typing import NamedTuple

from bot.report.handling import Handling, handling_of
from bot.report.incident_rows import MAX_NAMES_SEARCHED, IncidentRow
from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import State

MAX_INCIDENTS = 300  # in each section


class Section(NamedTuple):
    title: str
    meaning: str
    rows: list[tuple[IncidentRow, Handling]]
    total: int


def _values(overview: Overview, notes: SideData) -> Values:
    def section(title: str, meaning: str, incidents: list[Incident]) -> Section:
        shown = incidents[:MAX_INCIDENTS]
        rows = [(overview.row_of(incident), handling_of(incident.verdicts, notes)) for incident in shown]
        return Section(title, meaning, rows, total=len(incidents))

    assessment = overview.assessment
    suspects = assessment.incidents_of(State.SUSPECT)
    over = sorted(assessment.incidents_of(State.FIXED), key=lambda incident: incident.newest_job.time, reverse=True)
    sections = [
        section("Open", "Broken or flaky now, the costliest first.", assessment.incidents),
        section("Too early to say", "These failed lately, and the evidence does not yet say why.", suspects),
        section("Over", "These have stopped failing, the latest first.", over),
    ]
    return {
        "sections": [section for section in sections if section.total],
        "has_unsearched_names": any(row.functions > MAX_NAMES_SEARCHED for part in sections for row, _ in part.rows),
    }


PAGE = Page(file="causes.html", title="Incidents", position=20, values=_values)
