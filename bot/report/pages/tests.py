"""The list of the tests that failed. `list.js` draws it, so the page itself has only what is shown without scripts."""

from itertools import islice

from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData

MAX_WITHOUT_SCRIPTS = 100


def _values(overview: Overview, notes: SideData) -> Values:
    worst = islice(overview.tests.values(), min(overview.troubled, MAX_WITHOUT_SCRIPTS))
    return {"worst_verdicts": [verdicts[0] for verdicts in worst]}


PAGE = Page(file="tests.html", title="Tests", position=25, values=_values)
