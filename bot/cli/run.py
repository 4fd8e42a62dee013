"""`flakewarden run`: `collect`, `act` and `report` in one go."""

import typer

from bot.cli.options import REPORT_FOLDER, ApplyFlag, ReportFolderOption
from bot.cli.printing.actions import cycle_document, print_cycle
from bot.cli.printing.console import JsonFlag, exit_on_problems, print_json, progress, say, warn
from bot.collect.run import collect
from bot.collect.sources import has_sources
from bot.collect.summary import CollectSummary
from bot.cycle.act import act
from bot.cycle.loop import CycleResult
from bot.history.store import History, open_history
from bot.report.write import write_report
from bot.settings.load import Settings, load_settings
from collectors.errors import UserError

app = typer.Typer()


@app.command()
def run(
    apply: ApplyFlag = False,
    out: ReportFolderOption = REPORT_FOLDER,
    as_json: JsonFlag = False,
) -> None:
    """One whole cycle: collect, act, report. A part that fails does not stop the rest."""
    settings = load_settings()
    with open_history() as history:
        collected = _collect(settings, history)
        try:
            result = act(history, settings, apply=apply)
        except UserError as error:
            result = CycleResult(problems=[str(error)])
        for warning in collected.warnings:
            warn(warning)
        if not as_json:
            say(f"Jobs collected: {collected.jobs}")
            print_cycle(result, apply)
        index = write_report(history, settings, out, assessment=result.assessment).resolve()
    if as_json:
        print_json({**cycle_document(result, apply), "collected": collected, "report": index})
    else:
        say(f"The report is at {index.as_uri()}")
    exit_on_problems(collected.errors + result.problems)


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
