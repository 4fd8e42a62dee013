"""`flakewarden collect`: what is new on GitHub Actions and Jenkins, into the history."""

from typing import Annotated

import typer

from bot.cli.options import GitHubOption, JenkinsOption
from bot.cli.printing.console import JsonFlag, exit_on_problems, print_json, progress, say, warn
from bot.collect.run import collect as collect_all
from bot.collect.run import collect_run
from bot.collect.sources import sources_of
from bot.collect.summary import CollectSummary, SourceSummary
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
        table = settings.collect.model_copy(update={"days": days})
        settings = settings.model_copy(update={"collect": table})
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
        _print_summary(summary)
    exit_on_problems(summary.errors)


def _print_summary(summary: CollectSummary) -> None:
    for source in summary.sources:
        if source.listed or not source.error:
            say(f"{source.source}: runs listed: {source.listed}; {_news(source)}")
    if any(source.jobs_with_tests for source in summary.sources):
        say("For the verdicts: flakewarden status")


def _news(source: SourceSummary) -> str:
    news = []
    if source.jobs:
        news.append(f"jobs read: {source.jobs} ({source.jobs_with_tests} with tests)")
    if source.gaps:
        news.append(f"jobs with no log: {source.gaps}")
    if source.running:
        news.append(f"runs in progress: {source.running}")
    if source.unread:
        news.append(f"runs left for next time: {source.unread}")
    return "; ".join(news) or "nothing new"
