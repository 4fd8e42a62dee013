"""What `skips list` takes from the project's history, if there is one, and what it leaves there."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from bot.history.location import has_history
from bot.history.notes import SKIP_LISTING, SKIP_TRIALS, SkipListingNote, skip_trial_key
from bot.skips.cleanup.evidence import PastTrial, trials_by_skip
from bot.skips.model import SkipListing
from bot.support.strict_json import plain
from collectors.errors import UserError


def trials_in_history(
    root: Path, listing: SkipListing, *, store_listing: bool, warn: Callable[[str], None]
) -> dict[str, list[PastTrial]]:
    """Gives the trials by each skip's key. `store_listing` keeps the skips there, for a report with no checkout."""
    if not has_history():
        return {}
    from bot.history.store import open_history  # late: it is slow to import

    try:
        with open_history() as history:
            trials = trials_by_skip(listing.skips, SKIP_TRIALS.read_all(history).values(), root, known_void={})
            if store_listing:
                SKIP_LISTING.write(history, _note_of(listing, [trial for own in trials.values() for trial in own]))
    except UserError as error:
        if store_listing:
            raise
        warn(f"The skips' trials are left out: {error}")
        return {}
    return trials


def _note_of(listing: SkipListing, trials: Sequence[PastTrial]) -> SkipListingNote:
    void_notes = [trial.note for trial in trials if trial.is_void]
    return SkipListingNote(
        time=datetime.now(UTC).isoformat(),
        skips=plain(listing.skips),
        unread=plain(listing.unread),
        void_trials={skip_trial_key(note["platform"], note["key"]): note["time"] for note in void_notes},
    )
