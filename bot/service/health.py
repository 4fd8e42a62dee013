"""Whether the scheduled work has stalled."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from bot.settings.cron import Cron


class CollectionState(StrEnum):
    OK = "ok"
    STALLED = "stalled"
    OFF = "off"  # no sources, or no schedule


@dataclass(frozen=True, kw_only=True)
class Health:
    """What /healthz says of collection. The field names are its JSON keys."""

    collection: CollectionState
    last_success: datetime | None = None  # of a collection from all the sources
    due: datetime | None = None  # the first scheduled collection since then


def first_due(cron: Cron, last_success: datetime | None, started: datetime) -> datetime:
    """Gives the time from which a task's delay is counted. From its last success, a nightly one is late all day."""
    return cron.after(last_success) if last_success else started


def collection_health(
    cron: Cron | None, last_success: datetime | None, *, started: datetime, now: datetime, max_delay: timedelta
) -> Health:
    """Says whether collection has stalled. `started` is when the service did."""
    if cron is None:
        return Health(collection=CollectionState.OFF, last_success=last_success)
    due = first_due(cron, last_success, started)
    state = CollectionState.STALLED if now - due > max_delay else CollectionState.OK
    return Health(collection=state, last_success=last_success, due=due)
