"""Groups skips by their issue or reason, and puts first those that are most likely to go."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bot.skips.classify import says_nothing
from bot.skips.cleanup.commands import remove_command, trial_command
from bot.skips.cleanup.counts import HeldCount, count_of, joint_count
from bot.skips.cleanup.evidence import PastTrial
from bot.skips.cleanup.outlook import Outlook, Prospect, prospect_of
from bot.skips.model import Idiom, Skip, Stance
from bot.skips.stored import public_fields
from collectors.test_ids import holder_of

NO_REASON = "No reason given"

_OUTLOOK_RANKS = {outlook: rank for rank, outlook in enumerate(Outlook)}
_ISSUE_URL = re.compile(r"(?P<page>https?://[^?#]*?/(?:issues|pull)/(?P<number>\d+))\b.*")


@dataclass(frozen=True)
class PlannedSkip:
    skip: Skip
    trials: Sequence[PastTrial]  # the newest first
    prospect: Prospect
    count: HeldCount

    @property
    def subject(self) -> str:
        """What it is on: a test, a class, a helper or an entry."""
        tests = self.skip.tests
        if not tests:
            return "the whole file" if self.skip.idiom in (Idiom.MODULE, Idiom.PYTESTMARK) else self.skip.code
        return tests[0] if len(tests) == 1 else holder_of(tests[0])

    @property
    def trial_command(self) -> str | None:
        return trial_command(self.skip, self.prospect, self.trials)

    @property
    def remove_command(self) -> str | None:
        return remove_command(self.skip, self.prospect, self.trials)

    def document(self) -> dict[str, Any]:
        return {
            **public_fields(self.skip),
            **self.count.document(),
            "outlook": self.prospect.outlook,
            "why": self.prospect.why,
            "parts_that_can_go": list(self.prospect.parts),
            "trial_command": self.trial_command,
            "remove_command": self.remove_command,
            "trials": [trial.document() for trial in self.trials],
        }


@dataclass(frozen=True)
class SkipGroup:
    """The skips that link one issue, or that link none and give one reason."""

    issue: str | None
    members: list[PlannedSkip]  # in order

    @cached_property
    def reason(self) -> str:
        """The commonest of their reasons."""
        explanations = [member.skip.explanation for member in self.members]
        reasons = Counter(text for text in explanations if not says_nothing(text))
        return reasons.most_common(1)[0][0] if reasons else NO_REASON

    @cached_property
    def platforms(self) -> list[str]:
        return sorted({member.skip.platform for member in self.members})

    @cached_property
    def count(self) -> HeldCount:
        return _count_of_all(self.members)

    @cached_property
    def _likeliest(self) -> PlannedSkip:
        return min(self.members, key=_by_likelihood)

    @property
    def outlook(self) -> Outlook:
        return self._likeliest.prospect.outlook

    @cached_property
    def with_that_outlook(self) -> int:
        return sum(member.prospect.outlook is self.outlook for member in self.members)

    @property
    def why(self) -> str:
        return self._likeliest.prospect.why

    def document(self) -> dict[str, Any]:
        return {
            "reason": None if self.reason == NO_REASON else self.reason,
            "issue": self.issue,
            "platforms": self.platforms,
            "outlook": self.outlook,
            "why": self.why,
            "skip_count": len(self.members),
            **self.count.document(),
            "keys": [member.skip.key for member in self.members],
        }


@dataclass(frozen=True)
class CleanUp:
    skips: list[PlannedSkip]  # in order, whatever their groups
    groups: list[SkipGroup]  # in the order of their first skips

    @cached_property
    def count(self) -> HeldCount:
        return _count_of_all(self.skips)

    @cached_property
    def stances(self) -> Counter[Stance]:
        return Counter(planned.skip.stance for planned in self.skips)

    @cached_property
    def outlooks(self) -> Counter[Outlook]:
        """How many skips have each outlook, the best first."""
        outlooks = [planned.prospect.outlook for planned in self.skips]
        return Counter(sorted(outlooks, key=_OUTLOOK_RANKS.__getitem__))

    def documents(self) -> list[dict[str, Any]]:
        """Gives the JSON of each skip, in order. Its `group` is an index into the groups."""
        numbers = {member.skip.key: number for number, group in enumerate(self.groups) for member in group.members}
        return [planned.document() | {"group": numbers[planned.skip.key]} for planned in self.skips]

    def summary(self) -> dict[str, Any]:
        return {
            "skip_count": len(self.skips),
            "group_count": len(self.groups),
            **self.count.document(),
            "stances": dict(self.stances),
            "outlooks": dict(self.outlooks),
        }


def plan_clean_up(
    skips: Sequence[Skip], trials: Mapping[str, Sequence[PastTrial]], *, oldest_first: bool = False
) -> CleanUp:
    """`trials` are by each skip's key."""
    planned = []
    for skip in skips:
        own_trials = trials.get(skip.key, ())
        planned.append(PlannedSkip(skip, own_trials, prospect_of(skip, own_trials), count_of(skip, own_trials)))
    order = _by_age if oldest_first else _by_likelihood
    # Among equals, those come first that hold back the most tests.
    planned.sort(key=lambda member: (order(member), -member.count.number, member.skip.file, member.skip.own_line))

    issues = _one_spelling_of_each({skip.issue for skip in skips if skip.issue})
    members_by_subject = defaultdict(list)
    for member in planned:
        issue = issues.get(member.skip.issue or "")
        members_by_subject[issue, "" if issue else _subject_of(member.skip)].append(member)
    groups = [SkipGroup(issue, members) for (issue, _), members in members_by_subject.items()]
    groups.sort(key=lambda group: (order(group.members[0]), -group.count.number))
    return CleanUp(planned, groups)


def _by_likelihood(planned: PlannedSkip) -> tuple[float, ...]:
    """A defect can be fixed, a steady one takes the fewest runs to clear, and an old one has had the most time."""
    skip = planned.skip
    return _OUTLOOK_RANKS[planned.prospect.outlook], skip.stance is not Stance.DEFECT, skip.flaky, *_by_age(planned)


def _by_age(planned: PlannedSkip) -> tuple[float, ...]:
    since = planned.skip.since
    return (since.timestamp() if since else math.inf,)


def _count_of_all(members: Iterable[PlannedSkip]) -> HeldCount:
    return joint_count((member.skip, member.count) for member in members)


def _subject_of(skip: Skip) -> str:
    """Gives a reason without its case and spacing. Skips with none have only their platform in common."""
    if says_nothing(skip.explanation):
        return f"\0{skip.platform}"
    return " ".join(skip.explanation.casefold().split()).rstrip(".!:")


def _one_spelling_of_each(issues: set[str]) -> dict[str, str]:
    """A link to a comment stands for its issue, and `#12` for the link with that number if there is just one."""
    spellings = {issue: issue for issue in issues}
    pages_by_number = defaultdict(set)
    for issue in issues:
        if url := _ISSUE_URL.fullmatch(issue):
            spellings[issue] = url["page"]
            pages_by_number[f"#{url['number']}"].add(url["page"])
    for number, pages in pages_by_number.items():
        if number in issues and len(pages) == 1:
            spellings[number] = min(pages)
    return spellings
