"""Watches pytest: whether every selected test ran, how each failure came about, and who set the exit status."""

from __future__ import annotations

import inspect
import json
import os
import re
import sys
from collections import Counter
from types import CodeType, FrameType
from typing import Any, Iterator

from pluggy import HookimplMarker

from .endings import can_fail_a_green_run, exits_with_the_result, is_inside_a_try
from .process_record import ProcessRecorder
from .pytest_evidence import EVIDENCE, EvidencePlugin
from .pytest_rerun import RerunPlugin

hookimpl = HookimplMarker("pytest")

_CLOSING_HOOKS = ("pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure")


def attach(config_module: Any, recorder: ProcessRecorder) -> None:
    """Adds the plugin to the first configuration that this process makes. A later one belongs to a test."""
    get_config = config_module.get_config

    def get_watched_config(*args: Any, **keywords: Any) -> Any:
        config_module.get_config = get_config
        config = get_config(*args, **keywords)
        if recorder.runner is None:
            config.pluginmanager.register(EvidencePlugin(recorder), "flakewarden-evidence")
            config.pluginmanager.register(_Session(recorder, _caller_of_pytest()), "flakewarden-session")
            if recorder.only:
                config.pluginmanager.register(RerunPlugin(recorder.only, recorder.scratch), "flakewarden-rerun")
        return config

    config_module.get_config = get_watched_config


