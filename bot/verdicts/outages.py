"""The second stage of judging: jobs that fail far more than their platform usually does, and what became of that."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.verdicts.functions import function_of
from bot.verdicts.merging import MergedJob, code_of
from bot.verdicts.model import MassFailure
from bot.verdicts.snapshot import StoredResult
from collectors.records import Kind, Origin

TIMES_THE_USUAL = 5  # number of functions that fail for the first time in a job
AT_ONE_TIME = timedelta(hours=6)


@dataclass(frozen=True, slots=True)
class _Surge:
    """A job that fails far more than usual."""

    place: int
    usual_share: float
    tests: BitMap  # those that were not failing just before


def find_mass_failures(
    jobs: Sequence[MergedJob], names: Mapping[int, str], settings: VerdictSettings
) -> dict[int, MassFailure]:
    """Of one platform's jobs, by their places in the order of their code."""
    if all(each.summary.failed < settings.outage_failures for each in jobs):
        return {}
    return _MassFailures(jobs, names, settings).find()


class _MassFailures:
    def __init__(self, jobs: Sequence[MergedJob], names: Mapping[int, str], settings: VerdictSettings) -> None:
        self._jobs, self._names, self._settings = jobs, names, settings
        self._tested = [
            place
            for place, each in enumerate(jobs)
            if each.job.origin is Origin.CI and each.summary.passed + each.summary.failed
        ]
        self._failed = {place: jobs[place].failed for place in self._tested}
        self._attempts: dict[Hashable, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._last_of_name: dict[tuple[Hashable, str], int] = {}
        for place in self._tested:
            self._attempts[_branch_of(jobs[place])][jobs[place].attempt].append(place)
            self._last_of_name[_branch_of(jobs[place]), jobs[place].job.name] = place
        self._found: dict[int, MassFailure] = {}

    def find(self) -> dict[int, MassFailure]:
        surges = []
        for surge in self._surges():
            surges.append(surge)
            if surge.place not in self._found:
                self._follow(surge)
        for surge in surges:
            is_undecided = surge.place not in self._found
            if is_undecided and any(self._bears_out(other, surge) for other in surges):
                self._found[surge.place] = MassFailure.OUTAGE
        return self._found

    def _surges(self) -> Iterator[_Surge]:
        """One at a time, since each is measured against the jobs before it that were no outage."""
        from bot.verdicts.baselines import usual_levels  # pandas is slow to import, and most histories never get here

        jobs, least = [self._jobs[place] for place in self._tested], self._settings.outage_failures
        has_default = any(each.summary.on_default_branch and each.is_whole for each in jobs)
        counts = [
            each.is_whole and not each.job.fork and each.summary.on_default_branch == has_default for each in jobs
        ]
        job_names, lasting = [each.job.name for each in jobs], self._settings.broken_after - 1
        newly_failing = self._newly_failing_functions(counts)
        usual_shares = usual_levels(job_names, [_share(each) for each in jobs], counts, lasting)
        usually_new = usual_levels(job_names, newly_failing, counts, lasting)
        last_runs: dict[str, list[int]] = {}  # by a job's name, the last attempt that had it
        for at, (place, each) in enumerate(zip(self._tested, jobs, strict=True)):
            is_wide = newly_failing[at] >= max(least, TIMES_THE_USUAL * usually_new[at])
            if is_wide or self._is_far_above(each, usual_shares[at]):
                before = (self._failed[other] for other in last_runs.get(each.job.name, ()) if self._is_sound(other))
                yield _Surge(place, usual_shares[at], self._failed[place] - BitMap().union(BitMap(), *before))
            if counts[at] and self._is_sound(place):
                last_runs[each.job.name] = self._attempts[_branch_of(each)][each.attempt]

    def _is_sound(self, place: int) -> bool:
        return self._found.get(place) in (None, MassFailure.LASTING)

    def _newly_failing_functions(self, counts: Sequence[bool]) -> list[int]:
        """A sick machine can fail a hundred tests of a hundred thousand, which no share would notice.

        Tests that do so again are flaky, though, unless they say themselves that the machine is at fault.
        """
        numbers, failed_before, first_attempt = [], BitMap(), None
        for place, does_count in zip(self._tested, counts, strict=True):
            each, new = self._jobs[place], self._failed[place] - failed_before
            of_the_machine = [test for test in self._failed[place] if _blames_the_machine(each.results[test])]
            functions = {function_of(self._names[test]) for test in (*new, *of_the_machine)}
            has_a_past = first_attempt not in (None, each.attempt)
            numbers.append(len(functions) if has_a_past else 0)
            if does_count:
                failed_before |= new
                first_attempt = first_attempt or each.attempt
        return numbers

    def _is_far_above(self, each: MergedJob, usual_share: float) -> bool:
        ran = each.summary.passed + each.summary.failed
        beyond_usual = each.summary.failed - usual_share * ran
        usually_pass = ran - usual_share * ran
        return beyond_usual >= max(self._settings.outage_failures, self._settings.outage_share * usually_pass)

    def _follow(self, surge: _Surge) -> None:
        """Looks at the later attempts of its branch, until one recovers or the failure has lasted."""
        first = self._jobs[surge.place]
        struck, runs = [surge.place], {first.job.run}
        outcome = MassFailure.PENDING if first.summary.on_default_branch else None
        for attempt in self._later_attempts(first):
            if still_struck := self._still_struck(surge, attempt):
                struck += still_struck
                runs.add(self._jobs[attempt[0]].job.run)
                if len(runs) >= self._settings.broken_after:
                    outcome = MassFailure.LASTING if first.job.pr is None and not first.job.fork else None
                    break
            elif self._shows_recovery(surge, attempt):
                # A pull request that its author mends was at fault itself.
                was_mended = first.job.pr is not None and code_of(self._jobs[attempt[0]].job) != code_of(first.job)
                outcome = None if was_mended else MassFailure.OUTAGE
                break
        if outcome:
            self._found.update(dict.fromkeys(struck, outcome))

    def _later_attempts(self, first: MergedJob) -> list[list[int]]:
        attempts = self._attempts[_branch_of(first)]
        return list(attempts.values())[list(attempts).index(first.attempt) + 1 :]

    def _still_struck(self, surge: _Surge, attempt: list[int]) -> list[int]:
        """Shards are often dealt anew, so the same tests may now fail in other jobs."""
        again = {place: self._failed[place].intersection_cardinality(surge.tests) for place in attempt}
        if surge.tests and 2 * sum(again.values()) >= len(surge.tests):
            return [place for place in attempt if again[place]]
        name = self._jobs[surge.place].job.name
        namesakes = (place for place in attempt if self._jobs[place].job.name == name)
        return [place for place in namesakes if self._is_far_above(self._jobs[place], surge.usual_share)]

    def _shows_recovery(self, surge: _Surge, attempt: list[int]) -> bool:
        """A log that was cut short does not, nor does another job that never runs those tests."""
        first = self._jobs[surge.place]
        whole = [self._jobs[place] for place in attempt if self._jobs[place].is_whole]
        if any(each.job.name == first.job.name for each in whole):
            return True
        if 2 * sum(each.ran.intersection_cardinality(surge.tests) for each in whole) > len(surge.tests):
            return True
        name_is_gone = self._last_of_name[_branch_of(first), first.job.name] < attempt[0]
        unnamed_passes = sum(each.summary.passed for each in whole if not each.names_all_passes)
        return name_is_gone and unnamed_passes >= first.summary.passed + first.summary.failed / 2

    def _bears_out(self, other: _Surge, surge: _Surge) -> bool:
        """Whether other code failed in the same way at that time, so that the fault is not this branch's."""
        own, witness = self._jobs[surge.place].job, self._jobs[other.place].job
        if witness.fork or abs(witness.time - own.time) > AT_ONE_TIME:
            return False
        if self._found.get(other.place) is MassFailure.LASTING:
            return False  # those tests are broken, and a pull request is told so
        if witness.branch == own.branch or (witness.head or witness.commit) == (own.head or own.commit):
            return False
        return 2 * other.tests.intersection_cardinality(surge.tests) > len(surge.tests)


def _blames_the_machine(result: StoredResult) -> bool:
    return any(failure.signature.kind in (Kind.RESOURCE, Kind.NETWORK) for failure in result.failures)


def _share(each: MergedJob) -> float:
    return each.summary.failed / (each.summary.passed + each.summary.failed)


def _branch_of(each: MergedJob) -> Hashable:
    return each.summary.on_default_branch or (each.job.pr, each.job.branch, each.job.fork)
