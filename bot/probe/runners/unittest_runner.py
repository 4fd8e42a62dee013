"""Running unittest and absl tests without pytest."""

from __future__ import annotations

import copy
import importlib
import os
import sys
import unittest
import warnings
from collections import Counter
from fnmatch import fnmatch
from typing import Any, Iterator, NamedTuple

from ..seeding import RandomState
from ..worker import RunOutcome, Worker


class _Test(NamedTuple):
    path: str
    case: unittest.TestCase  # as it was loaded; it is never run itself
    from_load_tests: bool

    def new_case(self) -> unittest.TestCase:
        if self.from_load_tests:  # only that function knows how the case was made
            return copy.copy(self.case)
        return type(self.case)(self.case._testMethodName)


def run(worker: Worker) -> int:
    found = []
    seen: Counter[str] = Counter()
    for path in dict.fromkeys(_files(worker.orders["paths"] or ["."])):
        file = worker.places.relative(path)
        if file in worker.orders["ignore"]:
            continue
        for test in _load(worker, path):
            name = f"{file}::{_name_of(test.case)}"
            seen[name] += 1
            found.append((name if seen[name] == 1 else f"{name}[{seen[name]}]", path, test))
    for tests, seed in worker.rounds(found):
        with warnings.catch_warnings():
            if not sys.warnoptions:
                warnings.simplefilter("default")  # as `python -m unittest` does
            _Round(worker, seed).run(tests)
    return 0


def _name_of(case: unittest.TestCase) -> str:
    if type(case).__module__ in ("doctest", "unittest.case"):  # these wrap a docstring or a function
        return case.id()
    return f"{type(case).__name__}::{case._testMethodName}"


def _files(paths: list[str]) -> Iterator[str]:
    for path in map(os.path.abspath, paths):
        if os.path.isfile(path):
            yield path
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if _may_hold_tests(os.path.join(folder, name)))
            for name in sorted(names):
                if fnmatch(name, "test*.py") or fnmatch(name, "*_test.py"):
                    yield os.path.join(folder, name)


def _may_hold_tests(folder: str) -> bool:
    return not os.path.basename(folder).startswith(".") and not os.path.exists(os.path.join(folder, "pyvenv.cfg"))


def _load(worker: Worker, path: str) -> list[_Test]:
    file = worker.places.relative(path)
    try:
        with worker.importing(path):
            module = _import(path)
            cases = _flatten(unittest.defaultTestLoader.loadTestsFromModule(module))
            return [_Test(path, case, hasattr(module, "load_tests")) for case in cases]
    except unittest.SkipTest as skip:
        worker.send("skipped", file=file, reason=str(skip))
    except Exception as error:
        worker.send("error", file=file, text=worker.places.format(error))
    return []


def _import(path: str) -> Any:
    folder, name = os.path.split(os.path.splitext(path)[0])
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    if folder not in sys.path:
        sys.path.insert(0, folder)
    module = importlib.import_module(name)
    if not os.path.samefile(module.__file__ or "", path):
        raise ImportError(f"the name {name} is taken by {module.__file__}: add an __init__.py beside each")
    return module


def _flatten(suite: Any) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from _flatten(test) if isinstance(test, unittest.TestSuite) else [test]


class _Round(unittest.TestResult):
    """Runs tests as one suite would: a class or a module is set up for its first test, and torn down after its last."""

    def __init__(self, worker: Worker, seed: int) -> None:
        super().__init__()
        self._worker, self._seed = worker, seed
        self._places = worker.places
        self._verdict = RunOutcome()
        self._testRunEntered = True  # tells a suite that it is part of a larger one, so it tears nothing down
        self._previousTestClass: type | None = None
        self._started = False  # whether the current test got past its class's and module's set-up
        self._failed_set_up = RunOutcome()
        self._after_set_up: RandomState | None = None  # the generators, as the current class's set-up left them

    def run(self, tests: list[_Test]) -> None:
        try:
            for test, following in zip(tests, [*tests[1:], None]):
                case = test.new_case()
                with self._worker.run(test.path, case._testMethodName, type(case), self._seed) as self._verdict:
                    self._run_case(case)
                    self._tear_down_for(following.case if following else None)
        finally:
            self._tear_down_for(None)

    def _run_case(self, case: unittest.TestCase) -> None:
        if type(case) is not self._previousTestClass:
            self._after_set_up = None
        self._started = False
        unittest.TestSuite([case]).run(self)
        if self._started:
            return
        # unittest reports a set-up that failed or skipped only once, and passes over the tests that needed it.
        if self._verdict.status == "passed":
            vars(self._verdict).update(vars(self._failed_set_up))
        self._failed_set_up = copy.copy(self._verdict)

    def _tear_down_for(self, following: unittest.TestCase | None) -> None:
        previous = self._previousTestClass
        if previous is None or type(following) is previous:
            return
        suite: Any = unittest.TestSuite()
        suite._tearDownPreviousClass(None, self)
        if following is not None and type(following).__module__ == previous.__module__:
            # A class with nothing to tear down stands for the module, which is still set up.
            self._previousTestClass = type("Module", (), {"__module__": previous.__module__})
            return
        suite._handleModuleTearDown(self)
        self._previousTestClass = None

    def startTest(self, test: Any) -> None:
        """Each test of a class gets the random numbers that it would get alone, just after `setUpClass`."""
        self._started = True
        if self._after_set_up is None:
            self._after_set_up = self._worker.seeder.snapshot()
        else:
            self._worker.seeder.restore(self._after_set_up)

    def addError(self, test: Any, err: Any) -> None:
        self._verdict.fail(self._places.format(err[1]), err[1])

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        self._verdict.excuse("skipped", reason)

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._verdict.excuse("xfailed", "")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._verdict.fail("Unexpected success", status="xpassed")
