"""`flakewarden skips`: list, add, remove and try the skips in source code and skip lists."""

import os
import shlex
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.options import BudgetOption, PythonOption, TimeoutOption, WorkersOption
from bot.cli.output import JsonFlag, print_json, print_table, printable, say, warn
from bot.edits import diff_files, patch_files, write_files
from bot.jsontext import plain
from bot.settings import load_settings
from bot.skips.choosing import Choice, choose, from_here, inside, root_of, split_line
from bot.skips.model import CannotEdit, Skip, Stance
from collectors.errors import UserError

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Manage the skips in source code and skip lists.")
app.add_typer(group, name="skips")

Places = Annotated[list[str] | None, typer.Argument(metavar="[PATH[:LINE]]...", help="Default: the current folder.")]
Platform = Annotated[str, typer.Option("--platform", help="Such as rocm, cuda, xpu, windows, macos or arm.")]
AnyPlatform = Annotated[str | None, typer.Option("--platform", help="Such as rocm, cuda, xpu, windows, macos or arm.")]
Write = Annotated[bool, typer.Option("--write", help="Change the files, and not just print the diff.")]


@group.command("list")
def list_skips(
    places: Places = None,
    platform: AnyPlatform = None,
    age: Annotated[bool, typer.Option("--age", help="Ask git how old each is, and put the oldest first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List the skips, with their tests and reasons."""
    choice = choose(places or ["."], platform)
    root, listing = choice.tree.root, choice.listing
    skips = _dated(choice, whole=not platform and not places) if age else list(listing.skips)
    if as_json:
        print_json(
            {
                "skips": [_document(root, skip) for skip in skips if skip.editable],
                "by_hand": [_document(root, skip) for skip in skips if not skip.editable],
                "unread": [replace(one, file=from_here(root, one.file)) for one in listing.unread],
                "unmatched": [replace(one, file=from_here(root, one.file)) for one in listing.unmatched],
            }
        )
        return
    if skips:
        columns = ["Place", "Platform", "Idiom", "Stance", *["Days"] * age, "Tests", "Reason"]
        print_table(columns, (_row(root, skip, age) for skip in skips))
    counts = ", ".join(f"{count:,} {stance}" for stance, count in Counter(skip.stance for skip in skips).most_common())
    say(f"Skips: {len(skips):,} ({counts})." if skips else "No skips.")
    _say_by_hand(root, skips)
    for entry in listing.unmatched:
        say(f"Matches no test: {from_here(root, entry.file)}:{entry.line}: {entry.entry}")
    _warn_unread(choice)


@group.command()
def remove(
    places: Annotated[list[str], typer.Argument(metavar="PATH[:LINE]...")],
    platform: Platform,
    types: Annotated[list[str] | None, typer.Option("--type", help="Only this type of a table's entry.")] = None,
    tests: Annotated[list[str] | None, typer.Option("--test", help="Only this method of a skipped class.")] = None,
    write: Write = False,
    as_json: JsonFlag = False,
) -> None:
    """Take skips out: those at the lines given, or all of a platform's in a file or folder."""
    from bot.skips.removal import Remover

    choice = choose(places, platform)
    root, skips = choice.tree.root, list(choice.listing.skips)
    if choice.listing.unread and not skips:
        raise CannotEdit(f"cannot read {choice.listing.unread[0].file}: {choice.listing.unread[0].reason}")
    parts = {}
    if names := [*(types or ()), *(tests or ())]:
        parts = _parts(skips, names)
        skips = [skip for skip in skips if skip.key in parts]
    going = [skip for skip in skips if skip.editable]
    edits = Remover(choice.tree).edits(going, parts)
    _warn_unread(choice)
    refused = [skip for skip in skips if not skip.editable]
    found = {"removed": [_document(root, one) for one in going], "by_hand": [_document(root, one) for one in refused]}
    _deliver(root, edits, write, found if as_json else None)
    for skip in refused:
        warn(f"Refused: {from_here(root, skip.file)}:{skip.line}: {skip.refusal}")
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
    from bot.skips.addition import Narrowing, add_skip
    from bot.skips.entries import Entry

    path = skip_list or split_line(test.partition("::")[0])[0]
    root = root_of([path])
    target = test if skip_list else inside(root, path) + test[len(path) :]
    narrowing = Narrowing(when, Entry(generated, device, dtype), skip_list and inside(root, skip_list))
    edits = add_skip(root, target, platform, reason, load_settings(root), narrowing)
    _deliver(root, edits, write, {"test": test, "platform": platform} if as_json else None)
    if not edits:
        warn(f"{test} is skipped on {platform} already.")


@group.command()
def trial(
    places: Places = None,
    platform: Annotated[str | None, typer.Option(help="This machine's. Default: FLAKEWARDEN_PLATFORM.")] = None,
    python: PythonOption = None,
    budget: BudgetOption = None,
    timeout: TimeoutOption = None,
    workers: WorkersOption = None,
    tests: Annotated[list[str] | None, typer.Option("--tests", help="Look for the woken tests only here.")] = None,
    command: Annotated[str | None, typer.Option("--command", help="The GoogleTest program, for C++ skips.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget earlier trials, as after a driver upgrade.")] = False,
    write: Write = False,
    as_json: JsonFlag = False,
) -> None:
    """Run the tests that skips hold back, and print one diff of the skips that can go."""
    from bot.history import open_history
    from bot.skips.findings import released, try_and_remember
    from bot.trials.model import Trial

    platform = platform or os.environ.get("FLAKEWARDEN_PLATFORM")
    if not platform:
        raise UserError("say which platform this machine is, with --platform or FLAKEWARDEN_PLATFORM")
    choice = choose(places or ["."], platform)
    tree, root = choice.tree, choice.tree.root
    _check_machine(choice, platform)
    _warn_unread(choice)
    passed_over = {skip: why for skip in choice.listing.skips if (why := _why_not_try(skip, choice))}
    skips = [skip for skip in choice.listing.skips if skip not in passed_over]
    like = Trial(tests or (), command=_words(command), timeout=timeout, workers=workers)
    with open_history() as history:
        findings = try_and_remember(
            tree,
            skips,
            history,
            platform,
            python=python,
            seconds=budget or tree.settings.skips.budget_seconds,
            like=like,
            reset=reset,
            tell=lambda one: warn(f"{one.skip.place}: {one.explanation}") if sys.stderr.isatty() else None,
        )
    found = {
        "skips": [one.document() | {"file": from_here(root, one.skip.file)} for one in findings],
        "not_tried": [_document(root, skip) | {"why": why} for skip, why in passed_over.items()],
    }
    if not as_json:
        for one in findings:
            say(
                f"{from_here(root, one.skip.file)}:{one.skip.line}: {one.decision.replace('_', ' ')}: {one.explanation}"
            )
        for skip, why in passed_over.items():
            say(f"{from_here(root, skip.file)}:{skip.line}: not tried: {why}")
        say(f"Tried {len(findings):,} of {len(choice.listing.skips):,} {platform} skips.\n")
    _deliver(root, released(tree, findings), write, found if as_json else None)


def _words(command: str | None) -> list[str]:
    try:
        return shlex.split(command or "")
    except ValueError as error:
        raise UserError(f"--command: {error}: close its quotes") from error


def _check_machine(choice: Choice, platform: str) -> None:
    family, machine = choice.tree.vocabulary.family, os.environ.get("FLAKEWARDEN_PLATFORM")
    speaks_of_it = machine and family(platform) in [family(machine), *choice.tree.vocabulary.mentioned(machine)]
    if machine and not speaks_of_it and choice.tree.vocabulary.knows(family(platform)):
        raise UserError(f"FLAKEWARDEN_PLATFORM says that this machine is {machine}: run the trial on {platform}")


def _why_not_try(skip: Skip, choice: Choice) -> str | None:
    if skip.refusal:
        return skip.refusal
    if skip.stance is Stance.CAPABILITY:
        return "it states a capability or warns of harm: to try it anyway, put `flakewarden: trial` in its comment"
    if skip.stance is Stance.UNCLEAR and skip.key not in choice.named:
        return "its reason does not speak of a defect: to try it anyway, name it as FILE:LINE"
    return None


def _parts(skips: Sequence[Skip], names: Sequence[str]) -> dict[str, list[str]]:
    """By each skip's key, the types and methods that were named. A method may come with its class."""
    parts: dict[str, list[str]] = {}
    for name in names:
        part = name.rpartition("::")[2].removeprefix("torch.")
        owners = [skip for skip in skips if part in skip.parts and ("::" not in name or name in skip.tests)]
        if not owners:
            known = ", ".join(dict.fromkeys(part for skip in skips for part in skip.parts))
            raise CannotEdit(
                f"no skip there has a part {name}: " + (f"choose from {known}" if known else "name its line")
            )
        for skip in owners:
            parts.setdefault(skip.key, []).append(part)
    return parts


def _deliver(root: Path, edits: Mapping[str, str], write: bool, document: dict[str, Any] | None) -> None:
    edits = {from_here(root, file): text for file, text in edits.items()}
    diff, patch = diff_files(Path(), edits), patch_files(Path(), edits)
    if write:
        write_files(Path(), edits)
    if document is not None:
        print_json(document | {"diff": diff, "written": sorted(edits) if write else []})
        return
    if sys.stdout.isatty():
        sys.stdout.write(printable(diff.replace("\r\n", "\n")))
    else:  # for `git apply`, which needs each file's own bytes
        sys.stdout.flush()
        sys.stdout.buffer.write(patch)
    if edits:
        warn(f"Changed {', '.join(sorted(edits))}." if write else "Nothing was changed: add --write to apply this.")


def _dated(choice: Choice, whole: bool) -> list[Skip]:
    from bot.skips.ages import with_ages

    now = datetime.now(UTC)
    skips = sorted(with_ages(choice.tree.root, choice.listing.skips), key=lambda skip: skip.since or now)
    if whole and Path.cwd() == choice.tree.root:
        from bot.history import default_location, open_history

        if "://" in default_location() or os.path.exists(default_location()):
            with open_history() as history:  # for a report that is written where there is no checkout
                history.put_note("skips", "listing", plain({"version": 1, "time": now, "skips": skips}))
    return skips


def _document(root: Path, skip: Skip) -> dict[str, Any]:
    more = {"file": from_here(root, skip.file), "age_days": _days(skip), "worth_a_trial": skip.worth_a_trial}
    return dict(plain(skip)) | more


def _days(skip: Skip) -> int | None:
    return max((datetime.now(UTC) - skip.since).days, 0) if skip.since else None


def _row(root: Path, skip: Skip, age: bool) -> list[object]:
    tests = " and ".join([*skip.tests[:1], *([f"{len(skip.tests) - 1} more"] if skip.tests[1:] else [])])
    reason = skip.reason[:120] + (f" ({skip.issue})" if skip.issue and skip.issue not in skip.reason[:120] else "")
    days = [_days(skip) if skip.since else "?"] * age
    place = f"{from_here(root, skip.file)}:{skip.line}"
    return [place, skip.platform, skip.idiom, skip.stance, *days, tests or "(the whole file)", reason]


def _say_by_hand(root: Path, skips: Sequence[Skip]) -> None:
    for skip in skips:
        if skip.refusal:
            say(f"By hand only: {from_here(root, skip.file)}:{skip.line}: {skip.refusal}")


def _warn_unread(choice: Choice) -> None:
    for unread in choice.listing.unread:
        warn(f"Could not read {from_here(choice.tree.root, unread.file)}: {unread.reason}")
