"""Running unittest and absl tests without pytest."""

from __future__ import annotations

import importlib
import os
import sys
import unittest
from fnmatch import fnmatch
from typing import Any, Iterator

from .worker import Verdict, Worker


def run(worker: Worker) -> None:
    tests = []
    for path in dict.fromkeys(_files(worker.orders["paths"] or ["."])):
        file = worker.places.relative(path)
        if file not in worker.orders["ignore"]:
            for case in _load(worker, path):
                tests.append((f"{file}::{type(case).__name__}::{case._testMethodName}", path, (path, case)))
    for (path, case), seed in worker.requests(tests):
        kind, name = type(case), case._testMethodName
        with worker.run(path, name, kind, seed) as verdict:
            # A suite of one also sets up and tears down the class and the module.
            unittest.TestSuite([kind(name)]).run(_Result(worker, verdict))
    worker.send("done")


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


def _load(worker: Worker, path: str) -> list[unittest.TestCase]:
    file = worker.places.relative(path)
    try:
        with worker.importing(path):
            return list(_flatten(unittest.defaultTestLoader.loadTestsFromModule(_import(path))))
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


class _Result(unittest.TestResult):
    def __init__(self, worker: Worker, verdict: Verdict) -> None:
        super().__init__()
        self._places, self._verdict = worker.places, verdict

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
