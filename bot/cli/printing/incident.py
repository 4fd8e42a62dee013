"""What `show` prints of an incident."""

from bot.cli.printing.console import print_json, say, say_indented
from bot.cli.printing.failures import print_excerpt
from bot.cli.printing.verdicts import job_in_words, rate_in_words
from bot.history.store import History
from bot.support.formatting import counted
from bot.verdicts.assessment import Assessment
from bot.verdicts.incidents.model import Incident
from bot.verdicts.incidents.repeat_command import command_to_repeat
from bot.verdicts.incidents.wording import cost_in_words, since_in_words
from bot.verdicts.model import Occurrence
from bot.verdicts.views.json_views import (
    Document,
    incident_document,
    job_document,
    occurrence_document,
    verdict_document,
)
from collectors.signatures import diagnose, looks_like_a_bug

MAX_FUNCTIONS_SHOWN = 20


def show_incident(incident: Incident, assessment: Assessment, history: History, as_json: bool) -> None:
    first = incident.first_failure
    example = incident.example
    bug = incident.likely_bug
    excerpts = history.excerpts(failure.failure_id for failure in (first, example, bug) if failure)
    if as_json:
        print_json(_document(incident, assessment, excerpts))
        return
    say(f"{incident.id}  {incident.state}  {incident.title}")
    say(f"    On {', '.join(incident.platforms)}, {since_in_words(incident)}.")
    say(f"    Since {assessment.recent_since:%Y-%m-%d}: {cost_in_words(incident)}.")
    say(f"    Next: {incident.next_step}")
    if example:
        say(f"    Repeat it: {command_to_repeat(incident)}")
    _print_jobs(incident, assessment)
    _print_members(incident)
    if first:
        _print_failure("First failure", first, excerpts)
    if example and first and example.fingerprint != first.fingerprint:
        _print_failure("It now fails like this", example, excerpts)
    if bug and example and not looks_like_a_bug(example.signature) and bug != example:
        _print_failure("This looks like a real bug", bug, excerpts)


def _document(incident: Incident, assessment: Assessment, excerpts: dict[int, str]) -> Document:
    files = assessment.summary_of(incident.first_job).files
    return incident_document(incident) | {
        "rows": map(verdict_document, incident.verdicts),
        "first_job": job_document(incident.first_job) | {"files": files},
        "first_failure": _failure_document(incident.first_failure, excerpts),
        "example": _failure_document(incident.example, excerpts),
    }


def _failure_document(failure: Occurrence | None, excerpts: dict[int, str]) -> Document | None:
    if failure is None:
        return None
    return occurrence_document(failure) | {"test": failure.test, "excerpt": excerpts.get(failure.failure_id, "")}


def _print_jobs(incident: Incident, assessment: Assessment) -> None:
    say()
    if incident.onset and incident.onset.last_good:
        say(f"Last good      {job_in_words(assessment.summary_of(incident.onset.last_good))}")
    say(f"First failure  {job_in_words(assessment.summary_of(incident.first_job))}")
    say(f"Newest         {job_in_words(assessment.summary_of(incident.newest_job))}")
    if incident.earlier:
        say(f"Earlier, alike {job_in_words(assessment.summary_of(incident.earlier[0].job))}")
    if incident.changed:
        say("\nChanged in the environment" if incident.onset else "\nIn jobs that pass -> in jobs that fail")
    for change in incident.changed:
        say(f"    {change}")


def _print_members(incident: Incident) -> None:
    for stopped in incident.halts:
        job = stopped.jobs[-1].job
        say(f"\n{job.name or job.platform}: {counted(len(stopped.jobs), 'job')} in a row did not finish.")
        say_indented(stopped.problem)
    functions = incident.functions
    if functions:
        say(f"\n{counted(len(incident.tests), 'test')}")
    for function, verdicts in list(functions.items())[:MAX_FUNCTIONS_SHOWN]:
        cases = len({verdict.test for verdict in verdicts})
        name = verdicts[0].test if cases == 1 else f"{function} ({cases:,} cases)"
        failed, _ = rate_in_words(verdicts[0])
        if len(verdicts) > 1:
            failed = f"up to {failed}"
        say(f"    {name}  failed {failed}")
    if len(functions) > MAX_FUNCTIONS_SHOWN:
        say(f"    ... and {counted(len(functions) - MAX_FUNCTIONS_SHOWN, 'more function')}: --json lists them all")


def _print_failure(heading: str, failure: Occurrence, excerpts: dict[int, str]) -> None:
    say(f"\n{heading}: {failure.test}")
    if diagnosis := diagnose(failure.signature):
        say_indented(diagnosis.text)
    print_excerpt(failure.signature, excerpts.get(failure.failure_id, ""))
