"""All the incidents of some verdicts and stopped jobs, in the order in which to fix them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bot.verdicts.identity.functions import name_of
from bot.verdicts.incidents.build import Surroundings, id_of, incident_of_stopped_jobs, incident_of_tests
from bot.verdicts.incidents.grouping import group
from bot.verdicts.incidents.model import Incident, StoppedJob
from bot.verdicts.incidents.wording import subject_of
from bot.verdicts.model import State, Verdict


def find_incidents(
    verdicts: Iterable[Verdict], stopped_jobs: Iterable[StoppedJob], around: Surroundings, taken_ids: Iterable[str] = ()
) -> list[Incident]:
    """Return the incidents, the costliest first, none with one of `taken_ids`. Give the verdicts worst first."""
    by_state = defaultdict(list)
    for verdict in verdicts:
        by_state[verdict.state].append(verdict)
    incidents = []
    for alike in by_state.values():
        incidents += [incident_of_tests(members, around) for members in group(alike)]

    # Shards and platforms that stopped at one commit have one cause.
    by_start = defaultdict(list)
    for stopped in stopped_jobs:
        first = stopped.jobs[0].job
        by_start[first.commit or first.run].append(stopped)
    incidents += [incident_of_stopped_jobs(together, around) for together in by_start.values()]

    incidents.sort(key=lambda incident: _urgency(incident, around), reverse=True)
    return _told_apart(incidents, taken_ids)


def _urgency(incident: Incident, around: Surroundings) -> tuple[bool, bool, int, bool, int, int]:
    """Return what incidents are ranked by, the weightiest part first."""
    return (
        _stops_ci(incident, around),
        incident.is_running,
        incident.cost.red_jobs + incident.cost.blocked_pulls,
        incident.state is State.BROKEN,
        len(incident.running_tests),
        len(incident.verdicts),
    )


def _stops_ci(incident: Incident, around: Surroundings) -> bool:
    """Say whether the incident is a stopped job, or a mass failure that still lasts."""
    if incident.halts:
        return True
    if incident.state is not State.BROKEN or not incident.is_running:
        return False
    began_as_mass_failure = incident.onset is not None and incident.onset.is_mass_failure
    return began_as_mass_failure and len(incident.verdicts) >= around.min_mass_failure_tests


def _told_apart(incidents: list[Incident], taken_ids: Iterable[str]) -> list[Incident]:
    """Give those that would share an id another, and those that would share a title their class or file."""
    ids = Counter(incident.id for incident in incidents)
    ids.update(taken_ids)  # the tests of a breakage that are fixed already would have the id of the rest
    titles = Counter(incident.title for incident in incidents)
    distinct = []
    for incident in incidents:
        if ids[incident.id] > 1:
            incident = replace(incident, id=id_of(incident.id, incident.state, incident.platforms, incident.tests[:1]))
        if titles[incident.title] > 1 and incident.verdicts:
            incident = replace(incident, subject=_subject_with_holder(incident))
        distinct.append(incident)
    return distinct


def _subject_with_holder(incident: Incident) -> str:
    functions = incident.functions
    main_function, cases = next(iter(functions.items()))
    name = main_function
    # Not `holder_of`: the parameters are gone already, so a bracket here belongs to a path.
    if "::" in main_function:
        class_or_path = main_function.split("::")[-2]
        name = f"{class_or_path.rpartition('/')[2]}::{name_of(main_function)}"
    return subject_of(name, cases=len({case.test for case in cases}), other_functions=len(functions) - 1)
