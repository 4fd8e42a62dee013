"""An incident as the front page and the list of incidents show it."""

from dataclasses import dataclass
from datetime import datetime

from bot.report import charts
from bot.report.failure_words import Hint, as_hint
from bot.report.filters import split_name
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import cause_key, diagnosis_of
from collectors.records import Job
from collectors.test_ids import file_of

MAX_NAMES_SEARCHED = 10  # of an incident's functions, by the filter of the list of incidents


@dataclass(frozen=True, slots=True, kw_only=True)
class IncidentRow:
    """What takes a walk through all of an incident's tests to learn."""

    incident: Incident
    tests: int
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
    files = list(dict.fromkeys(file_of(function) for function in functions if "::" in function))
    failed_jobs = {failure.job.key: failure.job for verdict in incident.verdicts for failure in verdict.sightings}
    failed_jobs.update((summary.job.key, summary.job) for stopped in incident.halts for summary in stopped.jobs)
    began = incident.first_job.time
    return IncidentRow(
        incident=incident,
        tests=len(incident.tests),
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


def _hint(incident: Incident) -> Hint:
    """Diagnose the example beside its test's like failures: an error may be a bug only by standing out from them."""
    example = incident.example
    if example is None:
        return Hint()
    [verdict] = [one for one in incident.verdicts if (one.test, one.platform) == (example.test, example.job.platform)]
    cause = cause_key(example)
    alike = [failure for failure in verdict.telling_failures() if cause_key(failure) == cause]
    return as_hint(diagnosis_of(alike or [example]))
