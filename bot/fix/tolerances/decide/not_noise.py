"""Failures that no tolerance should cover, however small they are. Pure."""

from collections import Counter
from collections.abc import Sequence

from bot.fix.measure.samples import AssertionSeries, Sample
from bot.fix.model import Refusal, RefusalKind
from bot.fix.tolerances.decide.wording import worst_element
from bot.trials.model import TrialRun
from bot.trials.readings import AssertionSample
from collectors.records import Kind, Signature
from collectors.signatures import DiagnosisCode, diagnose

LOOK_AT_THE_RUN = "Repeat that run, and look for the cause in the code."
AVOID_THE_NAN = "Look for a division by zero, a log of zero or an overflow, or keep the inputs away from it."

_MIN_ROOM_FOR_COUNTS = 4
_NEVER_NOISE = {Kind.NAN: RefusalKind.NAN, Kind.SHAPE: RefusalKind.SHAPE, Kind.GRADIENT: RefusalKind.GRADIENT}


def refuse_what_is_not_noise(series: AssertionSeries) -> Refusal | None:
    """Refuses an assertion that failed for a shape, a NaN, integers, or anything else but its numbers."""
    for sample in series.failures:
        if refusal := _refuse_sample(sample, series.location):
            return refusal
    return None


def refuse_logged(logged: Sequence[Signature]) -> Refusal | None:
    """Refuses a test for which CI logged a NaN, a wrong shape or a failed gradient check."""
    for signature in logged:
        if signature.kind not in _NEVER_NOISE:
            continue
        diagnosis = diagnose(signature)
        if not diagnosis:
            continue
        kind = _gradient_kind(diagnosis.code) if signature.kind is Kind.GRADIENT else _NEVER_NOISE[signature.kind]
        return Refusal(kind, f"CI logged a failure that is not noise: {signature.message}", diagnosis.text)
    return None


def refuse_other_failures(runs: Sequence[TrialRun]) -> Refusal:
    """The refusal for runs that something other than a measured assertion ended."""
    failures = [(run.seed, run.failure.signature) for run in runs if run.failure]
    if refusal := _refuse_gradient_check(failures):
        return refusal

    seed, signature = failures[0]
    where = f" at {signature.file}:{signature.line}" if signature.file and signature.line else ""
    what = _describe(signature)
    if signature.kind is Kind.TOLERANCE:
        reason = f"It fails{where} in a comparison that flakewarden cannot measure ({what})."
        step = "Compare with a known assertion, such as assert_allclose."
        return Refusal(RefusalKind.CANNOT_EDIT, reason, step, seed)
    reason = f"{len(failures):,} of its runs end{where} in something other than a measured assertion ({what})."
    return Refusal(_NEVER_NOISE.get(signature.kind, RefusalKind.EXCEPTION), reason, LOOK_AT_THE_RUN, seed)


def may_be_random_counts(reading: AssertionSample) -> bool:
    """Whether the assertion leaves integers room to scatter, as `abs(heads - 500) < 40` does."""
    return reading.atol + reading.rtol * reading.typical >= _MIN_ROOM_FOR_COUNTS


def refuse_integers(sample: Sample, location: str) -> Refusal:
    reason = f"Integers differ at {location}{worst_element(sample.reading)}. That is not rounding noise."
    step = "If they are indices or counts, avoid ties and boundaries in the inputs. Otherwise look for the bug."
    return Refusal(RefusalKind.INTEGERS, reason, step, sample.seed)


def _refuse_sample(sample: Sample, location: str) -> Refusal | None:
    reading = sample.reading
    if reading.shape_mismatch:
        reason = f"The two sides have different shapes at {location}. No tolerance fixes that."
        return Refusal(RefusalKind.SHAPE, reason, "Find out why the size depends on the inputs.", sample.seed)
    if reading.non_finite:
        reason = f"One side has a NaN or infinity that the other lacks at {location}{worst_element(reading)}."
        return Refusal(RefusalKind.NAN, reason, AVOID_THE_NAN, sample.seed)
    if reading.integers and not may_be_random_counts(reading):
        return refuse_integers(sample, location)
    if reading.unexplained:
        reason = f"The assertion at {location} failed with its numbers within tolerance."
        step = "Compare the two sides' dtypes, devices and labels."
        return Refusal(RefusalKind.EXCEPTION, reason, step, sample.seed)
    return None


def _refuse_gradient_check(failures: Sequence[tuple[int, Signature]]) -> Refusal | None:
    diagnosed = []
    for seed, signature in failures:
        diagnosis = diagnose(signature) if signature.kind is Kind.GRADIENT else None
        if diagnosis:
            diagnosed.append((seed, diagnosis))
    if not diagnosed:
        return None

    codes = Counter(diagnosis.code for _, diagnosis in diagnosed)
    code = codes.most_common(1)[0][0]
    if 2 * codes[DiagnosisCode.WRONG_GRADIENT] >= len(diagnosed):
        code = DiagnosisCode.WRONG_GRADIENT  # the sign of a bug wins a tie
    seed, shown = next((seed, diagnosis) for seed, diagnosis in diagnosed if diagnosis.code is code)
    reason, _, step = shown.text.rpartition(". ")
    return Refusal(_gradient_kind(code), f"A gradient check fails. {reason}.", step, seed)


def _gradient_kind(code: DiagnosisCode) -> RefusalKind:
    if code is DiagnosisCode.WRONG_GRADIENT:
        return RefusalKind.WRONG_GRADIENT
    if code is DiagnosisCode.NOT_FINITE:
        return RefusalKind.NAN
    return RefusalKind.GRADIENT


def _describe(signature: Signature) -> str:
    if signature.exception and signature.message and signature.exception != signature.message:
        return f"{signature.exception}: {signature.message}"
    return signature.exception or signature.message or signature.kind.value
