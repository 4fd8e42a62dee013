"""What the `skips` commands print. Files are named from the current folder."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bot.cli.printing.console import print_json, print_table, say, warn
from bot.skips.model import Skip
from bot.skips.select import ChosenSkips, from_here
from bot.sourcecode.text import diff_files, patch_files, write_files
from bot.support.formatting import printable
from bot.support.strict_json import plain


def listing_document(choice: ChosenSkips, skips: Sequence[Skip]) -> dict[str, Any]:
    root, listing = choice.tree.root, choice.listing
    return {
        "skips": [document_of(root, skip) for skip in skips if skip.editable],
        "by_hand": [document_of(root, skip) for skip in skips if not skip.editable],
        "unread": [replace(one, file=from_here(root, one.file)) for one in listing.unread],
        "unmatched": [replace(one, file=from_here(root, one.file)) for one in listing.unmatched],
    }


def print_listing(choice: ChosenSkips, skips: Sequence[Skip], age: bool) -> None:
    root, listing = choice.tree.root, choice.listing
    if skips:
        columns = ["Place", "Platform", "Idiom", "Stance", *["Days"] * age, "Tests", "Reason"]
        print_table(columns, (_row(root, skip, age) for skip in skips))
    counts = ", ".join(f"{count:,} {stance}" for stance, count in Counter(skip.stance for skip in skips).most_common())
    say(f"Skips: {len(skips):,} ({counts})." if skips else "No skips.")
    for refusal in dict.fromkeys(f"{place_of(root, skip)}: {skip.refusal}" for skip in skips if skip.refusal):
        say(f"By hand only: {refusal}")
    for entry in listing.unmatched:
        say(f"Matches no test: {from_here(root, entry.file)}:{entry.line}: {entry.entry}")
    warn_unread(choice)


def place_of(root: Path, skip: Skip) -> str:
    return f"{from_here(root, skip.file)}:{skip.line}"


def document_of(root: Path, skip: Skip) -> dict[str, Any]:
    more = {"file": from_here(root, skip.file), "age_days": _days(skip), "worth_a_trial": skip.worth_a_trial}
    return dict(plain(skip)) | more


def deliver(root: Path, edits: Mapping[str, str], write: bool, document: dict[str, Any] | None) -> None:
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


def warn_unread(choice: ChosenSkips) -> None:
    for unread in choice.listing.unread:
        warn(f"Could not read {from_here(choice.tree.root, unread.file)}: {unread.reason}")


def _days(skip: Skip) -> int | None:
    return max((datetime.now(UTC) - skip.since).days, 0) if skip.since else None


def _row(root: Path, skip: Skip, age: bool) -> list[object]:
    tests = " and ".join([*skip.tests[:1], *([f"{len(skip.tests) - 1} more"] if skip.tests[1:] else [])])
    reason = skip.reason[:120] + (f" ({skip.issue})" if skip.issue and skip.issue not in skip.reason[:120] else "")
    days = [_days(skip) if skip.since else "?"] * age
    return [place_of(root, skip), skip.platform, skip.idiom, skip.stance, *days, tests or "(the whole file)", reason]
