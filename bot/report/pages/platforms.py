"""Each platform's counts, and a map of failure rates by test and platform."""

from itertools import islice

from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData
from bot.verdicts.model import State

MAX_PLATFORMS = 300
MAX_MAP_PLATFORMS = 24
MAX_MAP_TESTS = 200


def _values(overview: Overview, notes: SideData) -> Values:
    columns = sorted((platform.name for platform in overview.platforms[:MAX_MAP_PLATFORMS]), key=str.lower)
    map_rows = {}  # for each test, its verdict in each column, or None
    for test, verdicts in islice(overview.tests.items(), min(overview.troubled, MAX_MAP_TESTS)):
        by_platform = {verdict.platform: verdict for verdict in verdicts if verdict.state is not State.STABLE}
        map_rows[test] = [by_platform.get(name) for name in columns]
    return {
        "platforms": overview.platforms[:MAX_PLATFORMS],
        "unstable_states": [state for state in State if state is not State.STABLE],
        "columns": columns,
        "map_rows": map_rows,
    }


PAGE = Page(file="platforms.html", title="Platforms", position=30, values=_values)
