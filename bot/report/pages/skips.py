"""The held tests: quarantine entries, and the skips as a clean-up job."""

from dataclasses import dataclass

from bot.report.overview import Overview
from bot.report.page import Page, Values
from bot.report.side_data import SideData
from bot.skips.cleanup.outlook import Outlook
from bot.skips.cleanup.plan import CleanUp, PlannedSkip, SkipGroup
from collectors.test_ids import is_test_file

MAX_ENTRIES = 500
MAX_SKIPS = 5000
MAX_UNFOLDED_SKIPS = 20
MAX_UNREAD = 20

# The CSS class that colours an outlook. The others are grey.
_TONES = {
    Outlook.CAN_GO: "fixed",
    Outlook.CAN_NARROW: "fixed",
    Outlook.PASSING: "suspect",
    Outlook.VOID: "flaky",
    Outlook.WORTH_A_TRIAL: "new",
    Outlook.STILL_FAILS: "broken",
}


@dataclass(frozen=True)
class _ShownGroup:
    group: SkipGroup
    members: list[PlannedSkip]
    is_open: bool


def _shown_groups(clean_up: CleanUp) -> list[_ShownGroup]:
    """Of too many skips, those are left out that are least likely to go."""
    kept = {planned.skip.key for planned in clean_up.skips[:MAX_SKIPS]}
    are_few = len(clean_up.skips) <= MAX_UNFOLDED_SKIPS
    shown = []
    for group in clean_up.groups:
        members = [member for member in group.members if member.skip.key in kept]
        is_small_and_ready = group.outlook.is_ready and len(members) <= MAX_UNFOLDED_SKIPS
        if members:
            shown.append(_ShownGroup(group, members, is_open=are_few or is_small_and_ready))
    return shown


def _values(overview: Overview, notes: SideData) -> Values:
    clean_up = notes.clean_up
    unread = notes.skip_listing.get("unread", []) if notes.skip_listing else []
    # Test files come first, as they are where skips are.
    unread = sorted(unread, key=lambda path: not is_test_file(path["file"]))
    return {
        "quarantined": [(entry, overview.verdict_for(entry)) for entry in notes.quarantine[:MAX_ENTRIES]],
        "clean_up": clean_up,
        "groups": _shown_groups(clean_up),
        "max_skips": MAX_SKIPS,
        "can_go": clean_up.outlooks[Outlook.CAN_GO],
        "unread": unread[:MAX_UNREAD],
        "unread_count": len(unread),
        "skip_platforms": sorted({planned.skip.platform for planned in clean_up.skips}),
        "tones": _TONES,
    }


PAGE = Page(file="skips.html", title="Skips", position=60, values=_values)
