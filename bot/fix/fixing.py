"""The steps of `fix`: measure, find the cause, and try its remedy. It prints nothing, and writes nothing."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

from bot.fix import explanation
from bot.fix.causes.diagnosis import diagnose
from bot.fix.causes.inputs import with_offending_values
from bot.fix.causes.replays import Replayer
from bot.fix.loosening import Loosener
from bot.fix.measure.runs import (
    Measurement,
    measure,
    wait_for_failure,
    with_more_hash_seeds,
)
from bot.fix.measure.session import MeasuringSession, Progress, no_progress
from bot.fix.model import FixDecision, FixProposal, Refusal, RefusalKind, refused
from bot.fix.order.remedy import fix_order
from bot.fix.pinning import pin_seed
from bot.fix.tolerances.cpp import fixing as cpp
from bot.settings.load import Settings
from bot.trials.model import Trial
from bot.trials.project import open_project
from collectors.records import Signature

OnMeasured = Callable[[Sequence[Measurement]], None]  # is given the runs of the tests as they are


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
    offset_seeds: bool = False  # vary the seeds that the test sets itself
    pin_seed: bool = False  # where there is no remedy, hide the flake with a seed
    command: Sequence[str] | None = None  # a C++ test's binary, with its arguments
    source: str | None = None  # the C++ file, where the log names none
    budget: float | None = None  # seconds
    workers: int | None = None
    timeout: float | None = None
    on_measured: OnMeasured | None = None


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
        offset_seeds=request.offset_seeds,
        pin_seed=request.pin_seed,
        on_measured=request.on_measured,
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
    offset_seeds: bool = False
    pin_seed: bool = False
    on_measured: OnMeasured | None = None

    def fix(self, tests: Sequence[str], seeds: Sequence[int] = ()) -> FixProposal:
        measurements = self._measure(tests, seeds)
        if self.on_measured:
            self.on_measured(measurements)
        proposal = self._refuse_by_cause(measurements) or self._try_remedies(measurements)
        if self.pin_seed:
            return self._pin_seed(proposal, measurements)
        return proposal

    # Step 1: measure the test alone.

    def _measure(self, tests: Sequence[str], seeds: Sequence[int]) -> list[Measurement]:
        measurements = measure(self.session, tests, seeds, offset_seeds=self.offset_seeds)
        if self.logged and not self.offset_seeds and any(map(_passes_with_own_seed, measurements)):
            # CI saw what the test's own seed does not give here. Other seeds stand in for the other machine.
            measurements = measure(self.session, tests, seeds, offset_seeds=True)
        if len(measurements) != 1 or self.at_risk:
            return measurements
        [measurement] = measurements
        if self.patient:
            measurement = wait_for_failure(self.session, measurement)
        return [with_more_hash_seeds(self.session, measurement)]

    # Step 2: look for the causes that have no remedy.

    def _refuse_by_cause(self, measurements: Sequence[Measurement]) -> FixProposal | None:
        for measurement in measurements:
            if refusal := diagnose(Replayer(self.session, measurement), self.logged, self.at_risk):
                proposal = explanation.with_repeat_command(refused(self.name, refusal), measurement)
                return explanation.with_counts(proposal, measurements)
        return None

    # Step 3: the remedies. Each may still refuse.

    def _try_remedies(self, measurements: Sequence[Measurement]) -> FixProposal:
        fails_alone = any(measurement.fails_as_written for measurement in measurements)
        ruled_out: list[str] = []

        # What CI saw and no lone run shows may be another test's doing, which a looser limit would only cover up.
        order_is_first = bool(self.logged) and not fails_alone
        if order_is_first and (by_order := self._fix_order(measurements, ruled_out)):
            return by_order
        proposal = self._loosen(measurements)
        if not order_is_first and _may_be_order(proposal, measurements):
            proposal = self._fix_order(measurements, ruled_out) or proposal
        return replace(proposal, evidence=(*proposal.evidence, *ruled_out))

    def _loosen(self, measurements: Sequence[Measurement]) -> FixProposal:
        loosener = Loosener(
            session=self.session, name=self.name, platform=self.platform, logged=self.logged, at_risk=self.at_risk
        )
        proposal = loosener.propose(measurements)
        if proposal.decision is FixDecision.PATCH:
            return _check_seed_cases(proposal, self.session, measurements)
        if proposal.decision is FixDecision.REFUSE:
            return with_offending_values(proposal, self.session, measurements)
        return proposal

    def _fix_order(self, measurements: Sequence[Measurement], ruled_out: list[str]) -> FixProposal | None:
        """Adds how far the search got to `ruled_out`, if it finds nothing."""
        that_ran = [measurement for measurement in measurements if measurement.runs]
        if not that_ran or self.at_risk:
            return None
        measurement = next(filter(_always_fails, that_ran), that_ran[0])
        proposal = fix_order(
            self.session,
            self.name,
            measurement.test,
            fails_alone=_always_fails(measurement),
            failed_in_ci=bool(self.logged),
            on_ruled_out=ruled_out.append,
        )
        return explanation.with_counts(proposal, [measurement]) if proposal else None

    def _pin_seed(self, proposal: FixProposal, measurements: Sequence[Measurement]) -> FixProposal:
        failing = [measurement for measurement in measurements if measurement.all_failures]
        if not failing:
            return proposal
        return pin_seed(self.session, failing[0], proposal)


def _may_be_order(proposal: FixProposal, measurements: Sequence[Measurement]) -> bool:
    """Whether the runs alone leave the flake unexplained."""
    if proposal.decision is FixDecision.NONE or proposal.ground is RefusalKind.CI_WORSE:
        return True
    return any(map(_always_fails, measurements))


def _always_fails(measurement: Measurement) -> bool:
    return bool(measurement.runs) and len(measurement.failures) == len(measurement.runs)


def _passes_with_own_seed(measurement: Measurement) -> bool:
    """Whether it seeds a part of its work, and has not failed. One whose runs are all alike has had other seeds."""
    if measurement.failures or measurement.seed_varied or measurement.is_one_sample:
        return False
    return any(run.own_seed for run in measurement.runs)


def _check_seed_cases(
    patch: FixProposal, session: MeasuringSession, measurements: Sequence[Measurement]
) -> FixProposal:
    """Runs the patch with every value of a seed parameter, since only one of those cases was measured."""
    tests = [test for measurement in measurements if measurement.seed_cases for test in measurement.seed_cases.tests]
    if not tests:
        return patch
    runs = session.run("Verifying", Trial(tests, edits=patch.texts)).runs
    for run in runs:
        if run.failed:
            reason = f"A patch was made, but did not hold: {run.test} still fails."
            refusal = Refusal(RefusalKind.NOT_VERIFIED, reason, "Run `flakewarden fix` on that case.")
            return explanation.with_counts(refused(patch.test, refusal), measurements)
    passed = sum(run.passed for run in runs)
    return replace(patch, evidence=(*patch.evidence, f"With the patch, {passed:,} cases passed with their own seeds."))
