"""A proposal is a pull request that the evidence calls for, whether or not it is open yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date

from bot.policy.ledger import Remedy, TrackedTest
from bot.policy.situation import Files

MAX_LOGS = 3  # recent failures that a description links to
NO_LONGER_HELD = "What it takes out is no longer there."


@dataclass(frozen=True, slots=True, kw_only=True)
class PullDraft:
    """A proposal, written out."""

    title: str
    text: str
    files: Files
    tracked: Mapping[str, TrackedTest]  # by key: what it really covers, as the ledger is to have it
    tests: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class PullProposal:
    remedy: Remedy
    key: str
    name: str  # for its branch
    kind: str = ""  # for its branch too, where the remedy is of several kinds
    about: tuple[str, ...]  # the keys of tracked tests
    platform: str | None
    reason: str
    # Takes the day on which it was first proposed. Only called if need be, since it reads and edits files.
    draft: Callable[[date], PullDraft]
    asked: bool = False  # by a person, so no daily cap holds it back


@dataclass(frozen=True, slots=True)
class PullProposals:
    """All that one remedy has to say."""

    wanted: list[PullProposal] = field(default_factory=list)
    # Why a remedy no longer suits the test of a key. Having no evidence is no such reason: the history may be lost.
    obsolete: dict[tuple[Remedy, str], str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
