"""What `status` prints."""

from collections.abc import Iterator

from bot.cli.printing.console import print_masked_json, say, say_indented, table_lines
from bot.cli.printing.verdicts import job_in_words, rate_in_words, reason_in_words
from bot.support.formatting import counted, cut_end
from bot.verdicts.assessment import Assessment
from bot.verdicts.incidents.model import Incident
from bot.verdicts.incidents.wording import cost_in_words, since_in_words
from bot.verdicts.model import Verdict, count_tests
from bot.verdicts.views.json_views import incident_document, outage_document, verdict_document
from collectors.records import NO_PLATFORM, Origin

SCREEN_LINES = 24
SCREEN_WIDTH = 120
FOOTER_LINES = 3
MAX_OUTAGES_SHOWN = 3


def print_document(assessment: Assessment, incidents: list[Incident], verdicts: list[Verdict]) -> None:
    incident_ids = {}
    for incident in incidents:
        for verdict in incident.verdicts:
            incident_ids[verdict.test, verdict.platform] = incident.id
    tests = [
        verdict_document(verdict) | {"incident": incident_ids.get((verdict.test, verdict.platform))}
        for verdict in verdicts
    ]
    print_masked_json(
        {
            "as_of": assessment.as_of if assessment.jobs else None,
            "outages": [outage_document(summary) for summary in assessment.ongoing_outages],
            "incidents": [incident_document(incident) for incident in incidents],
            "tests": tests,
        }
    )


def print_one_screen(assessment: Assessment, incidents: list[Incident], verdicts: list[Verdict], room: int) -> None:
    """Prints as many incidents as fit in `room` lines, and at least one."""
    lines = list(outage_lines(assessment))
    shown = 0
    for incident in incidents:
        own_lines = [cut_end(line, SCREEN_WIDTH) for line in _incident_lines(incident)]
        if shown and len(lines) + len(own_lines) > room - FOOTER_LINES:
            break
        lines += own_lines
        shown += 1
    _print_paragraph(lines)
    if incidents:
        more = f"{len(incidents) - shown:,} more: add --tests. " if len(incidents) > shown else ""
        say(f"{more}Red jobs are counted since {assessment.recent_since:%Y-%m-%d}. Details: flakewarden show ID")
    say(_totals(assessment, verdicts))


def print_everything(assessment: Assessment, incidents: list[Incident], verdicts: list[Verdict]) -> None:
    lines = list(outage_lines(assessment))
    for incident in incidents:
        lines += _incident_lines(incident)
    _print_paragraph(lines)
    if verdicts:
        rows = ((verdict.state, verdict.platform, *rate_in_words(verdict), verdict.test) for verdict in verdicts)
        heading, *lines = table_lines(("VERDICT", "PLATFORM", "FAILED", "RATE (95%)", "TEST"), rows)
        say(heading)
        for line, verdict in zip(lines, verdicts, strict=True):
            say(line)
            say_indented(reason_in_words(verdict))
        say()
    say(_totals(assessment, verdicts))


def _print_paragraph(lines: list[str]) -> None:
    for line in lines:
        say(line)
    if lines:
        say()


def _incident_lines(incident: Incident) -> Iterator[str]:
    yield f"{incident.state:7} {incident.id}  {incident.title}"
    facts = (_scope(incident), cost_in_words(incident), since_in_words(incident))
    yield "    " + "; ".join(fact for fact in facts if fact)
    if incident.changed:
        label = "Changed" if incident.onset else "Passes -> fails"
        yield f"    {label}: {', '.join(map(str, incident.changed))}"
    yield f"    Next: {incident.next_step}"


def _scope(incident: Incident) -> str:
    """Says how many tests fail, and where, as in "3 tests on rocm"."""
    parts = []
    if incident.tests:
        parts.append(counted(len(incident.tests), "test"))
    platforms = [name for name in incident.platforms if name != NO_PLATFORM]
    if len(platforms) > 2:
        parts.append(counted(len(platforms), "platform"))
    elif platforms:
        parts.append(", ".join(platforms))
    return " on ".join(parts)


def outage_lines(assessment: Assessment) -> Iterator[str]:
    outages = assessment.ongoing_outages
    for outage in outages[:MAX_OUTAGES_SHOWN]:
        counts = f"{outage.failed:,} of {outage.failed + outage.passed:,} tests failed, far more than usual"
        yield f"Outage on {outage.job.platform}, pending: {counts}. It counts against no test yet."
        yield f"    Read its log: {job_in_words(outage)}"
    if len(outages) > MAX_OUTAGES_SHOWN:
        yield f"Outages are pending in {counted(len(outages) - MAX_OUTAGES_SHOWN, 'more job')}."


def _totals(assessment: Assessment, verdicts: list[Verdict]) -> str:
    if verdicts:
        counts = count_tests(verdicts)
        found = ", ".join(f"{count:,} {state}" for state, count in counts.items())
        if len({verdict.test for verdict in verdicts}) < counts.total():
            found += " (some tests have two verdicts, on different platforms)"
    elif assessment.ongoing_outages or assessment.incidents:
        found = "No test to list"
    else:
        found = "No test needs a look"
    scope = f"{counted(assessment.test_count, 'named test')} in {counted(len(assessment.jobs), 'job')}"
    return f"{found}: {scope}, as of {assessment.as_of:%Y-%m-%d %H:%M} UTC."


def warnings_of(assessment: Assessment) -> list[str]:
    """Says what the verdicts leave out, so that a short list is not taken for good news."""
    return [*_warnings_about_jobs(assessment), *_warnings_about_branches(assessment)]


def _warnings_about_jobs(assessment: Assessment) -> Iterator[str]:
    unread = [summary for summary in assessment.jobs if summary.gap or summary.problems]
    if unread:
        yield f"{counted(len(unread), 'job')} had no tests or could not be read whole: the report lists them."
    stale = assessment.old_outages
    if stale:
        example = f"such as on {stale[-1].job.platform}, {stale[-1].job.time:%Y-%m-%d}"
        yield f"{counted(len(stale), 'job')} failed far more than usual and did not recover, {example}."
    if future := assessment.future_jobs:
        example = f"run {future[0].run}, dated {future[0].time:%Y-%m-%d}"
        aside = f"Set aside for a date in the future: {counted(len(future), 'job')}, such as {example}."
        yield f"{aside} `flakewarden history remove RUN` deletes one."


def _warnings_about_branches(assessment: Assessment) -> Iterator[str]:
    default = assessment.default_branch
    in_ci = [summary for summary in assessment.jobs if summary.job.origin is Origin.CI]
    if in_ci and not any(summary.on_default_branch for summary in in_ci):
        yield f"No job ran on {default}. If that is not your default branch, set default_branch."
    branches = {summary.job.branch or "" for summary in in_ci if summary.job.pr is None}
    for branch in sorted(branches):
        if branch != default and branch.lower() == default.lower():
            yield f"Jobs on {branch} do not count for {default}: the letter case differs."
