"""Adds to the report of a quarantined test's failure its text and its real values."""

from __future__ import annotations

import json
import traceback
from typing import Any, Iterator

from pluggy import HookimplMarker

from .draws import digest_of_draws, global_states
from .operands import readings_of
from .process_record import ProcessRecorder

hookimpl = HookimplMarker("pytest")

EVIDENCE = "flakewarden_evidence"  # an attribute of a report, which xdist carries from a worker to its controller


class EvidencePlugin:
    """Runs where the tests do, which under xdist is a worker. It touches only the reports of failed tests."""

    def __init__(self, recorder: ProcessRecorder) -> None:
        self._recorder = recorder
        self._compared: tuple[Any, Any] | None = None
        self._states_before: dict[str, bytes] = {}

    @hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        self._recorder.hide_from_children()  # not earlier: xdist's workers have to inherit it
        yield

    @hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if self._recorder.known_tolerances(item.nodeid) is not None:
            self._states_before = global_states()

    def pytest_assertrepr_compare(self, left: Any, right: Any) -> None:
        self._compared = (left, right)

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        outcome: Any = yield
        compared, self._compared = self._compared, None
        known_tolerances = self._recorder.known_tolerances(item.nodeid)
        if outcome.excinfo or call.excinfo is None or known_tolerances is None:
            return
        report = outcome.get_result()
        if not report.failed:
            return
        error = call.excinfo.value
        readings = readings_of(error, known_tolerances, compared)
        text = report.longreprtext
        if item.config.getoption("tbstyle", "auto") in ("no", "line"):  # these show no statement
            text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        file = getattr(item, "path", None) or item.fspath
        draws = digest_of_draws(self._states_before, error)
        setattr(report, EVIDENCE, json.dumps({"file": str(file), "text": text, "readings": readings, "draws": draws}))
