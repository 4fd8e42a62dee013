"""The share of jobs in which a flaky test failed, and the CI time lost, by week."""

from bot.report.charts import axis_top
from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData

_PERCENT = 0.01
_MINUTE = 60
_HOUR = 3600


def _values(overview: Overview, notes: SideData) -> Values:
    weeks = overview.weeks
    shares = [week.flaky_share or 0 for week in weeks]
    costs = [week.lost_seconds for week in weeks]
    highest_cost = max(costs, default=0)
    all_are_timed = not any(week.untimed_jobs for week in weeks)
    return {
        "weeks": weeks,
        "shares": shares,
        "top_share": axis_top(max(shares, default=0), _PERCENT),
        "costs": costs,
        "top_cost": axis_top(highest_cost, _unit_for(highest_cost)),
        "cost_is_known": bool(highest_cost) or all_are_timed,
    }


def _unit_for(seconds: float) -> int:
    if seconds > _HOUR:
        return _HOUR
    if seconds > _MINUTE:
        return _MINUTE
    return 1


PAGE = Page(file="trends.html", title="Trends", position=40, values=_values)
