"""`flakewarden skips`: list, add, remove and try the skips in source code and skip lists."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import BudgetOption, PythonOption, TimeoutOption, WorkersOption, words_of
from bot.cli.printing.console import JsonFlag, print_json, say, warn
from bot.cli.printing.skips import (
    deliver,
    document_of,
    listing_document,
    place_of,
    print_listing,
    print_trials,
    show_progress,
    trials_document,
    warn_unread,
)
from bot.settings.load import load_settings
from bot.skips.ages import with_ages
from bot.skips.model import Stance
from bot.skips.select import (
    check_machine,
    choose,
    inside,
    is_key,
    parts_named,
    root_of,
    split_line,
    why_not_try,
)
from bot.sourcecode.errors import CannotEdit
from bot.support.environment import named_platform
from collectors.errors import UserError
from collectors.test_ids import file_of

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Manage the skips in source code and skip lists.")
app.add_typer(group, name="skips")

Places = Annotated[
    list[str] | None, typer.Argument(metavar="[PATH[:LINE]|KEY]...", help="Default: the current folder.")
]
Platform = Annotated[str, typer.Option("--platform", help="Such as rocm, cuda, xpu, windows, macos or arm.")]
AnyPlatform = Annotated[str | None, typer.Option("--platform", help="Such as rocm, cuda, xpu, windows, macos or arm.")]
Write = Annotated[bool, typer.Option("--write", help="Change the files, and not just print the diff.")]


@group.command("list")
def list_skips(
    places: Places = None,
    platform: AnyPlatform = None,
    stances: Annotated[list[Stance] | None, typer.Option("--stance", help="Only the skips of this stance.")] = None,
    age: Annotated[bool, typer.Option("--age", help="Ask git how old each is, and put the oldest first.")] = False,
    show_all: Annotated[bool, typer.Option("--all", help="Print every skip, however many there are.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the skips by issue and reason, with those first that are most likely to go."""
    from bot.skips.cleanup.local import trials_in_history
    from bot.skips.cleanup.plan import plan_clean_up

    choice = choose(places or ["."], platform)
    root = choice.project.root
    skips = [skip for skip in choice.listing.skips if not stances or skip.stance in stances]
    if age:
        skips = with_ages(root, skips)
    listing = choice.listing.with_only(skips)
    is_whole_project = not (platform or places or stances) and Path.cwd() == root
    trials = trials_in_history(root, listing, store_listing=age and is_whole_project, warn=warn)
    clean_up = plan_clean_up(skips, trials, oldest_first=age)
    if as_json:
        print_json(listing_document(root, listing, clean_up))
    else:
        print_listing(root, listing, clean_up, with_age=age, show_all=show_all)
        warn_unread(choice)


@group.command()
def remove(
    places: Annotated[list[str], typer.Argument(metavar="PATH[:LINE]|KEY...", help="Files, folders, lines or keys.")],
    platform: Annotated[str | None, typer.Option(help="Such as rocm, cuda or windows. A key needs none.")] = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="Only this type of a table's entry.")] = None,
    tests: Annotated[list[str] | None, typer.Option("--test", help="Only this method of a skipped class.")] = None,
    tried: Annotated[
        list[str] | None,
        typer.Option("--tried", metavar="FILE@DIGEST", help="Refuse unless this code is as the skip's trial ran it."),
    ] = None,
    write: Write = False,
    as_json: JsonFlag = False,
) -> None:
    """Take skips out: those with the keys or at the lines given, or all of a platform's in a file or folder."""
    from bot.skips.edit.removal import Remover
    from bot.skips.trial.sources import SourceOfTests

    if not platform and not all(map(is_key, places)):
        raise UserError("say whose skips to remove with --platform, or name each skip by its key")
    choice = choose(places, platform)
    root = choice.project.root
    skips = list(choice.listing.skips)
    if choice.listing.unread and not skips:
        unread = choice.listing.unread[0]
        raise CannotEdit(f"cannot read {unread.file}: {unread.reason}")
    sources = SourceOfTests.under(root)
    for skip in skips:
        sources.require_as_tried(skip, tried or ())
    parts = {}
    names = (types or []) + (tests or [])
    if names:
        parts = parts_named(skips, names)
        skips = [skip for skip in skips if skip.key in parts]
    edits, skips = Remover(choice.project).what_can_go(skips, parts)
    warn_unread(choice)
    removed = [skip for skip in skips if skip.editable]
    refused = [skip for skip in skips if not skip.editable]
    document = {
        "removed": [document_of(root, skip) for skip in removed],
        "by_hand": [document_of(root, skip) for skip in refused],
    }
    deliver(root, edits, write, document if as_json else None)
    for skip in refused:
        warn(f"Refused: {place_of(root, skip)}: {skip.refusal}")
    if not skips:
        warn(f"No {platform} skips there.")


