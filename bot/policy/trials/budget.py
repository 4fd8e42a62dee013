"""The day's CI minutes, for trials and reruns. Days are in UTC.

A trial reserves its full length when it starts, and gets back what it did not use when it ends.
"""

from dataclasses import replace
from datetime import UTC, datetime

from bot.policy.ledger import Ledger
from bot.settings.policy import PolicySettings


def minutes_left(ledger: Ledger, policy: PolicySettings, now: datetime) -> float:
    return policy.daily_minutes - ledger.spent.get(now.astimezone(UTC).date(), 0)


def has_room_to_spare(ledger: Ledger, policy: PolicySettings, now: datetime) -> bool:
    """Whether a trial that can wait may start. Half of the day's minutes, and the last place, are kept for others."""
    has_a_spare_place = len(ledger.trials) < max(policy.trials_at_once - 1, 1)
    return has_a_spare_place and minutes_left(ledger, policy, now) > policy.daily_minutes / 2


def spend(ledger: Ledger, when: datetime, minutes: float) -> Ledger:
    """Charges minutes to that day. A negative number gives some back."""
    day = when.astimezone(UTC).date()
    total = max(0, ledger.spent.get(day, 0) + minutes)
    return replace(ledger, spent={**ledger.spent, day: round(total, 2)})
