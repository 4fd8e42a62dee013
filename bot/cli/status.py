from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_masked_json, say, say_indented, table_lines, warn
from bot.cli.printing.verdicts import job_in_words, rate_in_words, reason_in_words
from bot.history.store import open_history
from bot.settings.load import load_settings
from bot.support.formatting import counted, cut_end
from bot.verdicts.assessment import Assessment
from bot.verdicts.incidents.model import Incident
from bot.verdicts.incidents.wording import cost_in_words, since_in_words
from bot.verdicts.model import State, Verdict
from bot.verdicts.views.json_views import incident_document, outage_document, verdict_document
from collectors.errors import UserError
from collectors.records import NO_PLATFORM, Origin

app = typer.Typer()

SCREEN_LINES, SCREEN_WIDTH = 24, 120
OUTAGES_SHOWN = 3


@app.command()
def status(
    verdict: Annotated[
        list[State] | None, typer.Option(case_sensitive=False, help="Only this verdict. Can be repeated.")
    ] = None,
    platform: Annotated[str | None, typer.Option(help="Only this platform.")] = None,
    tests: Annotated[bool, typer.Option("--tests", help="List every incident, and then each test.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="As --tests, with the stable tests too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Say what to fix first: the incidents, by what they cost now."""
    settings = load_settings()
    with open_history() as history:
        assessment = Assessment(history.snapshot(), settings)
    if platform and platform not in assessment.platforms:
        raise UserError(f"no job ran on {platform}. The history has: {', '.join(assessment.platforms) or 'none'}")
    states = set(verdict or State)
    if not (verdict or everything):
        states.remove(State.STABLE)
    judged = assessment.all_verdicts() if State.STABLE in states else assessment.verdicts
    verdicts = [one for one in judged if one.state in states and platform in (None, one.platform)]
    incidents = [incident for incident in assessment.incidents if incident.state in states]
    if State.SUSPECT in states and (verdict or not as_json):
        incidents += assessment.incidents_of(State.SUSPECT)
    if State.FIXED in states and verdict:
        incidents += assessment.incidents_of(State.FIXED)
    incidents = [incident for incident in incidents if platform is None or platform in incident.platforms]
    warnings = _warnings(assessment)
    if as_json:
        _print_document(assessment, incidents, verdicts)
        warnings = [*_outage_lines(assessment), *warnings]
    elif not assessment.jobs:
        say("The history is empty. Fill it with `flakewarden collect` or `flakewarden ingest`.")
    elif tests or everything or states == {State.STABLE}:
        _print_everything(assessment, incidents, verdicts)
    else:
        _print_one_screen(assessment, incidents, verdicts, SCREEN_LINES - len(warnings))
    for warning in warnings:
        warn(warning)


def _print_document(assessment: Assessment, incidents: list[Incident], verdicts: list[Verdict]) -> None:
    ids = {(one.test, one.platform): incident.id for incident in incidents for one in incident.verdicts}
    print_masked_json(
        {
            "as_of": assessment.as_of if assessment.jobs else None,
            "outages": [outage_document(summary) for summary in assessment.ongoing_outages],
            "incidents": [incident_document(incident) for incident in incidents],
            "tests": [verdict_document(one) | {"incident": ids.get((one.test, one.platform))} for one in verdicts],
        }
    )


def _print_one_screen(assessment: Assessment, incidents: list[Incident], verdicts: list[Verdict], room: int) -> None:
    lines, footer = list(_outage_lines(assessment)), [_totals(assessment, verdicts)]
    shown = 0
    for incident in incidents:
        own = [cut_end(line, SCREEN_WIDTH) for line in _incident_lines(incident)]
        if shown and len(lines) + len(own) > room - 3:
            break
        lines += own
        shown += 1
    if incidents:
        more = f"{len(incidents) - shown:,} more: add --tests. " if incidents[shown:] else ""
        footer.insert(0, f"{more}Red jobs are since {assessment.recent_since:%Y-%m-%d}. For one: flakewarden show ID")
    for line in [*lines, "", *footer] if lines else footer:
        say(line)


def _print_everything(assessment: Assessment, incidents: list[Incident], verdicts: list[Verdict]) -> None:
    lines = [*_outage_lines(assessment), *(line for incident in incidents for line in _incident_lines(incident))]
    for line in [*lines, ""] if lines else ():
        say(line)
    if verdicts:
        rows = ((one.state, one.platform, *rate_in_words(one), one.test) for one in verdicts)
        head, *lines = table_lines(("VERDICT", "PLATFORM", "FAILED", "RATE (95%)", "TEST"), rows)
        say(head)
        for line, verdict in zip(lines, verdicts, strict=True):
            say(line)
            say_indented(reason_in_words(verdict))
        say()
    say(_totals(assessment, verdicts))


def _incident_lines(incident: Incident) -> Iterator[str]:
    yield f"{incident.state:7} {incident.id}  {incident.title}"
    platforms = [name for name in incident.platforms if name != NO_PLATFORM]
    where = ", ".join(platforms) if len(platforms) < 3 else counted(len(platforms), "platform")
    tests = counted(len(incident.tests), "test") if incident.tests else ""
    scope = " on ".join(filter(None, (tests, where)))
    yield "    " + "; ".join(filter(None, (scope, cost_in_words(incident), since_in_words(incident))))
    if incident.changed:
        label = "Changed" if incident.onset else "Passes -> fails"
        yield f"    {label}: {', '.join(map(str, incident.changed))}"
    yield f"    Next: {incident.next_step}"


def _outage_lines(assessment: Assessment) -> Iterator[str]:
    outages = assessment.ongoing_outages
    for each in outages[:OUTAGES_SHOWN]:
        counts = f"{each.failed:,} of {each.failed + each.passed:,} tests failed, far more than usual"
        yield f"Outage on {each.job.platform}, pending: {counts}. It counts against no test yet."
        yield f"    Read its log: {job_in_words(each)}"
    if outages[OUTAGES_SHOWN:]:
        yield f"Outages are pending in {counted(len(outages) - OUTAGES_SHOWN, 'more job')}."


def _totals(assessment: Assessment, verdicts: list[Verdict]) -> str:
    found = ", ".join(f"{number:,} {state}" for state, number in Counter(one.state for one in verdicts).items())
    if not found:
        is_calm = not (assessment.ongoing_outages or assessment.incidents)
        found = "No test needs a look" if is_calm else "No test to list"
    scope = f"{counted(assessment.test_count, 'named test')} in {counted(len(assessment.jobs), 'job')}"
    return f"{found}: {scope}, as of {assessment.as_of:%Y-%m-%d %H:%M} UTC."


def _warnings(assessment: Assessment) -> list[str]:
    """What the verdicts leave out, so that a short list is not taken for good news."""
    warnings = []
    if unread := sum(bool(summary.gap or summary.problems) for summary in assessment.jobs):
        warnings.append(f"{counted(unread, 'job')} had no tests or could not be read whole: the report lists them.")
    if stale := [each for each in assessment.pending_outages if each not in assessment.ongoing_outages]:
        example = f"such as on {stale[-1].job.platform}, {stale[-1].job.time:%Y-%m-%d}"
        warnings.append(f"{counted(len(stale), 'job')} failed far more than usual and did not recover, {example}.")
    if future := assessment.future_jobs:
        example = f"run {future[0].run}, dated {future[0].time:%Y-%m-%d}"
        aside = f"Set aside for a date in the future: {counted(len(future), 'job')}, such as {example}."
        warnings.append(f"{aside} `flakewarden history remove RUN` deletes one.")
    in_ci = [summary for summary in assessment.jobs if summary.job.origin is Origin.CI]
    if in_ci and not any(summary.on_default_branch for summary in in_ci):
        warnings.append(
            f"No job ran on {assessment.default_branch}. If that is not your default branch, set default_branch."
        )
    branches = {summary.job.branch or "" for summary in in_ci if summary.job.pr is None} - {assessment.default_branch}
    for branch in sorted(branches):
        if branch.lower() == assessment.default_branch.lower():
            warnings.append(f"Jobs on {branch} do not count for {assessment.default_branch}: the letter case differs.")
    return warnings
