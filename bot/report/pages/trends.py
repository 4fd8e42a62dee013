"""By week: the share of jobs with a flake, the CI time lost, and what the other jobs failed of."""

from operator import add

from bot.report.charts import axis_top
from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData

_KINDS_OF_JOB = ("flaky", "outage", "broken", "undecided", "pull_request", "clean", "unknown")
_PERCENT = 0.01
_MINUTE = 60
_HOUR = 3600


def _values(overview: Overview, notes: SideData) -> Values:
    weeks = overview.weeks
    shares = [week.flaky_share or 0 for week in weeks]
    undecided_shares = [week.maybe_flaky_jobs / week.jobs if week.jobs else 0 for week in weeks]
    costs = [week.lost_seconds for week in weeks]
    undecided_costs = [week.undecided_seconds for week in weeks]
    highest_share = max(map(add, shares, undecided_shares), default=0)
    highest_cost = max(map(add, costs, undecided_costs), default=0)
    most_jobs = max((week.jobs + week.unknown_jobs for week in weeks), default=0)
    all_are_timed = not any(week.untimed_jobs for week in weeks)
    return {
        "weeks": weeks,
        "shares": shares,
        "undecided_shares": undecided_shares,
        "top_share": min(axis_top(highest_share, _PERCENT), 1),
        "costs": costs,
        "undecided_costs": undecided_costs,
        "top_cost": axis_top(highest_cost, _unit_for(highest_cost)),
        "cost_is_known": bool(highest_cost) or all_are_timed,
        "jobs": {kind: [getattr(week, f"{kind}_jobs") for week in weeks] for kind in _KINDS_OF_JOB},
        "top_jobs": int(axis_top(max(most_jobs, 2))),  # with 2, the middle of the axis is a whole job
    }


def _unit_for(seconds: float) -> int:
    if seconds > _HOUR:
        return _HOUR
    if seconds > _MINUTE:
        return _MINUTE
    return 1


PAGE = Page(file="trends.html", title="Trends", position=40, values=_values)
