"""The list of causes, those that affect the most tests first."""

from bot.report.overview import Overview, page_id
from bot.report.page import Page, Values
from bot.report.side_data import SideData

MAX_CAUSES = 300


def _values(overview: Overview, notes: SideData) -> Values:
    rows = []
    for cause, tests in overview.causes[:MAX_CAUSES]:
        # The cause of one test alone has no page beside that test's.
        address = f"causes/{page_id(cause.key)}.html" if len(tests) > 1 else f"tests/{overview.ids[tests[0]]}.html"
        rows.append((cause, tests, address))
    return {"rows": rows}


PAGE = Page(file="causes.html", title="Causes", position=20, values=_values)
