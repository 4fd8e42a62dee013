"""Reports which assertions a run reaches and what it gives them, and plants faults. `bot/verify/observed.py` reads it.

A *target* is a place where a fault can be planted: a value in an assertion, or the result of one of the project's
functions that the test calls. The options are `calls`, whether to watch those calls; `faults`: for each seed, the
faults of its first run, its second and so on; and `turns`, a folder in which the processes count those runs.
"""

from __future__ import annotations

import builtins
import inspect
import os
import re
import sys
import threading
from contextlib import contextmanager, suppress
from typing import Any, Callable, Iterator

from ..checking.rewriting import HOOK, rewrite
from ..checking.threads import ThreadCounter
from ..checking.values import summarize, with_fault
from ..edited_sources import TEST_CODE_REWRITES
from ..frames import ProjectCode, is_test_code
from ..seeding import Seeder
from . import ObservedTest

__unittest = True  # unittest leaves this module's frames out of its tracebacks
__tracebackhide__ = True  # and so does pytest

_MAX_DESCRIBED_CALLS = 20  # of one target in one run
_SEED_PARAMETER = re.compile(r"seed|random_state")


def start(options: dict[str, Any], project: ProjectCode, seeder: Seeder) -> CheckObserver:
    observer = CheckObserver(options, project, seeder)
    setattr(builtins, HOOK, observer)
    TEST_CODE_REWRITES.append(lambda tree, file: rewrite(tree, file, options["calls"]))
    return observer


class _OpenChecks(threading.local):
    def __init__(self) -> None:
        self.stack: list[_Check] = []


class _Check:
    """One execution of an assertion. A helper that asserts is not counted itself: the assertions in it are."""

    def __init__(self, record: dict[str, Any], stack: list[_Check]) -> None:
        self._record = record
        self._stack = stack
        self._is_helper = False

    def __enter__(self) -> None:
        for outer in self._stack:
            # The parts of `assert a and b` are entered together, and share a line.
            outer._is_helper |= outer._record["line"] != self._record["line"]
        self._stack.append(self)

    def __exit__(self, error_type: type[BaseException] | None, *_: Any) -> None:
        self._stack.remove(self)
        if not self._is_helper:
            self._record["calls"] += 1
            self._record["failed"] |= error_type is not None


