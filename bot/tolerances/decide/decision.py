"""One test's measurement and CI's failures in; new tolerances, or the reason for none, out. Pure."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.tolerances.decide import match_ci_failures as ci
from bot.tolerances.decide.estimate import Estimate, decide, element, not_noise
from bot.tolerances.find.families import EditableFamily
from bot.tolerances.measure.runs import Measurement, is_one_sample
from bot.tolerances.measure.samples import AT_RISK, AssertionSeries, series_of
from bot.tolerances.model import KNOBS, ORIGINAL_SEED, Refusal, RefusalKind
from bot.trials.model import TrialRun
from collectors.records import Kind, Signature
from collectors.signatures import DiagnosisCode, diagnose

_GROUNDS = {Kind.NAN: RefusalKind.NAN, Kind.SHAPE: RefusalKind.SHAPE, Kind.GRADIENT: RefusalKind.GRADIENT}
_FEWEST_SAMPLES = 60  # of one assertion with one dtype
_LOOK = "Repeat that run, and look for the cause in the code."


def judge(
    measured: Measurement,
    logged: Sequence[Signature],
    family_of: Callable[[AssertionSeries], EditableFamily],
    *,
    at_risk: bool = False,
) -> list[Estimate] | Refusal:
    """With `at_risk`, an assertion that came near its limit is treated like one that failed."""
    replayed = measured.replayed | {ORIGINAL_SEED}
    every = [replace(series, replayed=replayed) for series in _with_original(measured)]
    if refusal := _refuse_outright(measured, every) or refuse_logged(logged):
        return refusal
    live = _live_failures([one for one in logged if one.kind is Kind.TOLERANCE], every)
    estimates = []
    for series, signatures in zip(every, live, strict=True):
        if series.failures or signatures or (at_risk and AT_RISK < series.used <= 1 and not series.first.integers):
            outcome = _judge_assertion(series, signatures, family_of(series), is_one_sample(measured))
            if isinstance(outcome, Refusal):
                return outcome  # one refused assertion refuses the test
            estimates.append(outcome)
    return estimates


def refuse_logged(logged: Sequence[Signature]) -> Refusal | None:
    for signature in logged:
        if (ground := _GROUNDS.get(signature.kind)) and (diagnosis := diagnose(signature)):
            if ground is RefusalKind.GRADIENT:
                ground = _gradient_ground(diagnosis.code)
            return Refusal(ground, f"CI logged a failure that is not noise: {signature.message}", diagnosis.text)
    return None


def _with_original(measured: Measurement) -> list[AssertionSeries]:
    if not measured.original:
        return measured.series
    return series_of([*measured.runs, replace(measured.original, seed=ORIGINAL_SEED)], measured.ending)


def _refuse_outright(measured: Measurement, every: Sequence[AssertionSeries]) -> Refusal | None:
    if refusal := next(filter(None, map(not_noise, every)), None):
        return refusal
    original = [replace(measured.original, seed=ORIGINAL_SEED)] if measured.original else []
    if unmeasured := [run for run in (*original, *measured.runs) if run.failed and not run.ended_by]:
        return _refuse_exception(unmeasured)
    if not measured.mostly_fails:
        return None
    worst = max((one for one in every if one.failures), key=lambda one: len(one.failures)).worst("atol")
    reason = f"It fails {len(measured.failures):,} of {len(measured.runs):,} runs{element(worst.reading)}."
    step = "Look for the bug in the code or in the expected values."
    return Refusal(RefusalKind.BROKEN, f"{reason} That is a broken test, not a flaky one.", step, worst.seed)


def _refuse_exception(runs: Sequence[TrialRun]) -> Refusal:
    """Runs that something other than a measured assertion ended."""
    failed = [(run.seed, run.failure.signature) for run in runs if run.failure]
    if gradients := [(seed, found) for seed, one in failed if one.kind is Kind.GRADIENT and (found := diagnose(one))]:
        codes = Counter(found.code for _, found in gradients)
        code = (
            DiagnosisCode.WRONG_GRADIENT
            if 2 * codes[DiagnosisCode.WRONG_GRADIENT] >= len(gradients)
            else codes.most_common(1)[0][0]
        )
        seed, diagnosis = next(pair for pair in gradients if pair[1].code is code)
        reason, _, step = diagnosis.text.rpartition(". ")
        return Refusal(_gradient_ground(code), f"A gradient check fails. {reason}.", step, seed)
    seed, signature = failed[0]
    place = f" at {signature.file}:{signature.line}" if signature.file and signature.line else ""
    what = ": ".join(dict.fromkeys(filter(None, [signature.exception, signature.message]))) or signature.kind.value
    if signature.kind is Kind.TOLERANCE:
        reason = f"It fails{place} in a comparison that flakewarden cannot measure ({what})."
        return Refusal(
            RefusalKind.CANNOT_EDIT, reason, "Compare with a known assertion, such as assert_allclose.", seed
        )
    reason = f"{len(failed):,} of its runs end{place} in something other than a measured assertion ({what})."
    return Refusal(_GROUNDS.get(signature.kind, RefusalKind.EXCEPTION), reason, _LOOK, seed)


def _gradient_ground(code: DiagnosisCode) -> RefusalKind:
    return {DiagnosisCode.WRONG_GRADIENT: RefusalKind.WRONG_GRADIENT, DiagnosisCode.NOT_FINITE: RefusalKind.NAN}.get(
        code, RefusalKind.GRADIENT
    )


def _live_failures(logged: Sequence[Signature], every: Sequence[AssertionSeries]) -> list[list[Signature]]:
    """For each assertion, CI's failures that would still fail it."""
    live: list[list[Signature]] = [[] for _ in every]
    for signature in logged:
        found = ci.candidates(signature, every)
        for series, signatures in zip(every, live, strict=True):
            # Where several would fit and none of them failed here, there is no telling which to loosen.
            fits = any(series is one for one in found) and (len(found) == 1 or series.failures)
            if fits and ci.is_live(signature, series):
                signatures.append(signature)
    return live


def _judge_assertion(
    series: AssertionSeries, signatures: Sequence[Signature], family: EditableFamily, one_sample: bool
) -> Estimate | Refusal:
    if series.first.integers:
        return Refusal(RefusalKind.INTEGERS, f"CI logged integers that differ at {series.place}.", "Look for the bug.")
    knobs = [knob for knob in KNOBS if knob == "atol" or (family.rtol and family.atol)]
    unit = family.atol.unit if family.atol else None
    outcome = decide(series, knobs, unit, signatures)
    if isinstance(outcome, Refusal) or one_sample:
        return outcome
    return _refuse_rare_path(series) or outcome


def _refuse_rare_path(series: AssertionSeries) -> Refusal | None:
    """A branch that few runs take, or a dtype that few return, has no ordinary runs to be set against."""
    fair = series.fair_samples
    failures = sum(sample.failed for sample in fair)
    if 2 * failures >= len(fair):
        worst = series.worst("atol")
        reason = (
            f"The assertion at {series.place} fails in {failures:,} of the {len(fair):,} runs that reach it "
            f"with {series.first.dtype}{element(worst.reading)}. That path is broken, not flaky."
        )
        return Refusal(RefusalKind.BROKEN, reason, _LOOK, worst.seed)
    if len(fair) < _FEWEST_SAMPLES:
        reason = (
            f"Only {len(fair):,} runs reach {series.place} with {series.first.dtype}, too few to tell noise from a bug."
        )
        return Refusal(RefusalKind.TOO_FEW_RUNS, reason, "Give it more --runs, or a larger --budget.")
    return None
