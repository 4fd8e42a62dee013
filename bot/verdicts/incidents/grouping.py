"""Which failing tests belong together. Each test gets some ties, and tests that share a tie are one incident.

A library's assertion helper, or the text of a tolerance, is no tie: half of a numerical suite fails through those.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import combinations
from typing import NamedTuple

from bot.verdicts.identity.functions import function_of
from bot.verdicts.model import Occurrence, Onset, State, Verdict, blames_the_machine
from collectors.records import Job, Kind
from collectors.signatures import is_unexpected_pass, telling_words
from collectors.test_ids import file_parts, holder_parts, one_ends_the_other

RECENT = 5  # failures, whose usual way is taken as the test's
TOGETHER = 3  # jobs in which two flaky functions must both have failed
MAX_COMPARED = 50  # flaky functions of one file
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class FailingTest(NamedTuple):
    verdict: Verdict
    function: str
    failures: list[Occurrence]  # see `Verdict.telling_failures`
    usual: Occurrence  # the newest that fails in its usual way


def group(verdicts: Iterable[Verdict]) -> list[list[FailingTest]]:
    """Give verdicts of one state. The groups, and the members of each, keep their order."""
    members = [member_of(verdict, verdict.telling_failures()) for verdict in verdicts]
    groups = _Groups(len(members))
    first_with: dict[Hashable, int] = {}
    followers: set[int] = set()
    for numbers in _broken_at_one_time(members, lambda member: next(_like_ways(member))):
        # A platform that runs seldom sees two breakages at once, so the one that knows the start best speaks for all.
        best = members[min(numbers, key=lambda number: _uncertainty(members[number]))].verdict.platform
        followers.update(number for number in numbers if members[number].verdict.platform != best)
        groups.join_all(numbers)
    for numbers in _broken_at_one_time(members, lambda member: member.verdict.platform):
        groups.join_all(numbers)
    for number, member in enumerate(members):
        for tie in () if number in followers else _ties(member):
            groups.join(number, first_with.setdefault(tie, number))
    for one, other in _flaking_together(members):
        groups.join(one, other)
    found = defaultdict(list)
    for number, member in enumerate(members):
        found[groups.leader(number)].append(member)
    return list(found.values())


class _Groups:
    """Disjoint sets of numbers."""

    def __init__(self, size: int) -> None:
        self._towards_leader = list(range(size))

    def leader(self, number: int) -> int:
        towards = self._towards_leader
        while towards[number] != number:
            towards[number] = towards[towards[number]]
            number = towards[number]
        return number

    def join(self, one: int, other: int) -> None:
        if one != other:
            self._towards_leader[self.leader(one)] = self.leader(other)

    def join_all(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.join(number, numbers[0])


def member_of(verdict: Verdict, failures: list[Occurrence]) -> FailingTest:
    newest_first = failures[: -RECENT - 1 : -1]
    causes = [one.fingerprint for one in newest_first]
    usual = newest_first[causes.index(max(causes, key=causes.count))]
    return FailingTest(verdict, function_of(verdict.test), failures, usual)


def _ties(member: FailingTest) -> Iterator[Hashable]:
    onset = member.verdict.onset
    if onset and onset.is_first_run:
        yield from (("from the start", way) for way in _particular_ways(member))
    elif onset:
        yield from ((start, way) for start in _starts(onset) for way in _like_ways(member))
        if onset.is_mass_failure:
            yield from _starts(onset)
    elif member.verdict.was is State.FLAKY:
        yield "function", member.function
        yield from _ways_of_a_flake(member)
    else:
        yield "function", member.function
        yield from ((_run_of(member.usual.job), way) for way in _like_ways(member))


def _starts(onset: Onset) -> Iterator[Hashable]:
    bad, good = onset.first_bad, onset.last_good
    came_with_the_commit = bad.commit and not (good and good.commit == bad.commit)
    yield ("commit", bad.commit) if came_with_the_commit else ("run", bad.run)
    if good:  # one of two tests may not have been reached in the first bad run
        yield "after", _run_of(good)


def _run_of(job: Job) -> Hashable:
    return job.platform, job.run


def _like_ways(member: FailingTest) -> Iterator[Hashable]:
    """For tests that are known to have begun to fail together, which is half of the proof."""
    signature = member.usual.signature
    words = telling_words(signature)
    if is_unexpected_pass(signature):
        yield "passes"
    elif words:
        yield "words", words
    else:
        yield "kind", signature.kind
    if words and signature.file:
        yield "raised in", signature.exception, _file_name(signature.file)


def _particular_ways(member: FailingTest) -> Iterator[Hashable]:
    """For tests that may have failed for years before the history begins."""
    if words := telling_words(member.usual.signature):
        yield "words", words
    yield from _own_assertion(member)


def _ways_of_a_flake(member: FailingTest) -> Iterator[Hashable]:
    signature = member.usual.signature
    was_raised = signature.exception not in (None, "AssertionError") or blames_the_machine(signature)
    if was_raised and member.usual.fingerprint and (words := telling_words(signature)):
        yield "words", words, _file_name(signature.file or "")
    yield from _own_assertion(member)


def _own_assertion(member: FailingTest) -> Iterator[Hashable]:
    """One statement in the tests' own file, as in a helper that several of them call."""
    file, own = member.usual.signature.file, file_parts(member.verdict.test)
    if file and member.usual.fingerprint and one_ends_the_other(holder_parts(file), own):
        yield "statement", own, member.usual.fingerprint


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]  # the folder is often a temporary one


