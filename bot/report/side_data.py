"""What the report shows beside the verdicts: skips, the quarantine list, headroom, and the bot's record."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from bot.audit.ranking import ranked_headroom
from bot.history import notes
from bot.history.store import History
from bot.quarantine.entries import QuarantineEntry, list_path, load_list, parse_list
from bot.report.times import moment
from bot.settings.load import Settings
from bot.skips.cleanup.evidence import trials_by_skip
from bot.skips.cleanup.plan import CleanUp, plan_clean_up
from bot.skips.model import ELSEWHERE, SkipListing, Stance
from bot.skips.refresh import refreshed
from bot.skips.stored import load_skip
from bot.sourcecode.errors import Unread
from bot.support.strict_json import plain
from collectors.errors import UserError
from collectors.masking.records import masked_document
from collectors.masking.text import mask_name
from collectors.test_ids import own_name, same_test

_UNKNOWN_AGE = datetime.max.replace(tzinfo=UTC)


def scan_skips(root: Path, settings: Settings) -> notes.SkipListingNote | None:
    """List the checkout's skips as `skips list --age` stores them."""
    if not (root / ".git").exists():
        return None  # outside a repository, `root` could be any folder
    from bot.skips.ages import with_ages  # late: they load the parsers of Python and C++
    from bot.skips.listing import find_skips

    started = datetime.now(UTC)
    try:
        listing = find_skips(root, settings)
        # Most skips only ask for a library or a device. To blame those too would take several times as long.
        skips = [skip for skip in listing.skips if skip.platform == ELSEWHERE and skip.stance is not Stance.DEFECT]
        undated = set(skips)
        skips += with_ages(root, [skip for skip in listing.skips if skip not in undated])
    except UserError as error:  # such as git refusing another user's checkout
        listing = SkipListing(unread=(Unread(".", str(error)),))
        skips = []
    found = masked_document(plain({"skips": skips, "unread": listing.unread}))
    return {"time": started.isoformat(), "skips": found["skips"], "unread": found["unread"]}


@dataclass(frozen=True)
class SideData:
    """The history's notes and the checkout's files. Each part is read when a page first asks for it."""

    history: History
    settings: Settings
    root: Path
    scanned_skips: notes.SkipListingNote | None = None

    @cached_property
    def _quarantine(self) -> tuple[list[QuarantineEntry], str | None]:
        """The entries, and why the list cannot be read if it cannot."""
        try:
            entries = self._newest_quarantine_list()
        except (UserError, OSError) as error:  # shown on the pages: a slip in one file must not take the report down
            return [], mask_name(str(error)).replace(f"{self.root}/", "")
        return sorted(entries, key=lambda entry: moment(entry.date or _UNKNOWN_AGE)), None

    def _newest_quarantine_list(self) -> list[QuarantineEntry]:
        """Read the checkout's list, or the bot's copy of the default branch's: a server's checkout may be old."""
        path = list_path(self.settings, self.root)
        copy = notes.QUARANTINE_LIST.read(self.history)
        if copy and (not path.exists() or moment(copy["time"]).timestamp() > path.stat().st_mtime):
            return parse_list(copy["text"], self.settings.quarantine_file)
        return load_list(self.settings, self.root)

    @property
    def quarantine(self) -> list[QuarantineEntry]:
        """The quarantine entries, oldest first."""
        return self._quarantine[0]

    @property
    def quarantine_error(self) -> str | None:
        return self._quarantine[1]

    @cached_property
    def _quarantine_by_name(self) -> dict[str, list[QuarantineEntry]]:
        by_name = defaultdict(list)
        for entry in self.quarantine:
            by_name[own_name(entry.test)].append(entry)
        return dict(by_name)

    def quarantine_of(self, test: str) -> list[QuarantineEntry]:
        namesakes = self._quarantine_by_name.get(own_name(test), ())
        return [entry for entry in namesakes if same_test(entry.test, test)]

    @cached_property
    def skip_listing(self) -> notes.SkipListingNote | None:
        return self.scanned_skips or notes.SKIP_LISTING.read(self.history)

    @cached_property
    def clean_up(self) -> CleanUp:
        """The skips in their groups, the likeliest to go first, with their trials checked against the checkout."""
        if self.skip_listing is None:
            return plan_clean_up([], {})
        skips = [load_skip(stored) for stored in self.skip_listing["skips"]]
        trial_notes = notes.SKIP_TRIALS.read_all(self.history).values()
        # A listing may be hours old, and a trial must be checked against its skip as that is now.
        tried = {note["key"] for note in trial_notes}
        listed = moment(self.skip_listing["time"])
        skips = refreshed(skips, tried, listed=listed, root=self.root, settings=self.settings)
        known_void = self.skip_listing.get("void_trials", {})
        return plan_clean_up(skips, trials_by_skip(skips, trial_notes, self.root, known_void))

    @cached_property
    def skips(self) -> list[dict[str, Any]]:
        """The same skips in the same order, as the API gives them."""
        return self.clean_up.documents()

    @cached_property
    def headroom(self) -> list[notes.HeadroomNote]:
        """The measured assertions, the least headroom first."""
        return ranked_headroom(self.history)

    @cached_property
    def actions(self) -> list[notes.ActionNote]:
        """What the bot did, newest first."""
        return list(reversed(notes.BOT_ACTIONS.read(self.history) or []))

    @cached_property
    def actions_by_test(self) -> dict[str, list[notes.ActionNote]]:
        by_test = defaultdict(list)
        for action in self.actions:
            for test in action["tests"]:
                by_test[test].append(action)
        return dict(by_test)

    @cached_property
    def issues(self) -> dict[str, notes.IssueNote]:
        """The issue that tracks each test."""
        return notes.ISSUES_BY_TEST.read(self.history) or {}

    @cached_property
    def collection(self) -> notes.CollectionNote | None:
        """How the last `collect` went."""
        return notes.LAST_COLLECTION.read(self.history)
