"""What the `skips` commands print. Files are named from the current folder."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.cli.printing.console import print_json, print_table, say, warn
from bot.skips.model import Skip
from bot.skips.select import ChosenSkips, from_here
from bot.sourcecode.text import diff_files, patch_files, write_files
from bot.support.formatting import printable
from bot.support.strict_json import plain

if TYPE_CHECKING:  # it brings in the history, which `skips list` does without
    from bot.skips.trial.record import SkipTrialResult

MAX_REASON_LENGTH = 120


def listing_document(choice: ChosenSkips, skips: Sequence[Skip]) -> dict[str, Any]:
    root = choice.project.root
    return {
        "skips": [document_of(root, skip) for skip in skips if skip.editable],
        "by_hand": [document_of(root, skip) for skip in skips if not skip.editable],
        "unread": [replace(unread, file=from_here(root, unread.file)) for unread in choice.listing.unread],
        "unmatched": [replace(entry, file=from_here(root, entry.file)) for entry in choice.listing.unmatched],
    }


def print_listing(choice: ChosenSkips, skips: Sequence[Skip], with_age: bool) -> None:
    root = choice.project.root
    if skips:
        rows = [_row(root, skip, with_age) for skip in skips]
        print_table(list(rows[0]), [list(row.values()) for row in rows])
        stances = Counter(skip.stance for skip in skips)
        counts = ", ".join(f"{count:,} {stance}" for stance, count in stances.most_common())
        say(f"Skips: {len(skips):,} ({counts}).")
    else:
        say("No skips.")
    refusals = [f"{place_of(root, skip)}: {skip.refusal}" for skip in skips if skip.refusal]
    for refusal in dict.fromkeys(refusals):  # a skip for several platforms is listed once for each
        say(f"By hand only: {refusal}")
    for entry in choice.listing.unmatched:
        say(f"Matches no test: {from_here(root, entry.file)}:{entry.line}: {entry.entry}")
    warn_unread(choice)


def show_progress(result: "SkipTrialResult") -> None:
    if sys.stderr.isatty():
        warn(f"{result.skip.place}: {result.explanation}")


def trials_document(root: Path, results: Sequence["SkipTrialResult"], not_tried: Mapping[Skip, str]) -> dict[str, Any]:
    return {
        "skips": [result.document() | {"file": from_here(root, result.skip.file)} for result in results],
        "not_tried": [document_of(root, skip) | {"why": reason} for skip, reason in not_tried.items()],
    }


def print_trials(root: Path, results: Sequence["SkipTrialResult"], not_tried: Mapping[Skip, str]) -> None:
    for result in results:
        say(f"{place_of(root, result.skip)}: {result.decision.replace('_', ' ')}: {result.explanation}")
    for skip, reason in not_tried.items():
        say(f"{place_of(root, skip)}: not tried: {reason}")


def place_of(root: Path, skip: Skip) -> str:
    return f"{from_here(root, skip.file)}:{skip.line}"


def document_of(root: Path, skip: Skip) -> dict[str, Any]:
    more = {"file": from_here(root, skip.file), "age_days": _days(skip), "worth_a_trial": skip.worth_a_trial}
    return dict(plain(skip)) | more


def deliver(root: Path, edits: Mapping[str, str], write: bool, document: dict[str, Any] | None) -> None:
    """Prints the diff of the edits, or with a `document` its JSON, and with `write` changes the files."""
    edits = {from_here(root, file): text for file, text in edits.items()}
    diff = diff_files(Path(), edits)
    patch = patch_files(Path(), edits)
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


def warn_unread(choice: ChosenSkips) -> None:
    for unread in choice.listing.unread:
        warn(f"Could not read {from_here(choice.project.root, unread.file)}: {unread.reason}")


def _days(skip: Skip) -> int | None:
    return max((datetime.now(UTC) - skip.since).days, 0) if skip.since else None


def _row(root: Path, skip: Skip, with_age: bool) -> dict[str, object]:
    """Gives a skip's cells, by the headings of their columns."""
    row: dict[str, object] = {
        "Place": place_of(root, skip),
        "Platform": skip.platform,
        "Idiom": skip.idiom,
        "Stance": skip.stance,
    }
    if with_age:
        row["Days"] = _days(skip) if skip.since else "?"
    return row | {"Tests": _tests_cell(skip), "Reason": _reason_cell(skip)}


def _tests_cell(skip: Skip) -> str:
    if not skip.tests:
        return "(the whole file)"
    if len(skip.tests) == 1:
        return skip.tests[0]
    return f"{skip.tests[0]} and {len(skip.tests) - 1} more"


def _reason_cell(skip: Skip) -> str:
    reason = skip.reason[:MAX_REASON_LENGTH]
    if skip.issue and skip.issue not in reason:
        return f"{reason} ({skip.issue})"
    return reason
