"""Pure statistics: a snapshot of the history in, verdicts out."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.settings import Settings
    from bot.verdicts.assessment import Assessment
    from bot.verdicts.snapshot import Snapshot


def assess(snapshot: "Snapshot", settings: "Settings") -> "Assessment":
    from bot.verdicts.assessment import Assessment  # late: `gate` needs only `identity`, and must start quickly

    return Assessment(snapshot, settings)
