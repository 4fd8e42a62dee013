"""The steps of `fix`: measure, decide, patch and verify. It prints nothing, and writes nothing in the project."""

import shlex
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

from bot.fix.loosening import Loosener
from bot.fix.measure.runs import (
    Measurement,
    measure,
    wait_for_failure,
)
from bot.fix.measure.session import MeasuringSession, Progress, no_progress
from bot.fix.model import FixProposal, Refusal, RefusalKind, refused
from bot.fix.tolerances.cpp import fixing as cpp
from bot.settings.load import Settings
from bot.trials.project import open_project
from collectors.records import Signature


@dataclass(frozen=True)
class FixRequest:
    folder: Path
    test: str
    python: str | None = None
    runs: int | None = None  # by default the settings'
    _: KW_ONLY
    platform: str | None = None  # this machine's; with a condition in the settings, only it is loosened
    logged: Sequence[Signature] = ()  # the test's failures in CI, on that platform
    seeds: Sequence[int] = ()  # that once failed
    broken: str | None = None  # why the history calls it broken: then logs alone justify no patch
    command: Sequence[str] | None = None  # a C++ test's binary, with its arguments
    source: str | None = None  # the C++ file, where the log names none
    budget: float | None = None  # seconds
    workers: int | None = None
    timeout: float | None = None


def fix_test(request: FixRequest, settings: Settings, on_progress: Progress | None = None) -> FixProposal:
    """Proposes a patch for one test in Python or C++, or says why there is none."""
    session = MeasuringSession(
        project=open_project(request.folder, request.python, settings),
        settings=settings,
        runs=request.runs or settings.tolerances.runs,
        budget=request.budget,
        workers=request.workers,
        timeout=request.timeout,
        progress=on_progress or no_progress,
    )
    if request.command:
        return cpp.fix_by_running(session, request.test, request.command, request.logged, request.source)

    if request.source or any(cpp.is_from_cpp(signature) for signature in request.logged):
        if request.broken:
            reason = f"It is broken, not flaky. {request.broken}"
            return refused(request.test, Refusal(RefusalKind.BROKEN, reason, "Look for the bug."))
        return cpp.fix_from_logs(session.project.folder, request.test, request.logged, request.source)

    fixer = Fixer(
        session=session,
        name=request.test,
        platform=request.platform,
        logged=request.logged,
        patient=request.runs is None,
    )
    proposal = fixer.fix([request.test], request.seeds)
    if proposal.repeat and request.python:
        return replace(proposal, repeat=f"{proposal.repeat} --python {shlex.quote(request.python)}")
    return proposal


@dataclass(frozen=True, kw_only=True)
class Fixer:
    """Fixes the Python tests that one name stands for: one test, or all the cases of a function."""

    session: MeasuringSession
    name: str
    platform: str | None = None
    logged: Sequence[Signature] = ()
    at_risk: bool = False  # an assertion that came near its limit counts as one that failed
    patient: bool = False  # go on for longer if nothing fails

    def fix(self, tests: Sequence[str], seeds: Sequence[int] = ()) -> FixProposal:
        measurements = self._measure(tests, seeds)
        loosener = Loosener(
            session=self.session, name=self.name, platform=self.platform, logged=self.logged, at_risk=self.at_risk
        )
        return loosener.propose(measurements)

    def _measure(self, tests: Sequence[str], seeds: Sequence[int]) -> list[Measurement]:
        measurements = measure(self.session, tests, seeds)
        if self.patient and len(measurements) == 1:
            measurements = [wait_for_failure(self.session, measurements[0])]
        return measurements
