"""The keys under which the ledger tracks a test, or a person's skip, on one platform.

They are stored, in the ledger and in markers, so the way that they are made must never change.
"""

from typing import NamedTuple

from bot.policy.markers import short_hash
from bot.verdicts.model import Verdict
from collectors.masking.text import mask_name
from collectors.test_ids import parts

_SKIP_PREFIX = "skip-"


def tracking_key(name: str, platform: str) -> str:
    """Gives a test's key, which is the same for an id as a runner prints it and as the history masks it."""
    return short_hash(parts(mask_name(name)), mask_name(platform).casefold())


def key_of(verdict: Verdict) -> str:
    return tracking_key(verdict.test, verdict.platform)


def as_skip_key(key: str) -> str:
    """Tags a key as that of a person's skip. A skip that the bot added is tracked under its test's own key."""
    return _SKIP_PREFIX + key


def is_skip_key(key: str) -> bool:
    return key.startswith(_SKIP_PREFIX)


class Target(NamedTuple):
    """What a comment command is about: a test, or a person's skip, on one platform."""

    name: str  # a test's id, or a `Skip.key`
    platform: str

    @property
    def key(self) -> str:
        return tracking_key(self.name, self.platform)

    @property
    def possible_keys(self) -> tuple[str, str]:
        """Its key as a test, and as a skip. A stored target does not say which of the two it is."""
        return self.key, as_skip_key(self.key)
