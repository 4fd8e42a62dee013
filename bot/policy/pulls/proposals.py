"""A pull request that the evidence calls for, whether or not it is open yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date

from bot.policy.ledger import Remedy, TrackedTest
from bot.policy.situation import Files


@dataclass(frozen=True, slots=True)
class PullDraft:
    title: str
    text: str
    files: Files
    watches: Mapping[str, TrackedTest]  # of what it really covers
    tests: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PullProposal:
    remedy: Remedy
    key: str
    name: str  # for its branch
    about: tuple[str, ...]
    platform: str | None
    reason: str
    # Takes the day on which it was first proposed. Only called if need be, since it reads and edits files.
    draft: Callable[[date], PullDraft]
    asked: bool = False  # by a person, so no daily cap holds it back


@dataclass(frozen=True, slots=True)
class PullProposals:
    wanted: list[PullProposal] = field(default_factory=list)
    # Why a remedy no longer suits a watch. Having no evidence is no such reason: the history may have been lost.
    obsolete: dict[tuple[Remedy, str], str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
