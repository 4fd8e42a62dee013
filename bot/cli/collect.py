from typing import Annotated

import typer

from bot.cli.options import GitHubOption, JenkinsOption
from bot.cli.printing.console import JsonFlag, finish, print_json, progress, say, warn
from bot.collect.run import collect as collect_all
from bot.collect.run import collect_run
from bot.collect.sources import sources_of
from bot.collect.summary import SourceSummary
from bot.history.store import open_history
from bot.settings.load import load_settings
from collectors.errors import UserError

app = typer.Typer()


@app.command()
def collect(
    github: GitHubOption = None,
    jenkins: JenkinsOption = None,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="How far back to read. Default: 30.")] = None,
    run: Annotated[int | None, typer.Option(metavar="ID", min=1, help="Read only this Actions run.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add what is new on GitHub Actions and Jenkins to the history."""
    settings = load_settings()
    if days:
        settings = settings.model_copy(update={"collect": settings.collect.model_copy(update={"days": days})})
    if run and jenkins:
        raise UserError("--run is for an Actions run. For one Jenkins build: flakewarden ingest BUILD_URL")
    repository, jobs = sources_of(settings, github, jenkins or ())
    try:
        with open_history() as history:
            if run:
                summary = collect_run(settings, history, run, repository)
            else:
                summary = collect_all(settings, history, repository, jobs, progress)
    except KeyboardInterrupt:
        warn("Interrupted. What was read is stored, and the next `flakewarden collect` goes on from there.")
        raise typer.Exit(130) from None
    for warning in summary.warnings:
        warn(warning)
    if as_json:
        print_json(summary)
    else:
        for part in summary.sources:
            if part.listed or not part.error:
                say(_describe(part))
        if any(part.jobs_with_tests for part in summary.sources):
            say("For the verdicts: flakewarden status")
    finish(summary.errors)


def _describe(part: SourceSummary) -> str:
    counts = [
        (part.jobs, f"jobs read: {part.jobs} ({part.jobs_with_tests} with tests)"),
        (part.gaps, f"jobs with no log: {part.gaps}"),
        (part.running, f"runs in progress: {part.running}"),
        (part.unread, f"runs left for next time: {part.unread}"),
    ]
    news = "; ".join(text for count, text in counts if count) or "nothing new"
    return f"{part.source}: runs listed: {part.listed}; {news}"
