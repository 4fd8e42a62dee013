"""Which failures of a test that usually passes look like a real bug, alone or beside its others."""

import math
from collections import defaultdict
from collections.abc import Sequence

from collectors.records import Signature
from collectors.signatures.diagnosis import Diagnosis, DiagnosisCode, diagnose, is_far_past_its_limit
from collectors.signatures.error_sizes import error_size
from collectors.signatures.fingerprints import fingerprint
from collectors.signatures.values import with_details

HEADROOM = 10  # rounding noise varies a few times from run to run; a bug is far larger
# The diagnoses that point to a real bug and not to noise.
LIKELY_BUGS = frozenset(
    {DiagnosisCode.NOT_FINITE, DiagnosisCode.WRONG_SHAPE, DiagnosisCode.TOO_LARGE, DiagnosisCode.WRONG_GRADIENT}
)


def as_a_jump(signature: Signature, times_usual: float) -> Signature:
    return with_details(signature, times_usual=round(min(times_usual, 1e15)))


def is_a_jump(signature: Signature) -> bool:
    return "times_usual" in signature.details


def severity(signature: Signature) -> tuple[bool, float]:
    """Orders the failures of one cause: the greatest is the one to keep and show."""
    return is_a_jump(signature), error_size(signature) or 0.0


def looks_like_a_bug(signature: Signature) -> bool:
    diagnosis = diagnose(signature)
    return (diagnosis is not None and diagnosis.code in LIKELY_BUGS) or is_far_past_its_limit(signature)


def noise_limit(alike: Sequence[Signature]) -> float | None:
    """The largest error that passes for the usual noise of one cause, even if most of these failures are a bug's."""
    sizes = sorted(size for each in alike if (size := error_size(each)) is not None and 0 <= size < math.inf)
    if not sizes:
        return None
    usual = [size for size in sizes if size <= HEADROOM * sizes[(len(sizes) - 1) // 4]]
    return float(f"{HEADROOM * usual[-1]:.2g}")


def suspected_bugs(signatures: Sequence[Signature]) -> list[Signature]:
    """Of one test's failures on one platform, in their order."""
    keys, causes = [fingerprint(each) for each in signatures], defaultdict(list)
    for key, each in zip(keys, signatures, strict=True):
        causes[key].append(each)
    limits = {key: noise_limit(alike) for key, alike in causes.items() if key}
    return [
        each
        for key, each in zip(keys, signatures, strict=True)
        if looks_like_a_bug(each) or (error_size(each) or 0) > (limits.get(key or "") or math.inf)
    ]


def a_suspected_bug(signatures: Sequence[Signature]) -> Signature | None:
    """Quick enough for a list of thousands of tests: where the errors are all alike, the worst speaks for the rest."""
    sizes = [size for each in signatures if (size := error_size(each))]
    if sizes and max(sizes) > HEADROOM * min(sizes):
        return next(reversed(suspected_bugs(signatures)), None)
    worst = {(each.kind, each.line): each for each in sorted(signatures, key=severity)}
    return next(filter(looks_like_a_bug, worst.values()), None)


def diagnose_together(alike: Sequence[Signature]) -> Diagnosis | None:
    """Of one test's failures of one cause: the newest one's diagnosis, unless another says that there is a bug."""
    suspected = suspected_bugs(alike)
    if not suspected or looks_like_a_bug(suspected[-1]):
        return diagnose((suspected or alike)[-1])
    sizes = [size for each in alike if (size := error_size(each))]
    what = (
        f"One failure had an error of {error_size(suspected[-1]):.2g}, where others had as little as {min(sizes):.2g}."
    )
    return Diagnosis(
        DiagnosisCode.TOO_LARGE, f"{what} Rounding does not vary so much. Run `flakewarden fix` to measure it."
    )
