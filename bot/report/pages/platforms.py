"""Each platform's counts, and a map of the failing functions by platform."""

from collections import defaultdict
from typing import NamedTuple

from bot.report.overview import NEEDS_ATTENTION, Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData
from bot.verdicts.model import State, Verdict

MAX_PLATFORMS = 300
MAX_MAP_PLATFORMS = 24
MAX_MAP_FUNCTIONS = 200


class MapCell(NamedTuple):
    worst: Verdict
    cases: int  # with that verdict on that platform


class MapRow(NamedTuple):
    function: str
    cases: list[str]  # those that need attention
    cells: list[MapCell | None]


def _values(overview: Overview, notes: SideData) -> Values:
    columns = sorted((platform.name for platform in overview.platforms[:MAX_MAP_PLATFORMS]), key=str.lower)
    troubled = {}
    for function, cases in overview.functions.items():
        troubled_cases = [case for case in cases if overview.tests[case][0].state in NEEDS_ATTENTION]
        if troubled_cases:
            troubled[function] = troubled_cases
    shown = list(troubled.items())[:MAX_MAP_FUNCTIONS]
    return {
        "platforms": overview.platforms[:MAX_PLATFORMS],
        "in_outage": {outage.job.platform for outage in overview.assessment.pending_outages},
        "unstable_states": [state for state in State if state is not State.STABLE],
        "columns": columns,
        "map_rows": [MapRow(function, cases, _cells(overview, cases, columns)) for function, cases in shown],
        "all_functions": len(troubled),
    }


def _cells(overview: Overview, cases: list[str], columns: list[str]) -> list[MapCell | None]:
    by_platform = defaultdict(list)
    for case in cases:
        for verdict in overview.tests[case]:
            by_platform[verdict.platform].append(verdict)
    return [_cell(by_platform[name]) for name in columns]


def _cell(verdicts: list[Verdict]) -> MapCell | None:
    for state in State:  # the worst comes first
        alike = [verdict for verdict in verdicts if verdict.state is state]
        if alike:
            return MapCell(max(alike, key=lambda verdict: verdict.rate or 0), len(alike))
    return None


PAGE = Page(file="platforms.html", title="Platforms", position=30, values=_values)
