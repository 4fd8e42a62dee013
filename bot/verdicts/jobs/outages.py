"""The second stage of judging: jobs that fail far more than their platform usually does, and what became of that."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.verdicts.identity.functions import function_of
from bot.verdicts.jobs.merging import MergedJob, code_of
from bot.verdicts.jobs.selections import steady_selections
from bot.verdicts.model import IDLE_AFTER, MassFailure, blames_the_machine
from bot.verdicts.snapshot import StoredResult
from collectors.records import Origin

TIMES_THE_USUAL = 5  # number of functions that fail for the first time in a job
AT_ONE_TIME = timedelta(hours=6)
AS_MANY = 0.95  # of a job's tests: one that ran fewer may have left out those that failed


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
        self._tested = [place for place, each in enumerate(jobs) if each.job.origin is Origin.CI and _ran(each)]
        self._failed = {place: jobs[place].failed for place in self._tested}
        self._selections = steady_selections(jobs)
        self._attempts: dict[Hashable, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))  # by branch
        self._of_name: dict[str, list[int]] = defaultdict(list)
        for place in self._tested:
            self._attempts[_branch_of(jobs[place])][jobs[place].attempt].append(place)
            self._of_name[jobs[place].job.name].append(place)
        self._found: dict[int, MassFailure] = {}
        self._explained: set[int] = set()  # by a mass failure that had lasted before them

    def find(self) -> dict[int, MassFailure]:
        sets_the_usual = self._which_set_the_usual()
        surges = []
        last_attempts: dict[str, list[int]] = {}  # by a job's name, the last sound attempt that had it
        for place, (usual_share, is_a_surge) in self._beside_the_usual(sets_the_usual).items():
            each = self._jobs[place]
            if is_a_surge:
                before = [self._failed[one] for one in last_attempts.get(each.job.name, ()) if self._is_sound(one)]
                surges.append(_Surge(place, usual_share, self._failed[place] - BitMap().union(BitMap(), *before)))
                if place not in self._found and place not in self._explained:
                    self._follow(surges[-1])
            if place in sets_the_usual and self._is_sound(place):
                last_attempts[each.job.name] = self._attempts[_branch_of(each)][each.attempt]
        for surge in surges:
            is_a_branchs_own = surge.place not in self._found and surge.place not in self._explained
            if is_a_branchs_own and any(self._bears_out(other, surge) for other in surges):
                self._found[surge.place] = MassFailure.OUTAGE
        return self._found

    def _is_sound(self, place: int) -> bool:
        return self._found.get(place) in (None, MassFailure.LASTING)

    def _which_set_the_usual(self) -> set[int]:
        """The default branch's whole jobs, or the other branches' where there are none."""
        whole = {place for place in self._tested if self._jobs[place].is_whole and not self._jobs[place].job.fork}
        return {place for place in whole if self._jobs[place].summary.on_default_branch} or whole

    def _beside_the_usual(self, sets_the_usual: set[int]) -> dict[int, tuple[float, bool]]:
        """For each job, the share of its tests that usually fail, and whether it is far above that."""
        from bot.verdicts.jobs.baselines import (
            usual_levels,  # pandas is slow to import, and most histories never get here
        )

        jobs = [self._jobs[place] for place in self._tested]
        names, lasting = [each.job.name for each in jobs], self._settings.broken_after - 1
        is_counted = [place in sets_the_usual for place in self._tested]
        newly_failing = self._newly_failing_functions(sets_the_usual)
        usual_shares = usual_levels(names, [_share(each) for each in jobs], is_counted, lasting)
        usually_new = usual_levels(names, newly_failing, is_counted, lasting)
        found = {}
        for place, share, new, usual in zip(self._tested, usual_shares, newly_failing, usually_new, strict=True):
            is_wide = new >= max(self._settings.outage_failures, TIMES_THE_USUAL * usual)
            found[place] = share, is_wide or self._is_far_above(self._jobs[place], share)
        return found

    def _newly_failing_functions(self, sets_the_usual: set[int]) -> list[int]:
        """A sick machine can fail a hundred tests of a hundred thousand, which no share would notice.

        Tests that do so again are flaky, though, unless they say themselves that the machine is at fault.
        """
        numbers, failed_before, first_attempt = [], BitMap(), None
        failed_last_time: dict[str, BitMap] = defaultdict(BitMap)  # by a job's name
        for place in self._tested:
            each, failed = self._jobs[place], self._failed[place]
            new, back = failed - failed_before, failed - failed_last_time[each.job.name]
            of_the_machine = [test for test in back if _is_the_machines_fault(each.results[test])]
            functions = {function_of(self._names[test]) for test in (*new, *of_the_machine)}
            has_a_past = first_attempt not in (None, each.attempt)
            numbers.append(len(functions) if has_a_past else 0)
            if place in sets_the_usual:
                failed_before |= new
                failed_last_time[each.job.name] = failed
                first_attempt = first_attempt or each.attempt
        return numbers

    def _is_far_above(self, each: MergedJob, usual_share: float) -> bool:
        beyond_usual = each.summary.failed - usual_share * _ran(each)
        usually_pass = (1 - usual_share) * _ran(each)
        return beyond_usual >= max(self._settings.outage_failures, self._settings.outage_share * usually_pass)

    def _follow(self, surge: _Surge) -> None:
        first = self._jobs[surge.place]
        struck, ended_by = self._course_of(surge)
        runs = list(dict.fromkeys(self._jobs[place].job.run for place in struck))
        # A job that is far worse again has a surge of its own.
        alike = [place for place in struck if not self._is_far_above(self._jobs[place], _share(first))]
        is_a_pull_request = first.job.pr is not None or first.job.fork
        if is_a_pull_request:
            # One that its author mends was at fault itself.
            if ended_by and code_of(ended_by.job) == code_of(first.job):
                self._found.update(dict.fromkeys(alike, MassFailure.OUTAGE))
        elif len(runs) >= self._settings.broken_after:
            opening = runs[: self._settings.broken_after]
            self._found.update({one: MassFailure.LASTING for one in alike if self._jobs[one].job.run in opening})
            self._explained.update(alike)
        elif ended_by:
            self._found.update(dict.fromkeys(alike, MassFailure.OUTAGE))
        elif first.summary.on_default_branch:
            self._found.update(dict.fromkeys(alike, MassFailure.PENDING))

    def _course_of(self, surge: _Surge) -> tuple[list[int], MergedJob | None]:
        """The jobs of its branch that it struck, and the one that shows it to be over."""
        first, struck = self._jobs[surge.place], [surge.place]
        attempts = self._attempts[_branch_of(first)]
        for attempt in list(attempts.values())[list(attempts).index(first.attempt) + 1 :]:
            if still_struck := self._still_struck(surge, attempt):
                struck += still_struck
                continue
            is_long_ago = self._jobs[attempt[0]].job.time - self._jobs[struck[-1]].job.time > IDLE_AFTER
            if self._shows_recovery(surge, attempt) or (is_long_ago and self._jobs[attempt[0]].is_whole):
                return struck, self._jobs[attempt[0]]
        return struck, None

    def _still_struck(self, surge: _Surge, attempt: list[int]) -> list[int]:
        """Shards are often dealt anew, so the same tests may now fail in other jobs."""
        again = {place: self._failed[place].intersection_cardinality(surge.tests) for place in attempt}
        if surge.tests and 2 * sum(again.values()) >= len(surge.tests):
            return [place for place in attempt if again[place]]
        name = self._jobs[surge.place].job.name
        namesakes = (place for place in attempt if self._jobs[place].job.name == name)
        return [place for place in namesakes if self._is_far_above(self._jobs[place], surge.usual_share)]

    def _shows_recovery(self, surge: _Surge, attempt: list[int]) -> bool:
        """A log that was cut short does not, nor does a job that leaves those tests out."""
        whole = [place for place in attempt if self._jobs[place].is_whole]
        if not surge.tests:  # its log named no failures
            return any(self._is_the_same_job(surge.place, place) for place in whole)
        if 2 * sum(self._jobs[place].ran.intersection_cardinality(surge.tests) for place in whole) > len(surge.tests):
            return True
        return any(self._implies_its_passes(surge.place, place) for place in whole)

    def _implies_its_passes(self, earlier: int, later: int) -> bool:
        each = self._jobs[later]
        if each.names_all_passes or not self._is_the_same_job(earlier, later):
            return False
        chose_them = each.selection is None or later in self._selections.get(earlier, ())
        return chose_them and _ran(each) >= AS_MANY * _ran(self._jobs[earlier])

    def _is_the_same_job(self, earlier: int, later: int) -> bool:
        """By its name, unless that changes with each run."""
        before, after = self._of_name[self._jobs[earlier].job.name], self._of_name[self._jobs[later].job.name]
        return before is after or len(before) == len(after) == 1

    def _bears_out(self, other: _Surge, surge: _Surge) -> bool:
        """Whether other code failed in the same way at that time, so that the fault is not this branch's."""
        own, witness = self._jobs[surge.place].job, self._jobs[other.place].job
        if witness.fork or abs(witness.time - own.time) > AT_ONE_TIME:
            return False
        if other.place in self._explained:
            return False  # those tests are broken, and a pull request is told so
        if witness.branch == own.branch or (witness.head or witness.commit) == (own.head or own.commit):
            return False
        return 2 * other.tests.intersection_cardinality(surge.tests) > len(surge.tests)


def _is_the_machines_fault(result: StoredResult) -> bool:
    return any(blames_the_machine(failure.signature) for failure in result.failures)


def _ran(each: MergedJob) -> int:
    return each.summary.passed + each.summary.failed


def _share(each: MergedJob) -> float:
    return each.summary.failed / _ran(each)


def _branch_of(each: MergedJob) -> Hashable:
    return each.summary.on_default_branch or (each.job.pr, each.job.branch, each.job.fork)