def _broken_at_one_time(
    members: Sequence[FailingTest], trait: Callable[[FailingTest], Hashable]
) -> Iterator[list[int]]:
    """The members of one function, and with one trait, whose onsets overlap."""
    spans = defaultdict(list)
    for number, member in enumerate(members):
        if member.verdict.onset:
            spans[member.function, trait(member)].append((*_span(member), number))
    for alike in spans.values():
        together: list[int] = []
        first_end = _LONG_AGO
        for start, end, number in sorted(alike, key=lambda span: span[1]):
            if start >= first_end and end != first_end:
                if together:
                    yield together
                together, first_end = [], end
            together.append(number)
        yield together


def _span(member: FailingTest) -> tuple[datetime, datetime]:
    """The times between which it broke."""
    onset = member.verdict.onset
    assert onset
    return onset.last_good.time if onset.last_good else _LONG_AGO, onset.first_bad.time


def _uncertainty(member: FailingTest) -> tuple[timedelta, str]:
    start, end = _span(member)
    return end - start, member.verdict.platform


def _flaking_together(members: Sequence[FailingTest]) -> Iterator[tuple[int, int]]:
    """Functions that fail in the very same jobs, and those of one file that mostly do."""
    jobs: dict[tuple[str, str, Kind], set[Hashable]] = defaultdict(set)
    numbers = {}
    for number, member in enumerate(members):
        if member.verdict.was is State.FLAKY:
            key = member.function, member.verdict.platform, member.usual.signature.kind
            jobs[key].update([(one.job.run, one.job.attempt, one.job.name) for one in member.verdict.sightings])
            numbers[key] = number
    first_with: dict[Hashable, int] = {}
    by_file = defaultdict(list)
    for key, own in jobs.items():
        function, platform, kind = key
        if len(own) >= TOGETHER:
            yield numbers[key], first_with.setdefault((platform, kind, frozenset(own)), numbers[key])
            by_file[function.partition("::")[0], platform, kind].append(key)
    for neighbours in by_file.values():
        for one, other in combinations(neighbours[:MAX_COMPARED], 2):
            shared = len(jobs[one] & jobs[other])
            if shared >= TOGETHER and 2 * shared >= len(jobs[one] | jobs[other]):
                yield numbers[one], numbers[other]


def usual_failure(members: Sequence[FailingTest]) -> FailingTest:
    """The first member that fails as most do."""
    ways = [member.usual.fingerprint for member in members]
    return members[ways.index(Counter(ways).most_common(1)[0][0])]
