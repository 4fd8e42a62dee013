"""Adds up the runs of one log.

A test that fails and then passes in a retry has passed, and keeps its failures. A pass in any other run of the log,
such as a second tox environment, neither clears a failure nor counts as flakiness. A run that is printed several times
counts once.
"""

from collectors.records import WHOLE_SUITE, Flaw, Outcome, ParsedFile, Problem, Result, Selection
from collectors.runners.core.copies import Copies
from collectors.runners.core.session import MAX_FAILURES, MemoryBudget, OutcomeCounts, Relation, RunnerSession, Tries

MAX_PROBLEMS = 100
_UNFINISHED = (Flaw.STOPPED_EARLY, Flaw.CUT_SHORT)


class MergedRuns:
    """The results of a log's runs so far. Dictionaries of None stand for sets that keep their order."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.runners: dict[str, None] = {}
        self._passed = OutcomeCounts(budget)
        self._skipped = OutcomeCounts(budget)
        self._failed: dict[str, Tries] = {}
        self._retryable: set[str] = set()  # failed tests that a retry may yet pass
        self._last_failed: list[str] = []  # in the run before
        self._unnamed_failed = 0
        self._covered: dict[str, None] = {}
        self._selection: Selection | None = None
        self._problems: dict[Problem, None] = {}
        self._unfinished: list[Problem] = []  # withdrawn if a later run takes up where these stopped
        self._seconds: float | None = None
        self._copies = Copies()
        self.afterwords: list[str] = []

    def add(self, run: RunnerSession) -> None:
        if self._copies.is_a_known_end(run):
            return
        if self._copies.is_reprint(run):
            run.problems = []  # it is only the end of a run that has been read
            run.unnamed_failed = 0
            self._add_copy(run)
        elif self._copies.is_another_rank(run):
            self._add_copy(run)
        else:
            self._copies.remember(run)
            self._add_run(run)

    def _add_copy(self, run: RunnerSession) -> None:
        """Takes from a run that was printed before only what is new: a test can fail on one rank alone."""
        self._add_problems(run)
        for test, new in run.failed.items():
            tries = self._failed.get(test)
            if tries is not None:
                tries.take_from_a_copy(new)
                continue
            if test not in self._passed.counts:
                self._passed.unnamed = max(0, self._passed.unnamed - 1)
            self._add_tries(test, new, run)
        self._unnamed_failed = max(self._unnamed_failed, run.unnamed_failed)
        run.passed.unnamed = 0
        run.skipped.unnamed = 0
        self._passed.absorb(run.passed)
        self._skipped.absorb(run.skipped)

    def _add_run(self, run: RunnerSession) -> None:
        if not run.is_empty:
            self.runners[run.runner] = None
        self._add_problems(run)
        if run.afterword and len(self.afterwords) < MAX_PROBLEMS:
            self.afterwords.append(run.afterword)
        if run.relation is Relation.RETRY:
            self._name_retried_passes(run)
        for test in self._failed.keys() & run.passed.counts.keys():
            if test not in run.failed:
                self._add_pass_after_failure(test, run)
        for test, tries in run.failed.items():
            self._add_tries(test, tries, run)
        self._last_failed = run.still_failing()
        self._passed.absorb(run.passed)
        self._skipped.absorb(run.skipped)
        self._unnamed_failed += run.unnamed_failed
        self._covered.update(dict.fromkeys(run.covered))
        if run.selection:
            self._selection = self._selection + run.selection if self._selection else run.selection
        if run.seconds is not None:
            self._seconds = (self._seconds or 0) + run.seconds

    def add_pass_named_by_gate(self, test: str) -> None:
        """Names a pass that `gate` saw, and that the runner may only have counted."""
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
            is_full = len(self._problems) >= MAX_PROBLEMS
            if is_full and any(kept.flaw is problem.flaw for kept in self._problems):
                continue  # even past the limit, one problem of each flaw is kept
            self._problems[problem] = None

    def _name_retried_passes(self, run: RunnerSession) -> None:
        """Names the passes of a retry that printed only dots, if it ran just the last run's failures."""
        recovered = [test for test in self._last_failed if test not in run.failed]
        if run.retried == len(self._last_failed) and run.passed.unnamed == len(recovered):
            run.passed.unnamed = 0
            run.passed.add(recovered)

    def _add_pass_after_failure(self, test: str, run: RunnerSession) -> None:
        """Takes in that a test which failed in an earlier run only passed in this one."""
        if run.relation is Relation.APART:
            # This may be another environment, and a later retry would be of this run.
            self._retryable.discard(test)
            return
        tries = self._failed[test]
        is_retryable = test in self._retryable
        if run.relation is Relation.REPEAT or is_retryable or tries.outcome is Outcome.PASSED:
            tries.passes += run.passed.counts[test]
        if run.relation is Relation.RETRY and is_retryable:
            tries.outcome = Outcome.PASSED
            self._retryable.discard(test)

    def _add_tries(self, test: str, new: Tries, run: RunnerSession) -> None:
        """Takes in a test that failed at least once in this run."""
        if test not in self._failed:
            if len(self._failed) >= MAX_FAILURES:
                self._unnamed_failed += 1
                return
            earlier_passes = self._passed.counts[test] if run.relation is Relation.REPEAT else 0
            self._failed[test] = Tries(outcome=Outcome.PASSED, passes=earlier_passes)
        tries = self._failed[test]
        room = MAX_FAILURES - len(tries.failures)
        tries.failures += new.failures[:room]
        if new.seconds is not None:
            tries.seconds = new.seconds

        is_retried = run.relation is Relation.RETRY and test in self._retryable
        if tries.outcome is Outcome.FAILED and not is_retried:
            # The earlier failure stands, however this run ended.
            if run.relation is Relation.REPEAT:
                tries.passes += new.passes
            elif run.relation is Relation.APART:
                self._retryable.discard(test)
            return
        tries.passes += new.passes
        tries.outcome = new.outcome
        if new.outcome is Outcome.FAILED:
            self._retryable.add(test)
        else:
            self._retryable.discard(test)

    def parsed_file(self) -> ParsedFile:
        """Gives the sum. Call it once, after the last run."""
        self._keep(self._unfinished)
        passed, skipped = self._passed.counts, self._skipped.counts
        for test in self._failed:
            passed.pop(test, None)
            skipped.pop(test, None)
        has_failures = self._failed or self._unnamed_failed
        if not (has_failures or self._passed.has_tests or self._skipped.has_tests):
            self._keep(
                [Problem(Flaw.NO_TESTS, "no test results were found. If it has some, give the runner's JUnit file")]
            )
        if self._problems:  # the missing test may be in another run of this log, which did not finish
            self._covered.pop(WHOLE_SUITE, None)
        results = [
            Result(test, tries.outcome, failures=tuple(tries.failures), passes=tries.passes, seconds=tries.seconds)
            for test, tries in self._failed.items()
        ]
        return ParsedFile(
            runners=tuple(self.runners),
            passed=tuple(passed),
            skipped=tuple(test for test in skipped if test not in passed),
            results=tuple(results),
            unnamed_passed=self._passed.unnamed,
            unnamed_skipped=self._skipped.unnamed,
            unnamed_failed=self._unnamed_failed,
            covered=tuple(self._covered),
            selection=self._selection,
            problems=tuple(self._problems),
            seconds=self._seconds,
        )