class CheckObserver:
    """The observer, and the object that rewritten source calls: see bot/probe/checking/rewriting.py."""

    def __init__(self, options: dict[str, Any], project: ProjectCode, seeder: Seeder) -> None:
        self._options = options
        self._project = project
        self._seeder = seeder
        self._watches_closely = options["calls"] and not options["faults"]
        self._open = _OpenChecks()
        self._threads = ThreadCounter()
        self._forget_run()

    def _forget_run(self) -> None:
        self._checks: dict[tuple[str, int, str], dict[str, Any]] = {}
        self._targets: dict[str, dict[str, Any]] = {}
        self._results: dict[int, tuple[Any, dict[str, Any]]] = {}  # by id: each is kept, so that its id is not reused
        self._caught: dict[str, str] = {}
        self._fault: dict[str, Any] | None = None
        self._planted = False
        self._passes_seed = False

    def begin(self, test: ObservedTest) -> None:
        self._forget_run()
        if self._watches_closely:
            self._threads.begin()
        self._seed = os.environ["FLAKEWARDEN_SEED"]
        self._parameters = {name: _plain(value) for name, value in test.parameters.items()}
        self._randomness = self._seeder.usage() if self._watches_closely else None
        if faults := self._options["faults"].get(self._seed):
            turns = os.open(os.path.join(self._options["turns"], self._seed), os.O_CREAT | os.O_WRONLY | os.O_APPEND)
            self._fault = faults[os.fstat(turns).st_size % len(faults)]
            os.write(turns, b".")
            os.close(turns)

    def end(self, error: BaseException | None) -> dict[str, Any]:
        if self._watches_closely:
            self._threads.end()
        report = {
            "checks": [check for check in self._checks.values() if check["calls"]],
            "targets": self._targets,
            "caught": self._caught,
            "parameters": self._parameters,
            "drew": self._watches_closely and self._seeder.usage() != self._randomness,
            "passes_seed": self._passes_seed,
            "threads": self._threads.peak,
            "threads_started": self._threads.started,
            "planted": self._planted,
        }
        self._forget_run()
        return report

    # Rewritten source calls the next four.

    def check(self, file: str, line: int, code: str, subject: str) -> _Check:
        new = {"file": file, "line": line, "code": code, "subject": subject, "calls": 0, "failed": False}
        return _Check(self._checks.setdefault((file, line, code), new), self._open.stack)

    @contextmanager
    def guard(self, place: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._caught[place] = type(error).__name__
            raise

    def __getitem__(self, tap: tuple[str, str, int, Any]) -> Any:
        role, name, line, value = tap
        file = self._project.own_path(sys._getframe(1).f_code.co_filename)
        self._target(name, role, f"{file}:{line}")
        return self._pass_on(name, value)

    def callee(self, function: Any) -> Any:
        """Returns what to call in place of a function: itself, unless it is the project's."""
        home = None
        with suppress(Exception):
            home = self._home_of(function)
        if home is None:
            return function
        name = getattr(function, "__qualname__", type(function).__name__)

        def call(*args: Any, **keywords: Any) -> Any:
            target = self._target(name, "result", home)
            if target["calls"] < _MAX_DESCRIBED_CALLS and not self._fault:
                with suppress(Exception):
                    self._note_arguments(target, function, args, keywords)
            result = self._pass_on(name, function(*args, **keywords))
            if target["calls"] > _MAX_DESCRIBED_CALLS:
                return result
            self._note_use_of_results([*args, *keywords.values()], target, function, result)
            if not isinstance(result, (int, str, type(None))):
                for part in (result, *(result if isinstance(result, tuple) else ())):
                    self._results[id(part)] = part, target
            return result

        return call

    def _home_of(self, function: Callable[..., Any]) -> str | None:
        """Returns the file of a function of the project's. Classes and assertions give no result to check."""
        if inspect.isclass(function) or "assert" in getattr(function, "__name__", ""):
            return None
        if not hasattr(function, "__qualname__"):  # an object that can be called
            function = type(function)
        path = getattr(sys.modules.get(function.__module__), "__file__", None)
        return self._project.own_path(path) if path else None

    def _target(self, name: str, role: str, place: str) -> dict[str, Any]:
        return self._targets.setdefault(name, {"role": role, "place": place, "calls": 0})

    def _note_arguments(self, target: dict[str, Any], function: Any, args: Any, keywords: dict[str, Any]) -> None:
        summary = summarize([*args, *keywords.values()])
        target["arguments"] = hash((target.get("arguments", 0), summary.digest))
        target["argument_size"] = target.get("argument_size", 0) + summary.size
        for name, value in inspect.signature(function).bind(*args, **keywords).arguments.items():
            self._passes_seed |= isinstance(value, int) and bool(_SEED_PARAMETER.search(name))

    def _note_use_of_results(self, arguments: list[Any], callee: dict[str, Any], function: Any, result: Any) -> None:
        """Notes what became of earlier results that the test handed to one of the project's functions."""
        for argument in arguments:
            _, maker = self._results.get(id(argument), (None, None))
            if maker is None or maker is callee:
                continue
            if is_test_code(maker["place"]):
                maker["is_input"] = True
            elif is_test_code(callee["place"]):
                continue  # what a test hands to a helper of its own may well be the result under test
            elif result is None and _has_assertion(function):  # a project may keep `close(a, b)` among its own code
                maker["is_judged"] = True
            else:
                maker["is_input"] = True

    def _pass_on(self, name: str, value: Any) -> Any:
        """Notes a target's value. Returns it, with this run's fault if that belongs here."""
        target = self._targets.get(name)
        if target is None:  # a thread has outlived its run
            return value
        target["calls"] += 1
        # Whatever the value is, a failure to describe or copy it must not become the test's.
        with suppress(Exception):
            fault = self._fault
            if target["calls"] == 1 and not fault:
                target.update(summarize(value)._asdict())
            if fault and fault["target"] == name and fault["first_call"] <= target["calls"] <= fault["last_call"]:
                faulty = with_fault(value, fault["kind"], fault["amount"], int(self._seed))
                self._planted |= faulty is not value
                return faulty
        return value


def _has_assertion(function: Any) -> bool:
    with suppress(Exception):  # it may have no source
        return "assert" in inspect.getsource(function).lower()
    return False


def _plain(parameter: Any) -> Any:
    """Returns a parameter as a number or a name, or None if it has neither."""
    if isinstance(parameter, (int, float, str)):
        return parameter
    return str(getattr(parameter, "__name__", None) or getattr(parameter, "name", ""))
