"""`flakewarden run`: `collect`, `act` and `report` in one go."""

from collections.abc import Iterator

import typer

from bot.cli.options import REPORT_FOLDER, ApplyFlag, ReportFolderOption
from bot.cli.printing.actions import VerboseFlag, cycle_document, print_cycle, summarize_cycle
from bot.cli.printing.console import JsonFlag, print_json, progress
from bot.cli.printing.job_log import errors_in_summary, exit_on_problems, say, warn
from bot.cli.printing.status import outage_lines, warnings_of
from bot.collect.run import collect
from bot.collect.sources import has_sources
from bot.collect.summary import CollectSummary
from bot.cycle.act import act
from bot.cycle.loop import CycleResult
from bot.history.store import History, open_history
from bot.report.write import write_report
from bot.settings.load import Settings, load_settings
from bot.support.formatting import counted
from bot.verdicts.assessment import Assessment
from bot.verdicts.incidents.wording import cost_in_words, since_in_words
from collectors.errors import UserError

app = typer.Typer()

MAX_INCIDENTS = 5


@app.command()
def run(
    apply: ApplyFlag = False,
    out: ReportFolderOption = REPORT_FOLDER,
    verbose: VerboseFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """One whole cycle: collect, act, report. A part that fails does not stop the rest."""
    with errors_in_summary("run"):
        settings = load_settings()
        with open_history() as history:
            collected = _collect(settings, history)
            result = _act(settings, history, apply)
            for warning in collected.warnings:
                warn(warning)
            problems = collected.errors + result.problems
            assessment = result.assessment or Assessment(history.snapshot(), settings)
            status = list(_status_lines(assessment))
            if not as_json:
                say("\n".join([f"Jobs collected: {collected.jobs}", *status, ""]))
                print_cycle(result, apply, verbose=verbose)
            summarize_cycle(result, apply, problems, status)
            index = write_report(history, settings, out, assessment=assessment).resolve()
    if as_json:
        print_json({**cycle_document(result, apply), "collected": collected, "report": index})
    else:
        say(f"The report is at {index.as_uri()}")
    exit_on_problems(problems)


def _act(settings: Settings, history: History, apply: bool) -> CycleResult:
    try:
        return act(history, settings, apply=apply)
    except UserError as error:
        return CycleResult(problems=[str(error)])


def _status_lines(assessment: Assessment) -> Iterator[str]:
    """Says what to fix first, since whoever reads a cycle's log has no history to ask."""
    if not assessment.jobs:
        yield "The history is empty. To see why, run `flakewarden doctor`."
        return
    yield from outage_lines(assessment)
    incidents = assessment.incidents
    for incident in incidents[:MAX_INCIDENTS]:
        facts = (counted(len(incident.platforms), "platform"), cost_in_words(incident), since_in_words(incident))
        yield f"{incident.state.capitalize()}: {incident.title}"
        yield "    " + "; ".join(fact for fact in facts if fact)
        yield f"    Next: {incident.next_step}"
    if len(incidents) > MAX_INCIDENTS:
        yield f"The report has {counted(len(incidents) - MAX_INCIDENTS, 'more incident')}."
    if not incidents:
        yield "No test is known to be broken or flaky."
    yield f"This is from {counted(len(assessment.jobs), 'job')}, as of {assessment.as_of:%Y-%m-%d %H:%M} UTC."
    yield from warnings_of(assessment)


def _collect(settings: Settings, history: History) -> CollectSummary:
    """An error becomes part of the summary, so that the rest of the cycle still runs."""
    nothing = CollectSummary.of([])
    try:
        if has_sources(settings):
            return collect(settings, history, progress=progress)
        warn("No source is set, so nothing was collected. To set one up: flakewarden init")
    except UserError as error:
        nothing.errors.append(str(error))
    return nothing
