"""Where an incident began, among the starts of all its tests."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from bot.verdicts.incidents.model import NewWay
from bot.verdicts.incidents.ties import FailingTest, main_way
from bot.verdicts.model import Occurrence


def earliest_member(members: Sequence[FailingTest]) -> FailingTest:
    """Return the member that failed first, or one that broke at the same commit and knows its last good run better."""
    earliest = min(members, key=_beginning)
    commit = _first_bad_commit(earliest)
    if commit is None:
        return earliest
    # A platform that runs seldom may be the first to finish that commit.
    at_that_commit = [member for member in members if _first_bad_commit(member) == commit]
    return min([earliest, *at_that_commit], key=_time_since_last_good)


def earlier_failures(member: FailingTest) -> list[Occurrence]:
    """Return the test's like failures before the incident's start. One lucky pass can cut a long breakage in two."""
    first = member.failures[0]
    return [
        failure
        for failure in member.verdict.sightings
        if failure.job.time < first.job.time and _is_alike(failure, first)
    ]


def new_way_of(member: FailingTest) -> NewWay | None:
    """Find where a broken test began to fail as it does now, if it had only failed otherwise until then."""
    way = main_way(member.usual.signature)
    otherwise = list(takewhile(lambda failure: main_way(failure.signature) != way, member.failures))
    if not otherwise:
        return None
    first = member.failures[len(otherwise)]
    if first.job == otherwise[0].job:
        return None  # it failed in both ways from the start
    return NewWay(last_before=otherwise[-1].job, first=first.job)


def _is_alike(failure: Occurrence, other: Occurrence) -> bool:
    return main_way(failure.signature) == main_way(other.signature)


def _first_bad_commit(member: FailingTest) -> str | None:
    onset = member.verdict.onset
    return onset.first_bad.commit if onset else None


def _beginning(member: FailingTest) -> tuple[datetime, bool]:
    """Sort by the first failure. Among equals, a member with a last good job comes first."""
    onset = member.verdict.onset
    has_last_good = onset is not None and onset.last_good is not None
    return member.failures[0].job.time, not has_last_good


def _time_since_last_good(member: FailingTest) -> timedelta:
    onset = member.verdict.onset
    if onset is None or onset.last_good is None:
        return timedelta.max
    return onset.first_bad.time - onset.last_good.time
