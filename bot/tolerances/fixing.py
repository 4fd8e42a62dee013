"""The steps of `fix`: measure, decide, patch and verify. It prints nothing, and writes nothing in the project."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from pathlib import Path

from bot.settings.load import Settings
from bot.sourcecode.errors import CannotEdit
from bot.tolerances import explanation
from bot.tolerances.cpp import fixing as cpp
from bot.tolerances.decide.decision import judge, refuse_too_few_runs
from bot.tolerances.decide.estimate import Estimate
from bot.tolerances.measure.runs import (
    MAX_RUNS_FACTOR,
    MIN_RUNS,
    Measurement,
    measure,
    wait_for_failure,
    with_least_runs,
    with_seeds,
)
from bot.tolerances.measure.session import MeasuringSession, Progress, no_progress
from bot.tolerances.measure.verifying import NotVerified, Verifier
from bot.tolerances.model import FixDecision, FixProposal, Refusal, RefusalKind, refused
from bot.tolerances.patch.call_path import family_of
from bot.tolerances.patch.edits import apply_changes, diff_of
from bot.tolerances.patch.planning import Loosening, plan_changes
from bot.trials.project import open_project
from collectors.records import Signature

# A few runs can settle that a test is broken, or gives a NaN. They cannot settle what its errors look like.
_SETTLED_BY_FEW_RUNS = (
    RefusalKind.NAN,
    RefusalKind.SHAPE,
    RefusalKind.INTEGERS,
    RefusalKind.EXCEPTION,
    RefusalKind.GRADIENT,
    RefusalKind.WRONG_GRADIENT,
    RefusalKind.BROKEN,
    RefusalKind.CANNOT_EDIT,
)
_VERIFYING_SHARE = 0.9  # of the time that is left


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


@dataclass(frozen=True)
class _Attempt:
    proposal: FixProposal
    failed_seeds: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by test: fresh ones that the patch failed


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
        first_fresh_seed = max(MAX_RUNS_FACTOR * self.session.runs, MIN_RUNS) + 1
        attempt = self._attempt(measurements, first_fresh_seed)
        if attempt.failed_seeds:
            # Fresh runs showed something new. It is evidence like the rest, and may well be a jump.
            measurements = self._measure_again(measurements, attempt.failed_seeds)
            attempt = self._attempt(measurements, first_fresh_seed + self.session.runs)
        return explanation.with_counts(attempt.proposal, measurements)

    def _attempt(self, measurements: Sequence[Measurement], first_fresh_seed: int) -> _Attempt:
        """Decides on each test, and patches only if none of them is refused."""
        loosenings = []
        for measurement in measurements:
            decision = self._decide(measurement, is_only_test=len(measurements) == 1)
            if isinstance(decision, Refusal):
                return _Attempt(self._refuse(measurement, decision))
            loosenings += [Loosening(measurement, estimate) for estimate in decision]
        if not loosenings:
            return _Attempt(explanation.not_reproduced(self.name, measurements, self.logged))
        return self._patch_and_verify(loosenings, first_fresh_seed)

    # Step 1: measure.

    def _measure(self, tests: Sequence[str], seeds: Sequence[int]) -> list[Measurement]:
        measurements = measure(self.session, tests, seeds)
        if self.patient and len(measurements) == 1:
            measurements = [wait_for_failure(self.session, measurements[0])]
        if self.session.runs < MIN_RUNS:
            measurements = [self._with_enough_runs(measurement) for measurement in measurements]
        return measurements

    def _with_enough_runs(self, measurement: Measurement) -> Measurement:
        """Adds runs where fewer were asked for than a decision on the errors' shape needs."""
        if not measurement.runs:
            return measurement
        decision = self._judge(measurement, self.logged)
        if isinstance(decision, Refusal) and decision.kind in _SETTLED_BY_FEW_RUNS:
            return measurement
        if not decision:
            return measurement  # there is nothing to loosen
        return with_least_runs(self.session, measurement)

    def _measure_again(self, earlier: Sequence[Measurement], seeds: Mapping[str, Sequence[int]]) -> list[Measurement]:
        measurements = []
        for measurement in earlier:
            if measurement.test in seeds:
                measurement = with_seeds(self.session, measurement, seeds[measurement.test])
            measurements.append(measurement)
        return measurements

    # Step 2: decide.

    def _decide(self, measurement: Measurement, is_only_test: bool) -> list[Estimate] | Refusal:
        if not measurement.runs:
            return []
        # A log cannot be set against a case that it may not be about.
        logged = self.logged if is_only_test or measurement.failures else ()
        decision = self._judge(measurement, logged)
        if isinstance(decision, Refusal) or not decision:
            return decision
        return refuse_too_few_runs(measurement) or decision

    def _judge(self, measurement: Measurement, logged: Sequence[Signature]) -> list[Estimate] | Refusal:
        return judge(measurement, logged, partial(family_of, finder=self.session.finder), at_risk=self.at_risk)

    def _refuse(self, measurement: Measurement, refusal: Refusal, evidence: Sequence[str] = ()) -> FixProposal:
        proposal = replace(refused(self.name, refusal), evidence=tuple(evidence))
        return explanation.with_repeat_command(proposal, measurement)

    # Steps 3 and 4: patch and verify.

    def _patch_and_verify(self, loosenings: Sequence[Loosening], first_fresh_seed: int) -> _Attempt:
        session = self.session
        evidence = explanation.describe_errors(loosenings, self.logged)
        measurements = list({loosening.measurement.test: loosening.measurement for loosening in loosenings}.values())
        current = measurements[0]  # the test that a refusal is about
        try:
            plan = plan_changes(session, loosenings, self.platform)
            texts = apply_changes(session.read, plan.changes, session.settings)
            verifier = Verifier(session, plan, texts)
            for index, current in enumerate(measurements):
                tests_left = len(measurements) - index
                evidence += verifier.check_test(current, first_fresh_seed, _VERIFYING_SHARE / tests_left)
            evidence += verifier.check_siblings()
        except CannotEdit as error:
            return _Attempt(self._refuse(current, explanation.not_edited(error, loosenings), evidence))
        except NotVerified as error:
            proposal = self._refuse(current, explanation.not_verified(error, loosenings), evidence)
            return _Attempt(proposal, {current.test: error.seeds} if error.seeds else {})

        patch = FixProposal(
            test=self.name,
            decision=FixDecision.PATCH,
            reason=explanation.why_patched(loosenings),
            verified=True,
            evidence=(*evidence, *dict.fromkeys(plan.notes)),
            changes=tuple(plan.changes),
            diff=diff_of(session.read, texts),
            texts=texts,
            originals=session.originals,
        )
        return _Attempt(explanation.with_repeat_command(patch, measurements[0]))
