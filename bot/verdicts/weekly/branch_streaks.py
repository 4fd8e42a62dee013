"""Follows each test's streaks of failures along one branch, run by run."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from pyroaring import BitMap

from bot.verdicts.jobs.implied import MAX_SUITE_DRIFT
from bot.verdicts.jobs.merging import MergedJob
from bot.verdicts.judging.run_history import MIN_NEW_FAILURES
from bot.verdicts.judging.streaks import find_streaks
from bot.verdicts.weekly.runs import FailedTest, Run, command_of, suite_size


@dataclass(slots=True, eq=False)
class Streak:
    """Runs in which one test failed, with none between them in which it may have passed."""

    failures: list[FailedTest] = field(default_factory=list)  # one for each run
    positions: list[int] = field(default_factory=list)  # of those runs, among the branch's
    end: int | None = None  # the position of the first later run in which it did not fail
    ended_in_a_pass: bool = False  # False: that run may have left it out
    by_chance: bool = True  # as of the last `weigh`

    @property
    def is_all_surges(self) -> bool:
        return all(failure.in_surge for failure in self.failures)


class BranchStreaks:
    """The streaks on one branch of one platform."""

    def __init__(self) -> None:
        self._by_test: dict[int, list[Streak]] = defaultdict(list)
        self._times: list[datetime] = []  # of its runs
        self._commits: set[str] = set()
        self._newest_commit: str | None = None
        self._job_names: set[str] = set()
        self._failing = BitMap()  # the tests whose last streak has not ended
        self._failing_by_command: dict[tuple[str, str], BitMap] = defaultdict(BitMap)

    @property
    def _runs(self) -> int:
        """How many runs it has had, which is also the position of the one that is being added."""
        return len(self._times)

    def streaks_of(self, test: int) -> list[Streak]:
        return self._by_test[test]

    def streak_at(self, test: int, time: datetime) -> Streak | None:
        """Return the test's streak that had begun by then, and not yet ended."""
        for streak in reversed(self._by_test.get(test, ())):
            if streak.failures[0].merged.job.time <= time:
                has_ended = streak.end is not None and self._times[streak.end] <= time
                return None if has_ended else streak
        return None

    def add(self, run: Run) -> dict[FailedTest, Streak]:
        """Take in the branch's next run, and return the streak of each failure that is part of one."""
        commit = run.job.commit
        if commit in self._commits and commit != self._newest_commit:
            return {}  # a late rerun of an old commit says nothing about the newest
        if commit:
            self._commits.add(commit)
        self._newest_commit = commit

        for test in run.named_passes(self._failing):
            self._end(test, in_a_pass=True)
        for merged in run.jobs_that_imply_passes:
            self._end_by_implication(run, merged)
        self._job_names.update(merged.job.name for merged in run.jobs)
        streaks = {failure: self._extend(failure) for failure in run.failures if not failure.result.passes}
        self._times.append(run.job.time)
        return streaks

    def weigh(self, test: int) -> None:
        """Decide which of the test's streaks chance explains, as `RunHistory` does."""
        streaks = [streak for streak in self._by_test[test] if len(streak.positions) > 1 or not streak.is_all_surges]
        if all(len(streak.positions) == 1 for streak in streaks):
            return
        failed = BitMap()
        passing = BitMap(range(self._runs))
        for streak in streaks:
            failed.update(streak.positions)
            passing.remove_range(streak.positions[0], self._runs if streak.end is None else streak.end)
        for streak, found in zip(streaks, find_streaks(failed, passing), strict=True):
            streak.by_chance = found.by_chance and not _fails_in_a_new_way(streak, streaks)

    def _extend(self, failure: FailedTest) -> Streak:
        streaks = self._by_test[failure.test]
        if failure.test not in self._failing:
            self._failing.add(failure.test)
            streaks.append(Streak())
        streak = streaks[-1]
        if not streak.positions or streak.positions[-1] != self._runs:  # it may fail in two jobs of one run
            streak.positions.append(self._runs)
            streak.failures.append(failure)
        self._failing_by_command[command_of(failure.merged)].add(failure.test)
        return streak

    def _end(self, test: int, in_a_pass: bool) -> None:
        streak = self._by_test[test][-1]
        streak.end = self._runs
        streak.ended_in_a_pass = in_a_pass
        self._failing.remove(test)

    def _end_by_implication(self, run: Run, merged: MergedJob) -> None:
        """End the streaks of the tests that have failed in an earlier run of this job, and are not named now."""
        name, filters = command = command_of(merged)
        commands = [command]
        if name not in self._job_names:  # some projects' job names change with each run
            commands = [other for other in self._failing_by_command if other[1] == filters]
        size = suite_size(merged)
        for earlier in commands:
            failing = self._failing_by_command.pop(earlier, BitMap()) & self._failing
            for test in run.unnamed(failing):
                size_then = suite_size(self._by_test[test][-1].failures[-1].merged)
                self._end(test, in_a_pass=abs(size - size_then) <= MAX_SUITE_DRIFT * size_then)
            if still_failing := failing & self._failing:
                self._failing_by_command[earlier] = still_failing


def _fails_in_a_new_way(streak: Streak, all_streaks: list[Streak]) -> bool:
    """Say whether the streak ends in failures of one fingerprint, which the test has in no other."""
    if len(streak.failures) < MIN_NEW_FAILURES:
        return False
    fingerprints = {_fingerprint(failure) for failure in streak.failures[-MIN_NEW_FAILURES:]}
    elsewhere = (_fingerprint(failure) for other in all_streaks if other is not streak for failure in other.failures)
    return len(fingerprints) == 1 and fingerprints.isdisjoint(elsewhere)


def _fingerprint(failure: FailedTest) -> str | None:
    return failure.result.failures[-1].fingerprint