def _caller_of_pytest() -> FrameType | None:
    """The frame that called `pytest.main`. None if pytest is the program."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("_pytest."):
        if frame.f_code.co_name.endswith("console_main"):
            return None
        frame = frame.f_back
    return frame


def _closing_hooks(config: Any) -> Iterator[CodeType]:
    """Those of the project and its plugins."""
    for name in _CLOSING_HOOKS:
        for hook in getattr(config.hook, name).get_hookimpls():
            code = getattr(inspect.unwrap(hook.function), "__code__", None)
            if code and not _is_pytests_own(hook.function.__module__ or ""):
                yield code


def _is_pytests_own(module: str) -> bool:
    return module.startswith(("_pytest.", "xdist.", __package__))


def _as_printed(config: Any, test: str) -> str:
    """A test's id starts at pytest's rootdir, and its logs start at the folder in which it was called."""
    file, separator, rest = test.partition("::")
    path = os.path.relpath(os.path.join(str(config.rootpath), file), str(config.invocation_params.dir))
    return path.replace(os.sep, "/") + separator + rest


class _Session:
    """Runs in the process that gives the exit status."""

    def __init__(self, recorder: ProcessRecorder, caller: FrameType | None) -> None:
        self._recorder = recorder
        self._caller = caller
        self._session: Any = None
        self._selected: list[str] = []
        self._finished: Counter[str] = Counter()
        self._failed_reports = 0
        self._failed_tests: set[str] = set()
        self._bad_tries: list[Any] = []
        self._status_was_set = False
        self._askers: set[CodeType] = set()  # of how many tests have failed

    def _object(self, reason: str) -> None:
        self._recorder.objections.append(reason)

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        if hasattr(config, "workerinput"):
            config.pluginmanager.unregister(self)
            yield
            return
        self._recorder.begin("pytest")
        outcome: Any = yield
        if outcome.excinfo:
            self._object(f"pytest ended with {outcome.excinfo[0].__name__}")
        elif self._session is not None and self._failed_tests:  # no other run can be excused
            self._check_the_run(self._session)
            self._check_what_follows(config)
        self._recorder.failures = [
            self._describe(config, report) for report in self._bad_tries if report.nodeid in self._failed_tests
        ]
        self._recorder.end()

    @hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session

        def set_status(owner: Any, status: int) -> None:
            vars(owner)["exitstatus"] = status
            if owner is session:
                self._note_status(sys._getframe(1))

        def get_count(owner: Any) -> Any:
            asker = sys._getframe(1)
            if owner is session and not _is_pytests_own(asker.f_globals.get("__name__", "")):
                self._askers.add(asker.f_code)
            return vars(owner)["testsfailed"]

        def set_count(owner: Any, count: int) -> None:
            vars(owner)["testsfailed"] = count

        # With a test failed the status is 1 already, so only the act of setting it shows that a plugin objects too.
        type(session).exitstatus = property(lambda owner: vars(owner)["exitstatus"], set_status)
        type(session).testsfailed = property(get_count, set_count)

    def _note_status(self, setter: FrameType) -> None:
        error = sys.exc_info()[1]
        if setter.f_code.co_name != "wrap_session" or self._status_was_set:
            self._object(f"the exit status was also set at {setter.f_code.co_filename}:{setter.f_lineno}")
        elif error is not None:
            self._object(f"the run was stopped by {type(error).__name__}: {error}")
        self._status_was_set = True

    @hookimpl(trylast=True)
    def pytest_collection_finish(self, session: Any) -> None:
        self._selected = [item.nodeid for item in session.items]

    @hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._selected = list(ids)

    @hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        if error:
            self._object(f"a worker went down: {error}")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._failed_reports += 1
            self._object(f"{report.nodeid or 'the suite'} could not be collected")

    @hookimpl(tryfirst=True)  # as pytest counts, before a reporter changes an outcome
    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")  # it has its test's id, though that may yet be skipped
        is_expected = hasattr(report, "wasxfail")
        if report.failed and not is_expected:
            self._failed_reports += 1
            if not self._only_sums_up_subtests(report):
                self._bad_tries.append(report)
            self._failed_tests.add(report.nodeid)
        elif report.skipped and self._failed_tests:
            self._note_skip(report)
        elif report.outcome == "rerun":
            self._bad_tries.append(report)
        elif report.when == "call" and report.passed and not is_subtest and not is_expected:
            self._note_pass(report.nodeid)

    def _only_sums_up_subtests(self, report: Any) -> bool:
        is_summary = isinstance(report.longrepr, str) and report.longrepr.startswith("contains ")
        return is_summary and report.nodeid in self._failed_tests

    def _note_skip(self, report: Any) -> None:
        """Plugins that make one test depend on another name that one as their reason."""
        reason = f"{getattr(report, 'wasxfail', '')} {report.longrepr[-1] if type(report.longrepr) is tuple else ''}"
        words = set(re.findall(r"\w+", reason))
        for failed in self._failed_tests:
            if failed != report.nodeid and failed.partition("[")[0].rpartition("::")[2] in words:
                self._object(f"{report.nodeid} was not run, because {failed} had failed")

    def _note_pass(self, test: str) -> None:
        if self._recorder.known_tolerances(test) is not None:
            self._recorder.passed.append(_as_printed(self._session.config, test))

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._finished[nodeid] += 1

    def _check_the_run(self, session: Any) -> None:
        unrun = Counter(self._selected) - self._finished
        if unrun:
            self._object(f"{len(unrun)} of the selected tests did not run, such as {next(iter(unrun))}")
        if session.testsfailed != self._failed_reports:
            self._object("a plugin counted a failure that is no test's, as pytest-cov does for too little coverage")

    def _check_what_follows(self, config: Any) -> None:
        """Checks that are made only when all tests pass were not made."""
        if self._caller and (is_inside_a_try(self._caller) or not exits_with_the_result(self._caller)):
            place = f"{self._caller.f_code.co_filename}:{self._caller.f_lineno}"
            self._object(f"{place} goes on after pytest. Write `sys.exit(pytest.main(...))`, or run pytest itself")
        for code in [*self._askers, *_closing_hooks(config)]:
            if can_fail_a_green_run(code, config.option):
                place = f"{code.co_name} in {code.co_filename}"
                self._object(f"{place} can fail the run, and first asks whether a test did")
        coverage = getattr(config.pluginmanager.get_plugin("_cov"), "options", None)
        if coverage and coverage.no_cov_on_fail and coverage.cov_fail_under:
            self._object("--no-cov-on-fail has put off the check of coverage")
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if terminal and hasattr(config.option, "max_warnings"):  # since pytest 9.1
            allowed = config.option.max_warnings
            allowed = config.getini("max_warnings") if allowed is None else allowed
            if allowed not in (None, "") and len(terminal.stats.get("warnings", [])) > int(allowed):
                self._object("there are more warnings than max_warnings allows")

    def _describe(self, config: Any, report: Any) -> dict[str, Any]:
        return {
            "test": _as_printed(config, report.nodeid),
            "runner_id": report.nodeid,
            "is_in_set_up": report.when == "setup",
            **json.loads(getattr(report, EVIDENCE, "{}")),
        }
