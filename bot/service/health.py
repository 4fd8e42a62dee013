"""Whether collection has stalled."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from bot.settings.cron import Cron


class CollectionState(StrEnum):
    OK = "ok"
    STALLED = "stalled"
    OFF = "off"  # no sources, or no schedule


@dataclass(frozen=True)
class Health:
    collection: CollectionState
    last_success: datetime | None = None
    due: datetime | None = None  # the first scheduled collection since then


def health(
    cron: Cron | None, last_success: datetime | None, *, started: datetime, now: datetime, allowance: timedelta
) -> Health:
    """Lateness is counted from when a collection was due, so a nightly schedule is not red all day."""
    if cron is None:
        return Health(CollectionState.OFF, last_success)
    due = cron.after(last_success) if last_success else started
    return Health(CollectionState.STALLED if now - due > allowance else CollectionState.OK, last_success, due)
