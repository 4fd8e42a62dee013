"""The remedy for rounding and sampling: it decides on each assertion that failed, loosens it, and verifies that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bot.fix import explanation
from bot.fix.changes import apply_changes, diff_of
from bot.fix.measure.runs import (
    MAX_RUNS_FACTOR,
    MIN_RUNS,
    Measurement,
    with_least_runs,
    with_seeds,
)
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision, FixProposal, Refusal, RefusalKind, refused
from bot.fix.tolerances.decide.decision import judge, refuse_too_few_runs
from bot.fix.tolerances.patch.call_path import family_of
from bot.fix.tolerances.patch.planning import AnyEstimate, Loosening, plan_changes
from bot.fix.tolerances.patched_runs import NotVerified
from bot.fix.tolerances.verifying import Verifier
from bot.sourcecode.errors import CannotEdit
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
class _Attempt:
    proposal: FixProposal
    failed_seeds: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by test: fresh ones that the patch failed


@dataclass(frozen=True, kw_only=True)
class Loosener:
    """Patches the tests that one name stands for, if every assertion that fails in them is only too tight."""

    session: MeasuringSession
    name: str
    platform: str | None = None
    logged: Sequence[Signature] = ()
    at_risk: bool = False  # an assertion that came near its limit counts as one that failed

    def propose(self, measurements: Sequence[Measurement]) -> FixProposal:
        if self.session.runs < MIN_RUNS:
            measurements = [self._with_enough_runs(measurement) for measurement in measurements]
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

    # Step 1: measure more, where the decision needs it.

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

    def _decide(self, measurement: Measurement, is_only_test: bool) -> list[AnyEstimate] | Refusal:
        if not measurement.runs:
            return []
        # A log cannot be set against a case that it may not be about.
        logged = self.logged if is_only_test or measurement.failures else ()
        decision = self._judge(measurement, logged)
        if isinstance(decision, Refusal) or not decision:
            return decision
        return refuse_too_few_runs(measurement) or decision

    def _judge(self, measurement: Measurement, logged: Sequence[Signature]) -> list[AnyEstimate] | Refusal:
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
            cause=explanation.cause_of(loosenings),
            verified=True,
            evidence=(*evidence, *dict.fromkeys(plan.notes)),
            changes=tuple(plan.changes),
            diff=diff_of(session.read, texts),
            texts=texts,
            originals=session.originals,
        )
        return _Attempt(explanation.with_repeat_command(patch, measurements[0]))
