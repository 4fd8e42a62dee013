"""What one test's runs on one platform add up to, before any verdict is drawn from them."""

from collections.abc import Iterable

from pyroaring import BitMap

from bot.verdicts.jobs.platform import JobsOfTest, PlatformJobs
from bot.verdicts.jobs.positions import union_of
from bot.verdicts.judging.streaks import FailureStreak, find_streaks
from bot.verdicts.model import Excuse, Occurrence, TimelinePoint
from bot.verdicts.snapshot import StoredFailure
from collectors.records import Job, Origin

MIN_NEW_FAILURES = 3  # in a row, and alike, before a failure that the test shows nowhere else is a breakage


class RunHistory:
    """One test's jobs on one platform, sorted by what they prove. Each set holds job indexes."""

    clean: BitMap  # trusted jobs in which it passed with no failed try, implied passes too
    retried: BitMap  # jobs in which it both failed and passed
    passing: BitMap  # trusted jobs in which any try passed
    excuses: dict[int, Excuse]  # why a job's failure does not count
    failed: BitMap  # jobs with a failure that counts
    flips: BitMap  # of those, the ones on code on which it also passed
    counted: BitMap  # CI's jobs that make up its rate
    trials: BitMap  # jobs outside CI, which are no part of that rate
    default_streaks: list[FailureStreak]  # on the default branch, oldest first
    breakages: list[FailureStreak]  # of those, the ones that are long, and not chance
    brief_streaks_by_branch: list[list[FailureStreak]]  # those that may be chance

    def __init__(self, test_jobs: JobsOfTest, platform: PlatformJobs, broken_after: int) -> None:
        self.test_jobs = test_jobs
        self.platform = platform
        self._results = results = test_jobs.results

        with_failures = BitMap([index for index, result in results.items() if result.failures])
        self.clean = (test_jobs.passed | test_jobs.implied) & platform.trusted
        self.retried = BitMap([index for index in with_failures if results[index].passes])
        self.passing = self.clean | (self.retried & platform.trusted)
        trusted_failures = with_failures & platform.trusted
        self.flips = BitMap([index for index in trusted_failures if self.passing.intersect(platform.on_code_of[index])])

        self.excuses = {}
        for index in with_failures - platform.default:
            if excuse := self._excuse(index):
                self.excuses[index] = excuse
        self.failed = with_failures - BitMap(self.excuses)
        self.flips &= self.failed
        ran = self.clean | self.failed
        self.counted = ran & platform.ci
        self.trials = ran - platform.ci

        # Nearly every job tries a test once, so `tally` counts those as a set and walks only through the others.
        self._many_tries = {
            index: result for index, result in results.items() if result.failed_tries + result.passes != 1
        }
        self._failed_once = with_failures - BitMap(self._many_tries)

        self.default_streaks = self._streaks(
            platform.default, also_ended_by=test_jobs.unclear | self._unexplained_jobs()
        )
        self.breakages = [
            streak for streak in self.default_streaks if len(streak.jobs) >= broken_after and not streak.by_chance
        ]
        for breakage in self.breakages:
            self.flips -= self._flips_of_the_machine(breakage)
        self.brief_streaks_by_branch = self._brief_streaks()

    @property
    def while_broken(self) -> BitMap:
        """The jobs of all its breakages."""
        return BitMap([index for streak in self.breakages for index in streak.jobs])

    @property
    def last_run(self) -> int:
        """The newest job in which it ran, in CI or in a trial."""
        return (self.counted | self.trials).max()

    def job(self, index: int) -> Job:
        return self.platform.jobs[index].job

    def last_failure_in(self, index: int) -> StoredFailure:
        return self._results[index].failures[-1]

    def on_code_of(self, index: int) -> BitMap:
        """Return the platform's trusted jobs that ran the same code as this one."""
        return self.platform.on_code_of[index]

    def trials_on_code_of(self, index: int) -> BitMap:
        return self.trials & self.on_code_of(index)

    def count_codes(self, jobs: Iterable[int]) -> int:
        """Return how many versions of the code the jobs ran."""
        return len({self.on_code_of(index).min() for index in jobs})

    def tally(self, jobs: BitMap) -> tuple[int, int]:
        """Return the number of failed tries in the jobs, and the number of all tries."""
        failures = jobs.intersection_cardinality(self._failed_once)
        runs = len(jobs)
        for index, result in self._many_tries.items():
            if index in jobs:
                failures += result.failed_tries
                runs += result.failed_tries + result.passes - 1
        return failures, runs

    def count_runs(self, jobs: BitMap) -> int:
        _, runs = self.tally(jobs)
        return runs

    def occurrences(self, jobs: Iterable[int]) -> tuple[Occurrence, ...]:
        """Return the test's failures in the jobs, oldest first."""
        if not self._results:
            return ()  # as for nearly every test
        brief_starts = {streak.jobs[0] for streaks in self.brief_streaks_by_branch for streak in streaks}
        found = []
        for index in jobs:
            result = self._results[index]
            for failure in result.failures:
                occurrence = Occurrence(
                    test=self.test_jobs.test,
                    job=self.job(index),
                    signature=failure.signature,
                    fingerprint=failure.fingerprint,
                    failures=failure.count,
                    passes=result.passes,
                    failure_id=failure.id,
                    seeds=failure.seeds,
                    seconds=result.seconds,
                    excuse=self.excuses.get(index),
                    flip=index in self.flips,
                    brief=index in brief_starts,
                )
                found.append(occurrence)
        return tuple(sorted(found, key=lambda occurrence: occurrence.job.time))

    def timeline(self, limit: int | None) -> list[TimelinePoint]:
        """Return the jobs that tell of the test, or the newest `limit` of them, in the order of their code."""
        jobs_by_mark = self.test_jobs.by_mark()
        shown = union_of(jobs_by_mark.values())
        if limit:
            shown = BitMap(list(shown)[-limit:])
        marks = {index: mark for mark, jobs in jobs_by_mark.items() for index in jobs & shown}
        unexplained = self.platform.unexplained
        return [
            TimelinePoint(
                self.job(index), marks[index], counted=index in self.counted, unexplained=index in unexplained
            )
            for index in shown
        ]

    def _excuse(self, index: int) -> Excuse | None:
        """Return why the failure in this job counts against no test, or None if it counts."""
        job = self.job(index)
        if job.fork:
            return Excuse.FORK
        if index in self.platform.outages:
            return Excuse.OUTAGE
        if job.edit and job.origin is Origin.TRIAL:
            return Excuse.EDIT  # a trial of a patch, or of a removed skip, blames no test
        if index in self.flips:
            return None  # it passed on that same code too, so the changes are not at fault
        if job.edit and job.origin is Origin.LOCAL:
            return Excuse.EDIT
        if job.pr is not None:
            return Excuse.PULL_REQUEST
        return None

    def _flips_of_the_machine(self, breakage: FailureStreak) -> BitMap:
        """Return the flips of a breakage that prove no flake.

        A driver's upgrade breaks a commit that has passed, and its repair lets one pass that has failed.
        """
        broken_jobs = BitMap(breakage.jobs)
        if self.platform.lasting_mass_failures.intersect(broken_jobs):
            return self.flips & broken_jobs
        if self.count_codes(breakage.jobs) == 1:
            return BitMap()  # a change of the machine would have broken other commits too
        found = BitMap()
        for index in self.flips & broken_jobs:
            passes = self.passing & self.on_code_of(index)
            # A pass in a retry, a trial or a rerun is a flake's, even during a breakage.
            only_clean_in_ci = passes <= (self.clean & self.platform.ci)
            was_rerun = any(self.job(other).run == self.job(index).run for other in passes)
            if only_clean_in_ci and not was_rerun:
                found.add(index)
        return found

    def _unexplained_jobs(self) -> BitMap:
        """Return those that ran its tests to the end, under the name of a job in which it has failed.

        They give no pass. But the test did not fail in them, so the failures around them are not in a row.
        """
        unexplained = self.platform.unexplained & self.platform.default
        if not unexplained or not self.failed:
            return BitMap()
        names = {self.job(index).name for index in self.failed}
        return BitMap([index for index in unexplained if self.job(index).name in names])

    def _brief_streaks(self) -> list[list[FailureStreak]]:
        """Return each branch's streaks that may be chance. Only a pass that is known sets two of them apart."""
        by_branch = []
        for branch in self.platform.branches:
            if branch is self.platform.default and not (self.test_jobs.unclear or self.platform.unexplained):
                streaks = self.default_streaks  # they would come out the same
            elif branch.intersect(self.failed):
                streaks = self._streaks(branch, also_ended_by=BitMap())
            else:
                continue
            by_branch.append([streak for streak in streaks if streak.by_chance])
        return by_branch

    def _streaks(self, branch: BitMap, also_ended_by: BitMap) -> list[FailureStreak]:
        """Return the branch's streaks. A job that passed on a retry is in none: it is evidence of its own."""
        failed = (self.failed & branch) - self.retried
        streaks = []
        for streak in find_streaks(failed, passing=(self.passing & branch) | also_ended_by):
            if self._fails_in_a_new_way(streak):
                # However often a test flakes, that does not explain a failure that it shows nowhere else.
                streak = FailureStreak(streak.jobs, by_chance=False)
            streaks.append(streak)
        return streaks

    def _fails_in_a_new_way(self, streak: FailureStreak) -> bool:
        """Say whether the streak ends in failures of one fingerprint, which the test has in no other job."""
        if len(streak.jobs) < MIN_NEW_FAILURES:
            return False
        fingerprints = {self.last_failure_in(index).fingerprint for index in streak.jobs[-MIN_NEW_FAILURES:]}
        if len(fingerprints) > 1:
            return False
        other_jobs = self.failed - BitMap(streak.jobs)
        elsewhere = (failure.fingerprint for index in other_jobs for failure in self._results[index].failures)
        return fingerprints.isdisjoint(elsewhere)
