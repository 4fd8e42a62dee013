"""What `act` and `run` print of a cycle."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from bot.cli.printing.job_log import add_to_summary, say
from bot.cycle.loop import CycleResult, DoneAction
from bot.support.strict_json import plain

VerboseFlag = Annotated[bool, typer.Option("--verbose", "-v", help="Print the text of each action too.")]


def cycle_document(result: CycleResult, applied: bool) -> dict[str, Any]:
    return {
        "applied": applied and not result.paused,
        "paused": result.paused,
        "actions": [_action_document(action) for action in result.actions],
        "notes": result.notes,
        "problems": result.problems,
    }


def _action_document(action: DoneAction) -> dict[str, Any]:
    document: dict[str, Any] = plain(action.entry)
    del document["confirmed"]  # only the ledger needs it
    return document | {"number": _real_number(action), "text": action.text, "files": action.files}


def print_cycle(result: CycleResult, applied: bool, *, is_replay: bool = False, verbose: bool = False) -> None:
    shown = result.actions
    if is_replay and not verbose:
        # Over weeks, the edits that keep things up to date would drown out the decisions.
        shown = [action for action in shown if not action.entry.action.startswith("update_")]
    for action in shown:
        _print_action(action, with_date=is_replay, with_text=verbose)
    if not result.actions and not result.paused and not result.problems:
        say("Nothing to do.")
    if hidden := len(result.actions) - len(shown):
        say(f"Edits in place, which -v shows: {hidden:,}")
    for note in result.notes:
        say(note)
    if result.actions and not applied:
        advice = "" if is_replay else " To carry this out, add --apply."
        say(f"Nothing was written.{advice}")


def summarize_cycle(result: CycleResult, applied: bool, problems: list[str], status: Sequence[str] = ()) -> None:
    """On Actions, puts the cycle into the job's summary. `status` holds the lines that say what to fix first."""
    add_to_summary(
        "summary-cycle.md",
        applied=applied,
        paused=result.paused,
        problems=problems,
        status=status,
        actions=[(action, _real_number(action)) for action in result.actions],
        notes=result.notes,
    )


def _print_action(action: DoneAction, *, with_date: bool, with_text: bool) -> None:
    entry = action.entry
    heading = entry.action.replace("_", " ")
    if with_date:
        heading = f"{entry.time:%Y-%m-%d}  {heading}"
    if number := _real_number(action):
        heading += f" #{number}"
    say(f"{heading}: {entry.title}")
    if entry.reason:
        say(f"    {entry.reason}")
    if entry.url:
        say(f"    {entry.url}")
    if action.files:
        say(f"    Changes {', '.join(action.files)}")
    if with_text and action.text:
        for line in action.text.split("\n"):
            say(f"    | {line}".rstrip())


def _real_number(action: DoneAction) -> int | None:
    """A dry run gives its own issues and pull requests numbers below zero, which are not shown."""
    number = action.entry.number
    return number if number and number > 0 else None
