"""Adds the runs of one log up to its report."""

from itertools import filterfalse

from collectors.records import WHOLE_SUITE, Flaw, Outcome, ParsedFile, Problem, Result, Selection
from collectors.runners.core.session import MAX_FAILURES, MemoryBudget, OutcomeCounts, Relation, RunnerSession, Tries

MAX_PROBLEMS = 100
_UNFINISHED = (Flaw.STOPPED_EARLY, Flaw.CUT_SHORT)


class MergedRuns:
    def __init__(self, budget: MemoryBudget) -> None:
        self.runners: dict[str, None] = {}
        self._passed = OutcomeCounts(budget)
        self._skipped = OutcomeCounts(budget)
        self._failed: dict[str, Tries] = {}
        self._open: set[str] = set()  # failed tests that a retry may yet pass
        self._last_failed: list[str] = []
        self._unnamed_failed = 0
        self._covered: dict[str, None] = {}
        self._selection: Selection | None = None
        self._problems: dict[Problem, None] = {}
        self._unfinished: list[Problem] = []  # withdrawn if a later run takes up where these stopped
        self._seconds: float | None = None
        self.afterwords: list[str] = []

    def add(self, run: RunnerSession) -> None:
        if run.has_tests or run.problems:
            self.runners[run.runner] = None
        self._add_problems(run)
        if run.afterword and len(self.afterwords) < MAX_PROBLEMS:
            self.afterwords.append(run.afterword)
        if run.relation is Relation.RETRY:
            self._name_retried_passes(run)
        self._meet_earlier_failures(run)
        for test, tries in run.failed.items():
            self._add_tries(test, tries, run)
        self._last_failed = [test for test, tries in run.failed.items() if tries.outcome is Outcome.FAILED]
        self._passed.absorb(run.passed)
        self._skipped.absorb(run.skipped)
        self._unnamed_failed += run.unnamed_failed
        self._covered.update(dict.fromkeys(run.covered))
        if run.selection:
            self._selection = self._selection + run.selection if self._selection else run.selection
        if run.seconds is not None:
            self._seconds = (self._seconds or 0) + run.seconds

    def vouch(self, test: str) -> None:
        """`gate` says that this test passed, which the runner may only have counted."""
        if test not in self._failed and test not in self._passed.counts:
            self._passed.unnamed = max(0, self._passed.unnamed - 1)
            self._passed.add([test])

    def _add_problems(self, run: RunnerSession) -> None:
        if run.resumes:
            self._unfinished = []
        elif run.relation is not Relation.RETRY:
            self._keep(self._unfinished)
            self._unfinished = []
        self._unfinished += [problem for problem in run.problems if problem.flaw in _UNFINISHED]
        del self._unfinished[MAX_PROBLEMS:]
        self._keep([problem for problem in run.problems if problem.flaw not in _UNFINISHED])

    def _keep(self, problems: list[Problem]) -> None:
        for problem in problems:
            if len(self._problems) < MAX_PROBLEMS or all(kept.flaw is not problem.flaw for kept in self._problems):
                self._problems[problem] = None

    def _name_retried_passes(self, run: RunnerSession) -> None:
        """A retry of just the last run's failures shows which of them passed, even in dots."""
        others = [test for test in self._last_failed if test not in run.failed]
        if run.retried == len(self._last_failed) and run.passed.unnamed == len(others):
            run.passed.unnamed = 0
            run.passed.add(others)

    def _meet_earlier_failures(self, run: RunnerSession) -> None:
        for test in self._failed.keys() & run.passed.counts.keys():
            tries = self._failed[test]
            if test in run.failed:
                continue
            if run.relation is Relation.APART:
                self._open.discard(test)
                continue
            if run.relation is Relation.REPEAT or test in self._open or tries.outcome is Outcome.PASSED:
                tries.passes += run.passed.counts[test]
            if run.relation is Relation.RETRY and test in self._open:
                tries.outcome = Outcome.PASSED
                self._open.discard(test)

    def _add_tries(self, test: str, new: Tries, run: RunnerSession) -> None:
        if test not in self._failed and len(self._failed) >= MAX_FAILURES:
            self._unnamed_failed += 1
            return
        if test not in self._failed:
            earlier_passes = self._passed.counts[test] if run.relation is Relation.REPEAT else 0
            self._failed[test] = Tries(outcome=Outcome.PASSED, passes=earlier_passes)
        tries = self._failed[test]
        stands = tries.outcome is Outcome.FAILED and not (run.relation is Relation.RETRY and test in self._open)
        tries.failures += new.failures[: MAX_FAILURES - len(tries.failures)]
        tries.seconds = tries.seconds if new.seconds is None else new.seconds
        if not stands or run.relation is Relation.REPEAT:
            tries.passes += new.passes
        if not stands:
            tries.outcome = new.outcome
        if not stands and new.outcome is Outcome.FAILED:
            self._open.add(test)
        elif not stands or run.relation is Relation.APART:
            self._open.discard(test)

    def report(self) -> ParsedFile:
        self._keep(self._unfinished)
        passed, skipped = self._passed.counts, self._skipped.counts
        for test in self._failed:
            passed.pop(test, None)
            skipped.pop(test, None)
        unnamed = (self._passed.unnamed, self._skipped.unnamed, self._unnamed_failed)
        if not (passed or skipped or self._failed or any(unnamed)):
            self._keep([Problem(Flaw.NO_TESTS, "no test results were found")])
        if self._problems:  # the missing test may be in another run of this log, which did not finish
            self._covered.pop(WHOLE_SUITE, None)
        return ParsedFile(
            runners=tuple(self.runners),
            passed=tuple(passed),
            skipped=tuple(filterfalse(passed.__contains__, skipped)),
            results=tuple(
                Result(test, tries.outcome, tuple(tries.failures), tries.passes, tries.seconds)
                for test, tries in self._failed.items()
            ),
            unnamed_passed=unnamed[0],
            unnamed_skipped=unnamed[1],
            unnamed_failed=unnamed[2],
            covered=tuple(self._covered),
            selection=self._selection,
            problems=tuple(self._problems),
            seconds=self._seconds,
        )
