"""`flakewarden quarantine`: list, add and remove the entries of the quarantine list."""

import datetime
import shlex
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.printing.console import JsonFlag, print_json, print_table, say, say_patch, warn
from bot.quarantine import entries as quarantine
from bot.quarantine.checkout import Checkout
from bot.quarantine.known_failures import from_history, from_log
from bot.quarantine.new_entries import entry_for, with_retry
from bot.quarantine.sizes import needs_a_retry
from bot.settings.files import project_root
from bot.settings.load import Settings, load_settings
from bot.sourcecode.text import unified_diff, write_atomically
from collectors.errors import UserError
from collectors.masking.text import mask_test_id
from collectors.records import Signature
from collectors.signatures import suspected_bugs
from collectors.test_ids import same_test

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Manage the list of tests whose known failures `gate` excuses.")
app.add_typer(group, name="quarantine")

Test = Annotated[str, typer.Argument(help="The test's name, with its parameters.")]
Platform = Annotated[str | None, typer.Option(help="Only this platform. Default: all.")]
Write = Annotated[bool, typer.Option("--write", help="Change the file, and not only print the diff.")]


@group.command("list")
def list_(platform: Platform = None, as_json: JsonFlag = False) -> None:
    """List the quarantined tests."""
    entries = quarantine.load_list(load_settings())
    if platform:
        entries = [entry for entry in entries if entry.holds_on(platform)]
    if as_json:
        print_json({"entries": [entry.model_dump() for entry in entries]})
    elif entries:
        print_table(("TEST", "PLATFORM", "SINCE", "ERROR UP TO", "ISSUE", "KNOWN FAILURE"), map(_cells, entries))
    else:
        say("No test is quarantined.")


@group.command()
def add(
    test: Test,
    log: Annotated[
        str | None, typer.Option(help="A log, or the URL of a job, that shows the failure. Default: the history.")
    ] = None,
    platform: Platform = None,
    issue: Annotated[str | None, typer.Option(help="A link to the issue that tracks it.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Excuse it only if it passes when run again.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if the failure looks like a real bug.")] = False,
    write: Write = False,
    as_json: JsonFlag = False,
) -> None:
    """Quarantine a test for the one failure that it is known for."""
    settings = load_settings()
    known = from_log(test, log, settings) if log else from_history(test, platform, settings)
    checkout = Checkout(project_root(), Path())
    entry = entry_for(known.test, platform, known.signatures, issue, datetime.date.today(), read=checkout.read)
    if retry:
        entry = with_retry(entry, known.rate)
    if not force:
        _refuse_to_hide_a_bug(entry, known.signatures)
    _warn_of_what_stays_red(entry, known.signatures[-1])
    before = quarantine.read_text(quarantine.list_path(settings))
    _change(settings, before, quarantine.with_entry(before, entry), write, as_json)


@group.command()
def remove(test: Test, platform: Platform = None, write: Write = False, as_json: JsonFlag = False) -> None:
    """Take a test out of quarantine."""
    settings = load_settings()
    chosen = _entries_to_remove(quarantine.load_list(settings), mask_test_id(test), platform)
    before = after = quarantine.read_text(quarantine.list_path(settings))
    for entry in chosen:
        after = quarantine.without(after, entry.test, entry.platform)
    _change(settings, before, after, write, as_json)


def _cells(entry: quarantine.QuarantineEntry) -> tuple[object, ...]:
    optional = [value or "-" for value in (entry.date, entry.max_error, entry.issue)]
    return entry.test, entry.platform or "all", *optional, entry.failure


def _entries_to_remove(
    entries: list[quarantine.QuarantineEntry], test: str, platform: str | None
) -> list[quarantine.QuarantineEntry]:
    found = [entry for entry in entries if entry.test == test]
    if not found:
        found = [entry for entry in entries if same_test(entry.test, test)]
    if not found:
        raise UserError(f"{test} is not quarantined")
    tests = sorted({entry.test for entry in found})
    if len(tests) > 1:
        raise UserError(f"{test} fits several entries. Name one: {', '.join(tests)}")
    if not platform:
        return found
    # An entry for all platforms is not one platform's to remove.
    chosen = [entry for entry in found if entry.platform and entry.holds_on(platform)]
    if not chosen:
        others = ", ".join(entry.platform or "all platforms" for entry in found)
        raise UserError(f"{test} has no entry for {platform}, only for {others}")
    return chosen


def _refuse_to_hide_a_bug(entry: quarantine.QuarantineEntry, signatures: list[Signature]) -> None:
    suspected = suspected_bugs(signatures)
    what = f"{entry.test} has failed in a way that looks like a real bug"
    measure = f"To measure it: flakewarden fix {shlex.quote(entry.test)}"
    if any(map(entry.excuses, suspected)):
        raise UserError(f"{what}, and an entry would hide that. {measure}. If it is harmless, add --force.")
    if suspected:
        warn(f"{what}. Such a failure stays red. {measure}")


def _warn_of_what_stays_red(entry: quarantine.QuarantineEntry, known: Signature) -> None:
    if not entry.retry and needs_a_retry(known):
        warn(
            "No size tells this failure from a new bug, so it stays red under this entry. "
            "With --retry, gate excuses it if the test passes when it is run again. "
            "That needs pytest, unittest, CTest or GoogleTest."
        )
    if not entry.statements and (known.file or "").endswith(".py"):
        warn(
            f"The failing statement is not at {known.file}:{known.line} in this checkout. "
            "Until the entry names it, the failure stays red if the test has another like it."
        )


def _change(settings: Settings, before: str, after: str, write: bool, as_json: bool) -> None:
    diff = unified_diff(settings.quarantine_file, before, after)
    if write:
        path = quarantine.list_path(settings)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, after.encode())
    if as_json:
        print_json({"file": settings.quarantine_file, "diff": diff, "written": write})
        return
    say_patch(diff.rstrip("\r\n") or "The list already says so.")
    if diff:
        warn(f"Wrote {settings.quarantine_file}." if write else "Nothing was written: add --write.")
