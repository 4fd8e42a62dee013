"""The front page: what to fix first, under whatever casts doubt on that list."""

from datetime import timedelta

from bot.report.handling import handling_of
from bot.report.list_rows import RECENT
from bot.report.overview import NEEDS_ATTENTION, Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData
from bot.verdicts.model import State
from bot.verdicts.views.platform_table import PlatformRow

MAX_INCIDENTS = 10
RECENT_WEEKS = 4  # over which the CI time lost is added up
RETIRED_AFTER = timedelta(days=30)  # without results, after which a platform with no failing test is not missed


def _values(overview: Overview, notes: SideData) -> Values:
    assessment = overview.assessment
    suspects = assessment.incidents_of(State.SUSPECT)
    first = [*assessment.incidents, *suspects][:MAX_INCIDENTS]
    return {
        "ranked": [(overview.row_of(incident), handling_of(incident.verdicts, notes)) for incident in first],
        "stops_ci": any(incident.onset and incident.onset.is_mass_failure for incident in assessment.incidents[:1]),
        "open_count": len(assessment.incidents),
        "suspect_count": len(suspects),
        "over_count": len(assessment.incidents_of(State.FIXED)),
        "old_outages": assessment.old_outages,
        "silent_platforms": [platform for platform in overview.platforms if _is_silent(platform, overview)],
        "recent_weeks": overview.weeks[-RECENT_WEEKS:],
        "default_branch_ran": any(summary.on_default_branch for summary in overview.ci_jobs),
    }


def _is_silent(platform: PlatformRow, overview: Overview) -> bool:
    """Say whether the platform's results have stopped while those of others go on."""
    if platform.last_results is None:
        return False
    silence = overview.assessment.as_of - platform.last_results
    if silence <= RECENT:
        return False
    return silence <= RETIRED_AFTER or any(platform.tests[state] for state in NEEDS_ATTENTION)


PAGE = Page(file="index.html", title="Fix first", position=10, values=_values)