@group.command()
def add(
    test: Annotated[str, typer.Argument(help="FILE::Class::test[case], or FILE:LINE for a table's entry.")],
    platform: Platform,
    reason: Annotated[str, typer.Option("--reason", help="Why, with the issue's URL.")],
    when: Annotated[str | None, typer.Option("--when", help="Only when this Python condition holds too.")] = None,
    dtype: Annotated[str | None, typer.Option("--type", help="For a row or an OpInfo: the one type.")] = None,
    generated: Annotated[str | None, typer.Option("--test", help="For an OpInfo: Class::test.")] = None,
    device: Annotated[str | None, typer.Option("--device", help="For an OpInfo: the device type.")] = None,
    skip_list: Annotated[str | None, typer.Option("--list", metavar="FILE", help="Add it to this skip list.")] = None,
    write: Write = False,
    as_json: JsonFlag = False,
) -> None:
    """Skip one test on one platform, in the project's own idiom."""
    from bot.skips.edit.add_to_table import TableEntry
    from bot.skips.edit.addition import Narrowing, add_skip

    if skip_list:
        root = root_of([skip_list])
        target = test
        skip_list = inside(root, skip_list)
    else:
        path, _ = split_line(file_of(test))
        root = root_of([path])
        target = inside(root, path) + test[len(path) :]
    narrowing = Narrowing(when=when, entry=TableEntry(generated, device, dtype), skip_list=skip_list)
    edits = add_skip(root, target, platform, reason, load_settings(root), narrowing)
    deliver(root, edits, write, {"test": test, "platform": platform} if as_json else None)
    if not edits:
        warn(f"{test} is skipped on {platform} already.")


@group.command()
def trial(
    places: Places = None,
    platform: Annotated[
        str | None, typer.Option(help="This machine's platform. Default: FLAKEWARDEN_PLATFORM.")
    ] = None,
    python: PythonOption = None,
    budget: BudgetOption = None,
    timeout: TimeoutOption = None,
    workers: WorkersOption = None,
    tests: Annotated[list[str] | None, typer.Option("--tests", help="Look for the affected tests only here.")] = None,
    command: Annotated[str | None, typer.Option("--command", help="The GoogleTest program, for C++ skips.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget earlier trials, as after a driver upgrade.")] = False,
    write: Write = False,
    as_json: JsonFlag = False,
) -> None:
    """Run the tests that skips hold back, and print one diff of the skips that can go."""
    from bot.history.store import open_history
    from bot.skips.trial.record import reenabling_edits, try_and_remember
    from bot.trials.model import Trial

    platform = named_platform(platform)
    if not platform:
        raise UserError("say which platform this machine is, with --platform or FLAKEWARDEN_PLATFORM")
    choice = choose(places or ["."], platform)
    project = choice.project
    check_machine(choice, platform)
    warn_unread(choice)
    not_tried = {}
    for skip in choice.listing.skips:
        if reason := why_not_try(skip, choice):
            not_tried[skip] = reason
    to_try = [skip for skip in choice.listing.skips if skip not in not_tried]
    with open_history() as history:
        results = try_and_remember(
            project,
            to_try,
            history,
            platform,
            python=python,
            seconds=budget or project.settings.skips.budget_seconds,
            like=Trial(tests=tests or (), command=words_of(command or ""), timeout=timeout, workers=workers),
            reset=reset,
            tell=show_progress,
        )
    if as_json:
        document = trials_document(project.root, results, not_tried)
    else:
        document = None
        print_trials(project.root, results, not_tried)
        say(f"Tried {len(results):,} of {len(choice.listing.skips):,} {platform} skips.\n")
    deliver(project.root, reenabling_edits(project, results), write, document)
