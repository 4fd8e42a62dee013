"""Runs unittest's and absl's tests without pytest."""

from __future__ import annotations

import copy
import sys
import unittest
import warnings
from typing import Any

from ..observers import ObservedTest
from ..seeding import RandomState
from ..worker import RunOutcome, Worker
from .unittest_loading import LoadedTest, find_tests


def run(worker: Worker) -> int:
    for tests, seed in worker.rounds(find_tests(worker)):
        with warnings.catch_warnings():
            if not sys.warnoptions:
                warnings.simplefilter("default")  # as `python -m unittest` does
            _Round(worker, seed).run(tests)
    return 0


class _Round(unittest.TestResult):
    """Runs tests as one suite would: a class or a module is set up for its first test, and torn down after its last."""

    def __init__(self, worker: Worker, seed: int) -> None:
        super().__init__()
        self._worker = worker
        self._seed = seed
        self._outcome = RunOutcome()  # of the present run
        self._started = False  # whether the present test got past its class's and module's set-up
        self._outcome_of_set_up = RunOutcome()  # of the last one that failed or skipped
        self._after_set_up: RandomState | None = None  # as the present class's set-up left it

        # unittest's suites keep their own state in these two.
        self._testRunEntered = True  # tells a suite that it is part of a larger one, so it tears nothing down
        self._previousTestClass: type | None = None

    def run(self, tests: list[LoadedTest]) -> None:
        following_cases = [test.case for test in tests[1:]]
        try:
            for test, following in zip(tests, [*following_cases, None]):
                case = test.new_case()
                observed = ObservedTest(test.path, case._testMethodName, type(case), parameters={})
                with self._worker.run(observed, self._seed) as outcome:
                    self._outcome = outcome
                    self._run_case(case)
                    self._tear_down_for(following)
        finally:
            self._tear_down_for(None)

    def _run_case(self, case: unittest.TestCase) -> None:
        if type(case) is not self._previousTestClass:
            self._after_set_up = None
        self._started = False
        unittest.TestSuite([case]).run(self)
        if self._started:
            return
        # unittest reports a set-up that failed or skipped only once, and passes over the other tests that needed it.
        # Those end as the first did.
        if self._outcome.status == "passed":
            vars(self._outcome).update(vars(self._outcome_of_set_up))
        self._outcome_of_set_up = copy.copy(self._outcome)

    def _tear_down_for(self, following: unittest.TestCase | None) -> None:
        """Tears down the class and the module, unless the following test is in them too."""
        previous_class = self._previousTestClass
        if previous_class is None or type(following) is previous_class:
            return
        suite: Any = unittest.TestSuite()
        suite._tearDownPreviousClass(None, self)
        if following is not None and type(following).__module__ == previous_class.__module__:
            # A class with nothing to tear down stands for the module, which is still set up.
            self._previousTestClass = type("Module", (), {"__module__": previous_class.__module__})
            return
        suite._handleModuleTearDown(self)
        self._previousTestClass = None

    # unittest calls the rest.

    def startTest(self, test: Any) -> None:
        """Gives each test of a class the random numbers that it would get alone, just after `setUpClass`."""
        self._started = True
        if self._worker.instructions["in_order"]:
            return
        if self._after_set_up is None:
            self._after_set_up = self._worker.seeder.snapshot()
        else:
            self._worker.seeder.restore(self._after_set_up)

    def addError(self, test: Any, err: Any) -> None:
        _, error, _ = err
        self._outcome.fail(self._worker.project.format_error(error), error)

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        self._outcome.excuse("skipped", reason)

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._outcome.excuse("xfailed", "")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._outcome.fail("Unexpected success", status="xpassed")
