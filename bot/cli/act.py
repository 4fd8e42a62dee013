from typing import Annotated, Any

import typer

from bot.cli.options import ApplyFlag
from bot.cli.printing.console import JsonFlag, finish, long_progress, print_json, say
from bot.cycle import act as cycle
from bot.history.store import open_history
from bot.settings.load import load_settings
from bot.support.strict_json import plain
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
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Print the text of each action too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the actions that the history calls for: issues, comments, pull requests and trials."""
    if replay and (apply or pr or digest):
        raise UserError("--replay only shows the past: leave out --apply, --pr and --digest")
    settings = load_settings()
    with open_history() as history:
        if replay:
            with long_progress("Replaying", "cycles", quiet_seconds=3) as tell:
                outcome = cycle.replay(history, settings, tell)
        else:
            outcome = cycle.act(history, settings, apply=apply, pull_request=pr, trials=trials, digest=digest)
    if as_json:
        print_json(document_of(outcome, apply))
    else:
        print_outcome(outcome, apply, dated=replay, verbose=verbose)
    finish(outcome.problems)


def document_of(outcome: cycle.CycleResult, applied: bool) -> dict[str, Any]:
    actions = [
        plain(one.entry) | {"number": _number(one), "text": one.text, "files": one.files} for one in outcome.actions
    ]
    return {
        "applied": applied and not outcome.paused,
        "paused": outcome.paused,
        "actions": [{key: value for key, value in action.items() if key != "confirmed"} for action in actions],
        "notes": outcome.notes,
        "problems": outcome.problems,
    }


def print_outcome(outcome: cycle.CycleResult, applied: bool, *, dated: bool = False, verbose: bool = False) -> None:
    # Over weeks, the edits that keep things up to date would drown out the decisions.
    shown = [one for one in outcome.actions if verbose or not dated or not one.entry.action.startswith("update_")]
    for one in shown:
        day = f"{one.entry.time:%Y-%m-%d}  " if dated else ""
        say(
            f"{day}{one.entry.action.replace('_', ' ')}{f' #{_number(one)}' if _number(one) else ''}: {one.entry.title}"
        )
        lines = [one.entry.reason, one.entry.url, one.files and f"Changes {', '.join(one.files)}"]
        for line in filter(None, lines):
            say(f"    {line}")
        for line in one.text.split("\n") if verbose and one.text else ():
            say(f"    | {line}".rstrip())
    if not outcome.actions and not outcome.paused and not outcome.problems:
        say("Nothing to do.")
    if hidden := len(outcome.actions) - len(shown):
        say(f"Edits in place, which -v shows: {hidden:,}")
    for note in outcome.notes:
        say(note)
    if outcome.actions and not applied:
        say("Nothing was written." + ("" if dated else " To carry this out, add --apply."))


def _number(done: cycle.DoneAction) -> int | None:
    """A dry run's own issues and pull requests have no real number."""
    return done.entry.number if done.entry.number and done.entry.number > 0 else None
