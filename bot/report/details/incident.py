"""What the page of one incident shows."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from bot.report.details.commands import Command, commands_for
from bot.report.details.errors import Errors, errors_over_time
from bot.report.details.grid import Grid, grid_of
from bot.report.details.limits import Limits
from bot.report.incident_rows import IncidentRow
from bot.report.overview import Overview
from bot.verdicts.incidents.model import Incident
from bot.verdicts.incidents.repeat_command import failure_to_repeat
from bot.verdicts.model import Occurrence, Verdict, group_by_test

MAX_GRIDS = 4


class ShownLog(NamedTuple):
    """A failure whose text the page shows."""

    heading: str
    failure: Occurrence


@dataclass(frozen=True, slots=True, kw_only=True)
class FunctionOfIncident:
    name: str
    cases: list[list[Verdict]]  # each case's verdicts, for as many cases as there is room for
    all_cases: int


@dataclass(frozen=True, slots=True, kw_only=True)
class DetailsOfIncident:
    """What `incident.html` shows."""

    row: IncidentRow
    has_environment: bool  # the logs that were compared print versions
    grids: list[Grid]
    logs: list[ShownLog]
    errors: Errors  # of its main function
    functions: list[FunctionOfIncident]
    commands: list[Command]


def details_of_incident(overview: Overview, incident: Incident, limits: Limits) -> DetailsOfIncident:
    row = overview.row_of(incident)
    functions = incident.functions
    main_verdicts = next(iter(functions.values()), [])
    main_failures = [failure for verdict in main_verdicts for failure in verdict.telling_failures()]
    commands = [Command("See it in a terminal", f"flakewarden show {incident.id}")]
    if incident.example:
        commands += commands_for(failure_to_repeat(incident), incident.state, is_bug=row.hint.bug)
    return DetailsOfIncident(
        row=row,
        has_environment=_has_environment(overview, incident),
        grids=_grids(overview, incident, limits),
        logs=_logs(incident),
        errors=errors_over_time(main_failures, limits.points),
        functions=_functions(functions, limits),
        commands=commands,
    )


def _has_environment(overview: Overview, incident: Incident) -> bool:
    compared = [incident.first_job]
    if incident.onset and incident.onset.last_good:
        compared.append(incident.onset.last_good)
    runs = overview.runs_on(incident.first_job.platform)
    return all(runs.platform.jobs[runs.index_of[job.key]].environments for job in compared)


def _grids(overview: Overview, incident: Incident, limits: Limits) -> list[Grid]:
    """Return the grid of the platform on which it began, and then those of the platforms with most of its tests."""
    by_platform = defaultdict(list)
    for verdict in incident.verdicts:
        by_platform[verdict.platform].append(verdict)
    began_on = incident.first_job.platform
    platforms = sorted(by_platform, key=lambda name: (name != began_on, -len(by_platform[name]), name))
    return [
        grid_of(by_platform[name], overview.runs_on(name), overview.assessment, limits)
        for name in platforms[: min(limits.platforms, MAX_GRIDS)]
    ]


def _logs(incident: Incident) -> list[ShownLog]:
    first = incident.first_failure
    if not first:
        return []  # its jobs stop, and blame no test
    # Among the failures of one job, that of the same test is the best to compare with the first.
    newest_of_each = [verdict.sightings[-1] for verdict in incident.verdicts]
    newest = max(newest_of_each, key=lambda failure: (failure.job.time, failure.test == first.test))
    logs = [ShownLog("The first log", first)]
    if newest.failure_id != first.failure_id:
        logs.append(ShownLog("The newest log", newest))
    bug = incident.likely_bug
    if bug and all(bug.signature != log.failure.signature for log in logs):
        logs.append(ShownLog("The failure that looks most like a bug", bug))
    return logs


def _functions(functions: dict[str, list[Verdict]], limits: Limits) -> list[FunctionOfIncident]:
    listed = []
    room_for_cases = limits.cases
    for name, verdicts in islice(functions.items(), limits.functions):
        by_test = group_by_test(verdicts)
        cases = list(islice(by_test.values(), max(room_for_cases, 1)))
        room_for_cases -= len(cases)
        listed.append(FunctionOfIncident(name=name, cases=cases, all_cases=len(by_test)))
    return listed
