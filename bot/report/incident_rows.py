"""An incident as the front page and the list of incidents show it."""

from dataclasses import dataclass
from datetime import datetime

from bot.report import charts
from bot.report.failure_words import Hint, as_hint, hint
from bot.report.filters import split_name
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import cause_key, diagnosis_of
from collectors.records import Job
from collectors.test_ids import file_of

MAX_NAMES_SEARCHED = 100  # of an incident's functions, by the filter of the list of incidents


@dataclass(frozen=True, slots=True, kw_only=True)
class IncidentRow:
    """What takes a walk through all of an incident's tests to learn."""

    incident: Incident
    tests: int
    idle_tests: int  # that CI no longer runs
    functions: int
    file: str  # of its main function; empty where the ids name none
    other_files: int
    platforms: list[str]
    newest_job: Job
    is_running: bool
    hint: Hint
    spark: str
    names: str  # of its first functions, for the filter


def incident_row(incident: Incident, as_of: datetime) -> IncidentRow:
    functions = list(incident.functions)
    files = list(dict.fromkeys(file_of(function) for function in functions if _names_a_file(function)))
    failed_jobs = {failure.job.key: failure.job for verdict in incident.verdicts for failure in verdict.sightings}
    failed_jobs.update((summary.job.key, summary.job) for stopped in incident.halts for summary in stopped.jobs)
    began = incident.first_job.time
    test_count = len(incident.tests)
    return IncidentRow(
        incident=incident,
        tests=test_count,
        idle_tests=test_count - len(incident.running_tests),
        functions=len(functions),
        file=files[0] if files else "",
        other_files=max(len(files) - 1, 0),
        platforms=incident.platforms,
        newest_job=incident.newest_job,
        is_running=incident.is_running,
        hint=_hint(incident),
        spark=charts.spark((job.time for job in failed_jobs.values() if job.time >= began), as_of),
        names=" ".join(split_name(function)[1][:60] for function in functions[:MAX_NAMES_SEARCHED]),
    )


def _names_a_file(test: str) -> bool:
    """Say whether the id begins with a path or a dotted module, and not with a bare suite."""
    return "::" in test and not {".", "/"}.isdisjoint(file_of(test))


def _hint(incident: Incident) -> Hint:
    """Diagnose the failure that looks like a bug if there is one, so that no other case's noise covers it."""
    bug = incident.likely_bug
    if bug is None:
        return hint(incident.example.signature) if incident.example else Hint()
    if (alone := hint(bug.signature)).bug:
        return alone
    # It is one only beside its test's other failures, or beside its limit.
    [verdict] = [one for one in incident.verdicts if (one.test, one.platform) == (bug.test, bug.job.platform)]
    alike = [failure for failure in verdict.sightings if cause_key(failure) == cause_key(bug)]
    together = as_hint(diagnosis_of(alike))
    return together if together.bug else Hint("Far past its limit", bug=True, text=alone.text)
