"""`flakewarden act`: one cycle of the bot, or a replay of the past."""

from typing import Annotated

import typer

from bot.cli.options import ApplyFlag
from bot.cli.printing.actions import VerboseFlag, cycle_document, print_cycle, summarize_cycle
from bot.cli.printing.console import JsonFlag, long_progress, print_json
from bot.cli.printing.job_log import errors_in_summary, exit_on_problems
from bot.cycle import offline
from bot.cycle.act import act as run_cycle
from bot.history.store import open_history
from bot.settings.load import load_settings
from collectors.errors import UserError

app = typer.Typer()


@app.command()
def act(
    apply: ApplyFlag = False,
    replay: Annotated[bool, typer.Option("--replay", help="Show what it would have done, day by day.")] = False,
    pr: Annotated[int | None, typer.Option(metavar="N", min=1, help="Handle only this pull request's comment.")] = None,
    trials: Annotated[bool, typer.Option("--trials/--no-trials", help="Start trials that nobody asked for.")] = True,
    digest: Annotated[
        bool | None, typer.Option("--digest/--no-digest", help="Post the digest now, or not at all. Default: weekly.")
    ] = None,
    verbose: VerboseFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the actions that the history calls for: issues, comments, pull requests and trials."""
    if replay and (apply or pr or digest):
        raise UserError("--replay only shows the past: leave out --apply, --pr and --digest")
    with errors_in_summary("act"):
        settings = load_settings()
        with open_history() as history:
            if replay:
                with long_progress("Replaying", "cycles", quiet_seconds=3) as tell:
                    result = offline.replay(history, settings, tell)
                if not result.actions and not history.snapshot().jobs:
                    result.notes.append("The history is empty. Fill it with `flakewarden collect` or `ingest`.")
            else:
                result = run_cycle(history, settings, apply=apply, pull_request=pr, trials=trials, digest=digest)
    if as_json:
        print_json(cycle_document(result, apply))
    else:
        print_cycle(result, apply, is_replay=replay, verbose=verbose)
    if not replay:
        summarize_cycle(result, apply, result.problems)
    exit_on_problems(result.problems)
