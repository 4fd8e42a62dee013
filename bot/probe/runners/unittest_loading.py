"""Finds and imports unittest's and absl's tests, where there is no pytest to do it."""

from __future__ import annotations

import copy
import importlib
import os
import re
import sys
import unittest
from collections import Counter
from typing import Any, Iterator, NamedTuple

from ..worker import FoundTest, Worker

# The rule of `collectors.test_ids.is_test_file`, which the probe cannot import. A test holds the two together.
_TEST_FILE = re.compile(r"(?:test.*|.*_(?:unit)?tests?)\.py")


class LoadedTest(NamedTuple):
    """A test as it was loaded. Its `case` is never run itself: each run gets a new one."""

    path: str
    case: unittest.TestCase
    from_load_tests: bool

    def parts(self) -> list[object]:
        if self.from_load_tests:
            return [self.case]  # which may hold anything
        cls = type(self.case)
        set_up_module = getattr(sys.modules.get(cls.__module__), "setUpModule", None)
        return [cls, getattr(cls, self.case._testMethodName, self.case), set_up_module]

    def new_case(self) -> unittest.TestCase:
        if self.from_load_tests:  # only that function knows how the case was made
            return copy.copy(self.case)
        return type(self.case)(self.case._testMethodName)


def find_tests(worker: Worker) -> list[FoundTest]:
    """Imports the files that the worker was given. The item of each test is a `LoadedTest`."""
    found = []
    times_seen: Counter[str] = Counter()
    paths = worker.instructions["paths"] or ["."]
    for path in dict.fromkeys(_test_files(paths)):
        file = worker.project.relative(path)
        if file in worker.instructions["ignore"]:
            continue
        for test in _load(worker, path):
            test_id = f"{file}::{_name_of(test.case)}"
            times_seen[test_id] += 1
            if times_seen[test_id] > 1:  # `load_tests` may add one method several times
                test_id += f"[{times_seen[test_id]}]"
            found.append(FoundTest(id=test_id, path=path, item=test, parts=test.parts))
    return found


def is_test_file(name: str) -> bool:
    """Says whether a file is named as tests are: `test_a.py`, `a_test.py`, `a_tests.py` or `a_unittest.py`."""
    return _TEST_FILE.fullmatch(name) is not None


def _test_files(paths: list[str]) -> Iterator[str]:
    """Yields each file that is named, whatever it is called, and the files of tests in each folder."""
    for path in map(os.path.abspath, paths):
        if os.path.isfile(path):
            yield path
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = sorted(name for name in subfolders if _may_hold_tests(os.path.join(folder, name)))
            for name in sorted(names):
                if is_test_file(name):
                    yield os.path.join(folder, name)


def _may_hold_tests(folder: str) -> bool:
    is_hidden = os.path.basename(folder).startswith(".")
    is_virtual_environment = os.path.exists(os.path.join(folder, "pyvenv.cfg"))
    return not is_hidden and not is_virtual_environment


def _load(worker: Worker, path: str) -> list[LoadedTest]:
    """Returns a file's tests. A file that fails or skips itself is reported, and has none."""
    file = worker.project.relative(path)
    try:
        with worker.importing(path):
            module = _import(path)
            suite = unittest.defaultTestLoader.loadTestsFromModule(module)
            from_load_tests = hasattr(module, "load_tests")
            return [LoadedTest(path, case, from_load_tests) for case in _flatten(suite)]
    except unittest.SkipTest as skip:
        worker.send({"event": "skipped", "file": file, "reason": str(skip)})
    except Exception as error:
        worker.send({"event": "error", "file": file, "text": worker.project.format_error(error)})
    return []


def _import(path: str) -> Any:
    """Imports a file under its full name, from the folder above its outermost package."""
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
        if isinstance(test, unittest.TestSuite):
            yield from _flatten(test)
        else:
            yield test


def _name_of(case: unittest.TestCase) -> str:
    if type(case).__module__ in ("doctest", "unittest.case"):  # these wrap a docstring or a function
        return case.id()
    return f"{type(case).__name__}::{case._testMethodName}"
