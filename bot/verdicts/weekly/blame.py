"""Decides at the end of each week what the week's failures on one platform were."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from bot.settings.verdicts import VerdictSettings
from bot.verdicts.jobs.merging import MergedJob, code_of
from bot.verdicts.weekly.blamed_job import Blame, BlamedJob
from bot.verdicts.weekly.branch_streaks import BranchStreaks, Streak
from bot.verdicts.weekly.halts import Halts
from bot.verdicts.weekly.runs import FailedTest, Run, Way
from bot.verdicts.weekly.same_code import flips_among
from collectors.records import Origin


class PlatformRecord:
    """What one platform's weeks have shown so far."""

    def __init__(self, settings: VerdictSettings, default_branch: str) -> None:
        self._settings = settings
        self._default_branch = default_branch
        self._branches: dict[Hashable, BranchStreaks] = defaultdict(BranchStreaks)
        self._runs_by_code: dict[Hashable, list[Run]] = defaultdict(list)
        self._halts = Halts(settings.broken_after)
        self._streak_of: dict[FailedTest, Streak] = {}
        self._flakes: set[tuple[int, Way]] = set()  # the ways in which tests are known to flake

    def add_week(self, runs: Sequence[Run]) -> list[BlamedJob]:
        """Take in the next week's runs, and return its jobs."""
        failing_on_branches = self._follow_branches(runs)
        for branch, test in failing_on_branches:
            branch.weigh(test)
            self._learn_from_scatter(test, branch.streaks_of(test))
        flips = self._find_flips(runs)
        self._flakes.update((flip.test, flip.way) for flip in flips if not flip.in_surge)
        return [self._blame_job(merged, failures, flips) for run in runs for merged, failures in run.by_job]

    def _follow_branches(self, runs: Sequence[Run]) -> set[tuple[BranchStreaks, int]]:
        """Return each test that failed on a branch, with that branch."""
        failing: set[tuple[BranchStreaks, int]] = set()
        for run in runs:
            if run.job.origin is Origin.CI and run.job.pr is None:
                self._halts.add(run)
                # While a test fails in one workflow, its passes in another do not end its streak.
                branch = self._branches[run.job.branch or self._default_branch, run.workflow]
                streaks = branch.add(run)
                self._streak_of.update(streaks)
                failing.update((branch, failure.test) for failure in streaks)
        return failing

    def _learn_from_scatter(self, test: int, streaks: Sequence[Streak]) -> None:
        """Nobody breaks and fixes one test again and again in the same way, for a run or two each time."""
        if len(streaks) < self._settings.scattered_failures:
            return
        if (test, streaks[-1].failures[0].way) in self._flakes:
            return
        apart = [streak for streak in streaks if streak.ended_in_a_pass or streak is streaks[-1]]
        brief = [streak for streak in apart if streak.by_chance and not streak.is_all_surges]
        if len(brief) >= self._settings.scattered_failures:
            ways = Counter(streak.failures[0].way for streak in brief)
            self._flakes.update((test, way) for way, times in ways.items() if times > 1)

    def _find_flips(self, runs: Sequence[Run]) -> set[FailedTest]:
        """Return the failures, of any week, that passed on code which these runs ran."""
        for run in runs:
            self._runs_by_code[code_of(run.job)].append(run)
        codes = {code_of(run.job) for run in runs}
        flips = [flip for code in codes for flip in flips_among(self._runs_by_code[code])]
        return {flip for flip in flips if not self._is_in_a_breakage_of_the_machine(flip)}

    def _is_in_a_breakage_of_the_machine(self, flip: FailedTest) -> bool:
        """A driver's upgrade breaks a commit that has passed, and those after it too."""
        streak = self._streak_of.get(flip)
        if streak is None or not self._is_breakage(streak):
            return False
        return code_of(streak.failures[0].merged.job) != code_of(streak.failures[-1].merged.job)

    def _is_breakage(self, streak: Streak) -> bool:
        return len(streak.positions) >= self._settings.broken_after and not streak.by_chance

    def _blame_job(self, merged: MergedJob, failures: Sequence[FailedTest], flips: set[FailedTest]) -> BlamedJob:
        by_blame = defaultdict(list)
        for failure in failures:
            by_blame[self._blame(failure, failure in flips)].append(failure)
        recovered = len(by_blame.get(Blame.OUTAGE, ()))
        if 0 < recovered < min(self._settings.outage_failures, len(failures) / 2):
            by_blame[Blame.UNDECIDED] += by_blame.pop(Blame.OUTAGE)  # the rest of the surge has not recovered
        return BlamedJob(merged, dict(by_blame), is_halted=merged.job.key in self._halts.lasting)

    def _blame(self, failure: FailedTest, is_flip: bool) -> Blame:
        if is_flip:
            return Blame.OUTAGE if failure.in_surge else Blame.FLAKE
        if failure.merged.job.pr is not None:
            return self._blame_in_pull_request(failure)
        streak = self._streak_of.get(failure)
        if streak is None:
            return Blame.UNDECIDED
        if self._is_breakage(streak):
            return Blame.BREAKAGE
        if streak.end is None:
            return Blame.UNDECIDED  # even in a flaky test, this may be how a breakage begins
        if failure.in_surge:
            return Blame.OUTAGE
        if streak.by_chance and (failure.test, failure.way) in self._flakes:
            return Blame.FLAKE
        return Blame.UNDECIDED

    def _blame_in_pull_request(self, failure: FailedTest) -> Blame:
        """A failure is the pull request's own unless the test has been failing without it."""
        if (failure.test, failure.way) in self._flakes:
            return Blame.UNDECIDED
        default = self._branches[self._default_branch, failure.merged.workflow]
        streak = default.streak_at(failure.test, failure.merged.job.time)
        if streak is None:
            return Blame.PULL_REQUEST
        return Blame.BREAKAGE if self._is_breakage(streak) else Blame.UNDECIDED
