"""The front page: what needs attention, and the list of the tests that failed, worst first."""

from itertools import islice

from bot.report.list_rows import Row
from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData
from bot.verdicts.model import State

MAX_FIRST_TESTS = 100  # in the page itself; report.js draws the rest from tests.js
RECENT_WEEKS = 4  # over which the CI time lost is added up


def _values(overview: Overview, notes: SideData) -> Values:
    return {
        "first_rows": _first_rows(overview),
        "recent_weeks": overview.weeks[-RECENT_WEEKS:],
        "default_branch_ran": any(summary.on_default_branch for summary in overview.ci_jobs),
    }


def _first_rows(overview: Overview) -> list[list[Row]]:
    """Return for each of the worst tests the rows of its platforms, the worst first."""
    by_page: dict[str, list[Row]] = {page: [] for page in islice(overview.test_by_id, MAX_FIRST_TESTS)}
    for row in overview.rows:
        if row.page in by_page and row.state != State.STABLE:
            by_page[row.page].append(row)
    return [rows for rows in by_page.values() if rows]


PAGE = Page(file="index.html", title="Tests", position=10, values=_values)
