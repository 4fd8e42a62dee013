"""Watches `unittest.main`, and so `python -m unittest` and absl: whether all tests ran, and how they failed."""

from __future__ import annotations

import functools
import sys
import traceback
import unittest
from typing import Any, Callable, Iterator

from .draws import digest_of_draws, global_states
from .endings import is_inside_a_try
from .operands import readings_of
from .process_record import ProcessRecorder

__unittest = True  # unittest leaves this module's frames out of its tracebacks


def attach(main_module: Any, recorder: ProcessRecorder) -> None:
    run_tests = main_module.TestProgram.runTests

    @functools.wraps(run_tests)
    def run_watched_tests(program: Any) -> None:
        if recorder.runner is not None:  # a test is running tests of its own
            run_tests(program)
            return
        watcher = _Watcher(recorder)
        watcher.begin(program)
        try:
            run_tests(program)
        except SystemExit:
            watcher.end(program)
            raise
        watcher.end(program)

    main_module.TestProgram.runTests = run_watched_tests


class _Watcher:
    def __init__(self, recorder: ProcessRecorder) -> None:
        self._recorder = recorder
        # By the id of a result, since a test may run others with a result of its own.
        self._failures: dict[int, list[dict[str, Any]]] = {}
        self._passed: dict[int, list[str]] = {}
        self._states_before: dict[str, bytes] = {}

    def begin(self, program: Any) -> None:
        self._recorder.begin("unittest")
        self._recorder.hide_from_children()
        if self._recorder.only:
            wanted = [test for test in _tests_in(program.test) if test.id() == self._recorder.only]
            program.test = unittest.TestSuite(wanted)
        self._check_what_follows(program)
        _before("startTest", self._note_start)
        _before("addSuccess", self._note_pass)
        _before("addFailure", self._note_failure)
        _before("addError", self._note_failure)
        _before("addSubTest", self._note_subtest)

    def _check_what_follows(self, program: Any) -> None:
        callers = [(frame, frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(sys._getframe())]
        is_absl = any(module == "absl.testing.absltest" for _, module in callers)  # it exits with their status itself
        if not program.exit and not is_absl:
            self._recorder.objections.append("unittest was called with exit=False, so more may follow it")
        if any(module == "__main__" and is_inside_a_try(frame) for frame, module in callers):
            self._recorder.objections.append("unittest was called inside a `try`, so more may follow it")

    def end(self, program: Any) -> None:
        result = getattr(program, "result", None)
        if result is None:  # something exited in the middle of the run
            return
        recorder = self._recorder
        recorder.failures = self._failures.get(id(result), [])
        recorder.passed = self._passed.get(id(result), [])
        if result.shouldStop:
            recorder.objections.append("the run was told to stop at its first failure")
        if result.unexpectedSuccesses:
            recorder.objections.append("a test that is expected to fail passed")
        if len(result.failures) + len(result.errors) != len(recorder.failures):
            recorder.objections.append("this runner keeps its failures in a way that cannot be watched")
        recorder.end()

    def _note_start(self, _result: Any, test: Any) -> None:
        if self._recorder.known_tolerances(_name_of(test)) is not None:
            self._states_before = global_states()

    def _note_pass(self, result: Any, test: Any) -> None:
        if self._recorder.known_tolerances(_name_of(test)) is not None:
            self._passed.setdefault(id(result), []).append(_name_of(test))

    def _note_subtest(self, result: Any, test: Any, _subtest: Any, error: Any) -> None:
        if error is not None:
            self._note_failure(result, test, error)

    def _note_failure(self, result: Any, test: Any, error: Any) -> None:
        failure = {"test": _name_of(test), "runner_id": test.id()}
        self._failures.setdefault(id(result), []).append(failure)
        known_tolerances = self._recorder.known_tolerances(_name_of(test))
        if known_tolerances is not None:
            failure.update(
                _evidence(test, error[1], known_tolerances), draws=digest_of_draws(self._states_before, error[1])
            )


def _evidence(test: Any, error: BaseException, known_tolerances: dict[str, float]) -> dict[str, Any]:
    functions = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
    return {
        "file": getattr(sys.modules.get(type(test).__module__), "__file__", None),
        "is_in_set_up": "setUp" in functions,
        "text": "".join(traceback.format_exception(type(error), error, error.__traceback__)),
        "readings": readings_of(error, known_tolerances),
    }


def _before(method_name: str, note: Callable[..., object]) -> None:
    """Before, because unittest then cuts the assertion's own frames off the traceback."""
    method = getattr(unittest.TestResult, method_name)

    @functools.wraps(method)
    def noted(result: Any, *args: Any) -> Any:
        note(result, *args)
        return method(result, *args)

    setattr(unittest.TestResult, method_name, noted)


def _name_of(test: Any) -> str:
    """As the log's reader spells it. A class's failed set-up is no test, and has only a description."""
    method = getattr(test, "_testMethodName", None)
    if method is None:
        return str(test)
    names = [type(test).__module__, type(test).__qualname__, method]
    return "::".join(name for name in names if name != "__main__")


def _tests_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestSuite):
        for part in suite:
            yield from _tests_in(part)
    else:
        yield suite
