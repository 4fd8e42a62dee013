"""Reports the shared state that the tests of a replay have changed. As an experiment, it can put some of it back."""

from __future__ import annotations

import importlib
import os
import sys
import unittest
from collections import Counter
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any, Callable, Iterator, TypedDict

from ..frames import ProjectCode, caller, is_test_code
from ..seeding import Seeder
from ..snapshots import Difference, Snapshot
from ..snapshots.process import FilesSnapshot, ProcessSnapshot
from ..snapshots.registries import LoggersSnapshot, MocksSnapshot, ModulesSnapshot
from ..snapshots.variables import VariablesSnapshot, own_file
from . import ObservedTest

_MAX_TRACED_CALLS = 500  # of each function, so that a busy one leaves no other unwatched
_GENERATORS = {"random": "python_generator", "numpy.random": "numpy_generator", "torch": "torch_generator"}


class StateOptions(TypedDict, total=False):
    """What to watch, and what to do about it."""

    only: list[str]  # the keys to watch; by default all of the project's state and the process's
    libraries: bool  # watch the public variables of libraries too
    preload: list[str]  # modules to import before the snapshot, since the tests would import them only later
    around_import: str  # watch the import of this file, and not the runs
    put_back: list[str]  # keys
    put_back_from: int  # after the run with this number, counted from 1, and after each later one
    trace: bool  # find the function of the code under test in which each change was made


def start(options: StateOptions, project: ProjectCode, seeder: Seeder) -> StateObserver:
    return StateObserver(options, project, seeder)


class StateObserver:
    """Takes one snapshot before the first test, and compares with it after each."""

    def __init__(self, options: StateOptions, project: ProjectCode, seeder: Seeder) -> None:
        self._options = options
        self._project = project
        self._only = set(options["only"]) if "only" in options else None
        self._temporary = os.environ["TMPDIR"]  # a replay's own
        self._snapshots: list[Snapshot] = []
        self._modules_before: set[str] = set()
        self._runs = 0
        self._is_unittest = False
        self._import_report: dict[str, Any] | None = None
        self._seeded: set[str] = set()  # the keys of the generators that were given a fixed seed
        self._changed_in: dict[str, list[Any]] = {}  # by key: the file, line and name of a function under test
        self._traced_calls: Counter[CodeType] = Counter()
        self._call: tuple[FrameType, set[str]] | None = None  # into the code under test, and the keys changed before it

        apply_seed = seeder.on_seed

        def on_seed(library: str, seed: Any, apply: Callable[[], Any]) -> Any:
            if self._snapshots and seed is not None:
                self._note_seed(_GENERATORS[library], caller())
            return apply_seed(library, seed, apply)

        seeder.on_seed = on_seed

    @contextmanager
    def importing(self, file: str) -> Iterator[None]:
        is_watched = file == self._options.get("around_import")
        if is_watched:
            self._take_snapshots()
        yield
        if is_watched:
            self._import_report = self._compare(may_put_back=True)

    def begin(self, test: ObservedTest) -> None:
        self._is_unittest = test.test_class is not None and issubclass(test.test_class, unittest.TestCase)
        if not self._snapshots:
            self._take_snapshots()
        if self._options.get("trace"):
            sys.setprofile(self._follow_calls)

    def end(self, error: BaseException | None) -> dict[str, Any]:
        if self._options.get("trace"):
            sys.setprofile(None)
        self._runs += 1
        return self._import_report or self._compare(may_put_back=self._runs >= self._options.get("put_back_from", 1))

    def _take_snapshots(self) -> None:
        for name in self._options.get("preload", ()):
            with suppress(Exception):  # only the test may know how to import it
                importlib.import_module(name)
        self._modules_before = set(sys.modules)
        # Where either of two changes explains a failure, the later one is named. So a mock comes after its variable.
        self._snapshots = [
            ProcessSnapshot(self._only),
            VariablesSnapshot(self._project, self._only, self._options.get("libraries", False)),
            LoggersSnapshot(),
            ModulesSnapshot(),
            MocksSnapshot(),
        ]
        if self._only is None:
            self._snapshots.append(FilesSnapshot(self._temporary, self._project.relative))

    def _differences(self) -> list[Difference]:
        differences = [difference for snapshot in self._snapshots for difference in snapshot.differences()]
        if self._only is None:
            return differences
        return [difference for difference in differences if difference.key in self._only]

    def _compare(self, may_put_back: bool) -> dict[str, Any]:
        differences = self._differences()
        for difference in differences:
            if may_put_back and difference.key in self._options.get("put_back", ()):
                with suppress(Exception):  # then the experiment shows that this did not help
                    difference.put_back()
        changed = [self._describe(difference) for difference in differences]
        return {"changed": changed, "unittest": self._is_unittest, "new_modules": self._new_modules()}

    def _describe(self, difference: Difference) -> dict[str, Any]:
        return {
            **difference.facts,
            "key": difference.key,
            "file": own_file(self._project, sys.modules.get(difference.facts.get("module", ""))),
            "seeded": difference.key in self._seeded,
            "changed_in": self._changed_in.get(difference.key),
        }

    def _new_modules(self) -> list[str]:
        """Returns the project's modules and the whole libraries that were imported after the snapshot."""
        if self._only is not None:
            return []
        names = []
        for name, module in list(sys.modules.items()):
            if name in self._modules_before:
                continue
            file = own_file(self._project, module)
            is_library = file is None and "." not in name and not name.startswith("_")
            if is_library or (file and file != self._options.get("around_import")):
                names.append(name)
        return names

    # Who changed it: the test itself, or the code under test.

    def _note_seed(self, key: str, frame: FrameType) -> None:
        self._seeded.add(key)
        self._changed_in.pop(key, None)
        if self._is_under_test(frame):
            self._changed_in[key] = self._place_of(frame)

    def _follow_calls(self, frame: FrameType, event: str, argument: Any) -> None:
        """Compares the state before and after each outermost call into the code under test."""
        if event == "call" and self._call is None and self._is_under_test(frame):
            self._traced_calls[frame.f_code] += 1
            if self._traced_calls[frame.f_code] <= _MAX_TRACED_CALLS:
                self._call = frame, self._changed_keys()
        elif event == "return" and self._call is not None and self._call[0] is frame:
            changed_before = self._call[1]
            changed = self._changed_keys()
            for key in changed - changed_before:
                self._changed_in[key] = self._place_of(frame)
            for key in changed_before - changed:  # as when a context manager ends
                self._changed_in.pop(key, None)
            self._call = None

    def _changed_keys(self) -> set[str]:
        # To draw from a generator is no leak, so for those `_note_seed` decides.
        return {difference.key for difference in self._differences()}.difference(_GENERATORS.values())

    def _is_under_test(self, frame: FrameType) -> bool:
        file = self._project.own_path(frame.f_code.co_filename)
        return file is not None and not is_test_code(file)

    def _place_of(self, frame: FrameType) -> list[Any]:
        code = frame.f_code
        return [
            self._project.own_path(code.co_filename),
            code.co_firstlineno,
            getattr(code, "co_qualname", code.co_name),
        ]
