"""Which failures of a test that usually passes look like a real bug, alone or beside its others.

A failure does if its diagnosis is among `LIKELY_BUGS`, if it is far past its limit, or if its error is far above the
others of its cause. A small bug that is a test's only failure passes for noise until a trial has run.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from collectors.records import Signature
from collectors.signatures.diagnosis import Diagnosis, DiagnosisCode, diagnose
from collectors.signatures.error_sizes import error_size
from collectors.signatures.fingerprints import fingerprint
from collectors.signatures.measured_error import is_far_past_its_limit
from collectors.signatures.values import with_details

NOISE_FACTOR = 10  # rounding noise varies a few times from run to run; a bug is far larger
# The diagnoses that point to a real bug and not to noise.
LIKELY_BUGS = frozenset(
    {DiagnosisCode.NOT_FINITE, DiagnosisCode.WRONG_SHAPE, DiagnosisCode.TOO_LARGE, DiagnosisCode.WRONG_GRADIENT}
)


def as_a_jump(signature: Signature, times_usual: float) -> Signature:
    """Marks a failure whose error a trial found to be so many times that of its passing runs."""
    return with_details(signature, times_usual=round(min(times_usual, 1e15)))


def is_a_jump(signature: Signature) -> bool:
    return "times_usual" in signature.details


def severity(signature: Signature) -> tuple[bool, float]:
    """Orders the failures of one cause: the greatest is the one to keep and show."""
    return is_a_jump(signature), error_size(signature) or 0.0


def looks_like_a_bug(signature: Signature) -> bool:
    """Whether a failure looks like a bug by itself."""
    diagnosis = diagnose(signature)
    if diagnosis is not None and diagnosis.code in LIKELY_BUGS:
        return True
    return is_far_past_its_limit(signature)


def noise_limit(alike: Sequence[Signature]) -> float | None:
    """The largest error that passes for the usual noise of one cause, even if most of these failures are a bug's."""
    sizes = sorted(size for size in _error_sizes(alike) if 0 <= size < math.inf)
    if not sizes:
        return None
    lower_quartile = sizes[(len(sizes) - 1) // 4]
    largest_usual = max(size for size in sizes if size <= NOISE_FACTOR * lower_quartile)
    return float(f"{NOISE_FACTOR * largest_usual:.2g}")


def suspected_bugs(signatures: Sequence[Signature]) -> list[Signature]:
    """Picks those that look like a bug from one test's failures on one platform, and keeps their order."""
    causes = [fingerprint(signature) for signature in signatures]
    by_cause = defaultdict(list)
    for cause, signature in zip(causes, signatures, strict=True):
        if cause is not None:
            by_cause[cause].append(signature)
    limits: dict[str | None, float | None] = {cause: noise_limit(alike) for cause, alike in by_cause.items()}
    suspected = []
    for cause, signature in zip(causes, signatures, strict=True):
        if looks_like_a_bug(signature) or _is_above(signature, limits.get(cause)):
            suspected.append(signature)
    return suspected


def _is_above(signature: Signature, limit: float | None) -> bool:
    size = error_size(signature)
    if not size or not limit:
        return False
    return size > limit


def a_suspected_bug(signatures: Sequence[Signature]) -> Signature | None:
    """Finds one failure that looks like a bug. It is quick enough for a list of thousands of tests."""
    sizes = [size for size in _error_sizes(signatures) if size]
    if sizes and max(sizes) > NOISE_FACTOR * min(sizes):
        suspected = suspected_bugs(signatures)
        return suspected[-1] if suspected else None
    # The errors are all alike, so the worst of each kind and line speaks for the rest.
    worst = {(signature.kind, signature.line): signature for signature in sorted(signatures, key=severity)}
    for signature in worst.values():
        if looks_like_a_bug(signature):
            return signature
    return None


def diagnose_together(alike: Sequence[Signature]) -> Diagnosis | None:
    """Diagnoses one test's failures of one cause by the newest, unless another says that there is a bug."""
    suspected = suspected_bugs(alike)
    if not suspected:
        return diagnose(alike[-1])
    suspect = suspected[-1]
    if looks_like_a_bug(suspect):
        return diagnose(suspect)
    smallest = min(size for size in _error_sizes(alike) if size)
    what = f"One failure had an error of {error_size(suspect):.2g}, where others had as little as {smallest:.2g}."
    next_step = "Rounding does not vary so much. Run `flakewarden fix` to measure it."
    return Diagnosis(DiagnosisCode.TOO_LARGE, f"{what} {next_step}")


def _error_sizes(signatures: Sequence[Signature]) -> list[float]:
    """The sizes of the errors, where they are known."""
    return [size for size in map(error_size, signatures) if size is not None]
