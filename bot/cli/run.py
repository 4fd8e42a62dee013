from pathlib import Path
from typing import Annotated

import typer

from bot.cli.act import document_of, print_outcome
from bot.cli.options import ApplyFlag
from bot.cli.printing.console import JsonFlag, finish, print_json, progress, say, warn
from bot.collect.run import CollectSummary, collect, has_sources
from bot.cycle import act
from bot.history.store import open_history
from bot.report.write import write_report
from bot.settings.load import load_settings
from collectors.errors import UserError

app = typer.Typer()


@app.command()
def run(
    apply: ApplyFlag = False,
    out: Annotated[Path, typer.Option(help="The report's folder.")] = Path("flakewarden-report"),
    as_json: JsonFlag = False,
) -> None:
    """One whole cycle: collect, act, report. A part that fails does not stop the rest."""
    settings = load_settings()
    with open_history() as history:
        collected = CollectSummary.of([])
        try:
            if has_sources(settings):
                collected = collect(settings, history, progress=progress)
            else:
                warn("No source is set, so nothing was collected. To set one up: flakewarden init")
        except UserError as error:
            collected.errors.append(str(error))
        try:
            outcome = act.act(history, settings, apply=apply)
        except UserError as error:
            outcome = act.CycleResult(problems=[str(error)])
        for warning in collected.warnings:
            warn(warning)
        if not as_json:
            say(f"Jobs collected: {collected.jobs}")
            print_outcome(outcome, apply)
        index = write_report(history, settings, out, assessment=outcome.assessment).resolve()
    if as_json:
        print_json({**document_of(outcome, apply), "collected": collected, "report": index})
    else:
        say(f"The report is at {index.as_uri()}")
    finish(collected.errors + outcome.problems)
