"""What the `skips` commands print. Files are named from the current folder."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.cli.printing.console import print_json, say, table_lines, warn
from bot.skips.model import Skip, SkipListing
from bot.skips.select import ChosenSkips, from_here
from bot.skips.stored import public_fields
from bot.sourcecode.text import diff_files, patch_files, write_files
from bot.support.formatting import counted, cut_end, printable
from collectors.masking.records import masked_document
from collectors.masking.text import mask_name

if TYPE_CHECKING:  # they are slow to import, and each is for one command
    from bot.skips.cleanup.plan import CleanUp, PlannedSkip, SkipGroup
    from bot.skips.trial.record import SkipTrialResult

MAX_REASON_LENGTH = 120
MAX_UNCUT_SKIPS = 100  # of a longer listing, only the first few skips of the first groups are printed
MAX_GROUPS = 20
MAX_SKIPS_OF_A_GROUP = 3
MAX_UNMATCHED = 5


def listing_document(root: Path, listing: SkipListing, clean_up: "CleanUp") -> dict[str, Any]:
    documents = []
    for planned, document in zip(clean_up.skips, clean_up.documents(), strict=True):
        documents.append(document | _as_seen_from_here(root, planned.skip))
    return {
        "skips": [document for document in documents if document["refusal"] is None],
        "by_hand": [document for document in documents if document["refusal"] is not None],
        "groups": [group.document() for group in clean_up.groups],
        "summary": clean_up.summary(),
        "unread": [replace(unread, file=from_here(root, unread.file)) for unread in listing.unread],
        "unmatched": [replace(entry, file=from_here(root, entry.file)) for entry in listing.unmatched],
    }


def print_listing(root: Path, listing: SkipListing, clean_up: "CleanUp", *, with_age: bool, show_all: bool) -> None:
    if not clean_up.skips:
        say("No skips.")
        return
    is_cut = not show_all and len(clean_up.skips) > MAX_UNCUT_SKIPS
    groups = clean_up.groups[:MAX_GROUPS] if is_cut else clean_up.groups
    shown = 0
    for group in groups:
        members = group.members[:MAX_SKIPS_OF_A_GROUP] if is_cut else group.members
        _print_group(root, group, members, with_age)
        shown += len(members)

    unmatched = listing.unmatched[:MAX_UNMATCHED] if is_cut else listing.unmatched
    for entry in unmatched:
        say(f"Matches no test: {from_here(root, entry.file)}:{entry.line}: {entry.entry}")
    if len(unmatched) < len(listing.unmatched):
        say(f"Matches no test: {len(listing.unmatched) - len(unmatched):,} more.")

    stances = ", ".join(f"{count:,} {stance}" for stance, count in clean_up.stances.most_common())
    in_groups = counted(len(clean_up.groups), "group")
    say(f"Skips: {len(clean_up.skips):,} ({stances}), in {in_groups}, holding back {clean_up.count.in_words}.")
    say("Outlook: " + ", ".join(f"{count:,} {outlook.words}" for outlook, count in clean_up.outlooks.items()) + ".")
    if shown < len(clean_up.skips):
        say(f"{shown:,} of them are shown. Add --all for the rest, or choose with --stance, --platform or a path.")


def _print_group(root: Path, group: "SkipGroup", members: Sequence["PlannedSkip"], with_age: bool) -> None:
    # A secret is masked before its text is cut, as half of one may not be recognised.
    title = cut_end(" ".join(mask_name(group.reason).split()), MAX_REASON_LENGTH)
    if group.issue and group.issue not in title:
        title += f" ({group.issue})"
    say(title)
    outlook = group.outlook.words
    if group.with_that_outlook < len(group.members):
        outlook = f"{group.with_that_outlook:,} {outlook}"
    say(f"  {counted(len(group.members), 'skip')}, {group.count.in_words}; {outlook}: {group.why}")
    rows = masked_document([_row(root, member, with_age) for member in members])
    _, *lines = table_lines([""] * len(rows[0]), rows)
    for member, line in zip(members, lines, strict=True):
        say(f"  {line}")
        prospect = member.prospect
        if prospect.why not in (group.why, member.skip.refusal):
            say(f"    {prospect.outlook.words}: {prospect.why}")
        if prospect.outlook.is_ready:
            say(f"    {member.remove_command}")
        if member.skip.refusal:
            say(f"    By hand only: {place_of(root, member.skip)}: {member.skip.refusal}")
    if len(members) < len(group.members):
        say(f"  and {len(group.members) - len(members):,} more")
    say()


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
    return public_fields(skip) | _as_seen_from_here(root, skip)


def _as_seen_from_here(root: Path, skip: Skip) -> dict[str, Any]:
    return {"file": from_here(root, skip.file), "age_days": _days(skip)}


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


def _row(root: Path, planned: "PlannedSkip", with_age: bool) -> list[str]:
    skip = planned.skip
    cells = [place_of(root, skip), skip.platform, skip.idiom, skip.stance]
    if with_age:
        days = _days(skip)
        cells.append("age unknown" if days is None else counted(days, "day"))
    return [*cells, f"{planned.subject} ({planned.count.in_words})"]
