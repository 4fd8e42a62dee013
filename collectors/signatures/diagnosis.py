"""What a failure's numbers suggest, in plain words. One log holds no passing run, so this is a hint, never a proof."""

import math
from dataclasses import dataclass
from enum import StrEnum

from collectors.records import Kind, Signature
from collectors.signatures.values import gap, relative_gap

JUST_PAST = 10  # times the limit
NEAR_ZERO = 0.1  # of the largest value in sight
NOISE = 1e-3  # an error this small beside the values can be float32 rounding, added up
HALF_PRECISION_NOISE = 2e-2
LAST_DIGITS = 1e-6  # a relative error of a few float32 steps
FAR = 10  # times the noise
FAR_PAST = 100  # times the limit


class DiagnosisCode(StrEnum):
    NEAR_ZERO = "near_zero"
    ROUNDING = "rounding"
    TOO_LARGE = "too_large"
    NOT_FINITE = "not_finite"
    WRONG_SHAPE = "wrong_shape"
    SINGULARITY = "singularity"
    WRONG_GRADIENT = "wrong_gradient"
    TIMEOUT = "timeout"
    CRASH = "crash"
    RESOURCE = "resource"
    NETWORK = "network"
    UNEXPECTED_PASS = "unexpected_pass"
    UNCLEAR = "unclear"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    code: DiagnosisCode
    text: str  # ends with the next step


_MEASURE = "Run `flakewarden fix` on the test to measure the error over many runs."
_BY_KIND = {
    Kind.NAN: Diagnosis(
        DiagnosisCode.NOT_FINITE,
        "A NaN or an infinity is on one side only, and no tolerance covers that. "
        "Look for an overflow, a division by zero, an input outside the domain or uninitialised memory.",
    ),
    Kind.TIMEOUT: Diagnosis(
        DiagnosisCode.TIMEOUT,
        "The test ran out of time, and the log cannot tell a hang from a slow machine. "
        "Compare the limit with its usual duration.",
    ),
    Kind.CRASH: Diagnosis(
        DiagnosisCode.CRASH,
        "The process or the device crashed while this test ran; an earlier test may have done the damage. "
        "Run it alone, under a sanitizer if you can.",
    ),
    Kind.RESOURCE: Diagnosis(
        DiagnosisCode.RESOURCE,
        "The machine ran out of memory, disk space, ports or the like. Check for a leak, and what else runs there.",
    ),
    Kind.NETWORK: Diagnosis(
        DiagnosisCode.NETWORK, "A network request failed. Cache what the test downloads, or retry the request."
    ),
}


def is_unexpected_pass(signature: Signature) -> bool:
    """Whether the test passed, and only its mark as an expected failure turned that red."""
    return signature.message.startswith(("[XPASS(strict)]", "Unexpected success"))


def diagnose(signature: Signature) -> Diagnosis | None:
    """None for a failure that has nothing to add to its own message."""
    if times := _detail(signature, "times_usual"):
        what = f"The error was {times:,.0f} times the usual one, far apart from those of the trial's other runs."
        return Diagnosis(
            DiagnosisCode.TOO_LARGE, f"{what} Repeat that run and look for a bug; do not loosen the tolerance."
        )
    if is_unexpected_pass(signature):
        what = "The test is marked as an expected failure, and it passes, which a strict mark counts as a failure."
        return Diagnosis(DiagnosisCode.UNEXPECTED_PASS, f"{what} Remove the mark, or narrow its condition.")
    if signature.kind is Kind.SHAPE:
        return _wrong_shape(signature)
    if signature.kind is Kind.GRADIENT:
        return _gradient(signature)
    if signature.kind is Kind.TOLERANCE:
        return _tolerance(signature)
    if signature.kind is Kind.BOUND:
        return _bound(signature)
    if signature.kind is Kind.EXACT:
        return _exact(signature)
    return _BY_KIND.get(signature.kind)


@dataclass(frozen=True, slots=True)
class _Error:
    absolute: float
    relative: float | None
    scale: float | None  # the size of the reference's larger values
    noise: float

    @property
    def share(self) -> float:
        """Of the values' size, taken as 1 where the log does not show it. Never more than the relative error."""
        return min(self.absolute / (self.scale or 1), math.inf if self.relative is None else self.relative)


def _detail(signature: Signature, name: str) -> float | None:
    value = signature.details.get(name)
    return None if value is None or isinstance(value, str) else float(value)


def _error(signature: Signature) -> _Error | None:
    pairs = list(zip(signature.actual, signature.desired, strict=False))
    absolute, relative = _detail(signature, "largest_error") or signature.max_abs, signature.max_rel
    if signature.max_abs is None and not signature.details.get("samples_failed"):
        # The values in sight are evidence only if they include some that failed.
        pairs = [pair for pair in pairs if gap(*pair) > (_allowed(signature, pair[1]) or 0)]
    absolute = absolute or max((gap(*pair) for pair in pairs), default=0.0)
    if relative is None and (signature.max_abs is None or signature.details.get("samples_failed")):
        relative = max((relative_gap(*pair) for pair in pairs), default=None)
    if signature.details.get("maxima") == "all" and relative is not None and relative < (signature.rtol or 0):
        relative = math.inf  # numpy 1 leaves references of 0 out of that maximum, so those are what failed
    scale = _detail(signature, "scale")
    if scale is None and not signature.details.get("samples_failed") and len(signature.desired) > 1:
        scale = max(map(abs, signature.desired))
    is_half = any(name in (signature.dtype or "") for name in ("float16", "float8", "half", "F16"))
    return _Error(absolute, relative, scale, HALF_PRECISION_NOISE if is_half else NOISE) if absolute else None


def absolute_limit(signature: Signature) -> float | None:
    """The absolute error that the assertion allows, however it was spelt: atol, decimals, places or `±`."""
    for name, factor in (("decimals", 1.5), ("places", 0.5)):
        if (digits := _detail(signature, name)) is not None and abs(digits) < 300:
            return float(factor * 10.0**-digits)
    return signature.atol if signature.atol is not None else _detail(signature, "allowed")


def _allowed(signature: Signature, desired: float) -> float | None:
    atol = absolute_limit(signature)
    return None if atol is None and signature.rtol is None else (atol or 0) + (signature.rtol or 0) * abs(desired)


def _times_the_limit(signature: Signature, error: _Error) -> float | None:
    """At most: the largest absolute and relative errors may belong to different elements."""
    bounds = [_detail(signature, "ratio")]
    if atol := absolute_limit(signature):
        bounds.append(error.absolute / atol)
    if signature.rtol and error.relative is not None:
        bounds.append(error.relative / signature.rtol)
    return min((bound for bound in bounds if bound is not None), default=None)


def _is_near_zero(signature: Signature, error: _Error) -> bool:
    """The element with the largest relative error is no larger than max_abs / max_rel."""
    if not error.relative or (signature.rtol is None and not signature.details.get("relative")):
        return False
    scale = error.scale or 1
    is_noise = error.absolute <= max(error.noise, signature.rtol or 0) * scale
    small = NEAR_ZERO * scale if error.scale else NEAR_ZERO**2
    return is_noise and error.absolute / error.relative <= small


def is_far_past_its_limit(signature: Signature) -> bool:
    """Even for the largest value in sight. In a test that usually passes, the error has grown that many times."""
    if signature.kind is not Kind.TOLERANCE or not (error := _error(signature)):
        return False
    if (_times_the_limit(signature, error) or 0) <= FAR_PAST:
        return False
    if error.scale:
        return error.absolute > FAR_PAST * (_allowed(signature, error.scale) or math.inf)
    return not _is_near_zero(signature, error)


def _near_zero(signature: Signature, error: _Error) -> Diagnosis:
    atol = signature.atol
    start = "The check has no absolute tolerance" if atol is None else f"atol is {'only ' if atol else ''}{atol:g}"
    what = f"{start}, and the failing values are near zero"
    why = f"a relative tolerance allows them almost no error. The largest seen, {error.absolute:.3g}, is small"
    beside = f"beside values of {error.scale:.3g}" if error.scale else "if values are usually about 1 here"
    return Diagnosis(DiagnosisCode.NEAR_ZERO, f"{what}: {why} {beside}. {_MEASURE}")


def _tolerance(signature: Signature) -> Diagnosis:
    if signature.family == "numpy.assert_array_less":
        return _unclear("A value crossed its bound, and the log does not show how close it usually comes.")
    error = _error(signature)
    if error is None:
        return _unclear("The log does not show how large the error is, so it cannot tell rounding from a bug.")
    times, size = _times_the_limit(signature, error), f"{error.absolute:.3g}"
    is_just_past = times is not None and times <= JUST_PAST and error.share <= 2 * error.noise
    is_relative = (signature.atol or 0) < (signature.rtol or 0) * NEAR_ZERO and not is_just_past
    if is_far_past_its_limit(signature) and error.share <= FAR * error.noise:
        what = f"The error, {size}, is small, but over {FAR_PAST} times what the check allows."
        return _unclear(f"{what} If the test usually passes, that is a jump, not noise.")
    if _is_near_zero(signature, error) and (not signature.atol or is_relative):
        return _near_zero(signature, error)
    if is_just_past:
        what = f"The error, {size}, is at most {max(times or 1, 1):.2g} times the limit"
        return Diagnosis(DiagnosisCode.ROUNDING, f"{what}: it looks like rounding noise just past it. {_MEASURE}")
    if error.relative is not None and error.relative <= LAST_DIGITS and (signature.rtol or 0) < error.relative:
        return _last_digits(error.relative, _MEASURE)
    if error.share > FAR * error.noise and (times is None or times > JUST_PAST):
        return _too_large(error)
    past = f" and up to {times:.3g} times the limit" if times is not None and math.isfinite(times) else ""
    return _unclear(f"The error is {size}{past}. One log cannot tell whether that is noise or a small bug.")


def _bound(signature: Signature) -> Diagnosis:
    what = f"The value, {signature.value:g}, is on the wrong side of its limit, {signature.limit:g}."
    return Diagnosis(
        DiagnosisCode.UNCLEAR, f"{what} Run `flakewarden stress` on the test to see how often that happens."
    )


def _exact(signature: Signature) -> Diagnosis | None:
    error = _error(signature)
    if error is None or error.relative is None or error.absolute.is_integer():
        return None
    if error.relative <= LAST_DIGITS:
        return _last_digits(error.relative, "Compare them with a tolerance, unless they must match bit for bit.")
    return _too_large(error) if error.share > FAR * error.noise else None


def _last_digits(relative: float, step: str) -> Diagnosis:
    what = f"The values differ only in their last digits (by {relative:.2g} of their size)"
    return Diagnosis(DiagnosisCode.ROUNDING, f"{what}: it looks like rounding noise. {step}")


def _too_large(error: _Error) -> Diagnosis:
    flipped = error.relative is not None and math.isclose(error.relative, 2, rel_tol=0.01)
    hint = " A relative difference of 2 is what a flipped sign gives." if flipped else ""
    what = f"The error, {error.absolute:.3g}, is far too large for rounding.{hint}"
    return Diagnosis(
        DiagnosisCode.TOO_LARGE, f"{what} Look for a bug, a race or a discontinuity; do not loosen the tolerance."
    )


def _unclear(why: str) -> Diagnosis:
    return Diagnosis(DiagnosisCode.UNCLEAR, f"{why} {_MEASURE}")


def _wrong_shape(signature: Signature) -> Diagnosis:
    other = signature.details.get("desired_shape")
    shapes = f": {signature.shape} against {other}" if signature.shape and other else ""
    return Diagnosis(
        DiagnosisCode.WRONG_SHAPE, f"The shapes differ{shapes}. No tolerance covers that: look for the bug."
    )


def _gradient(signature: Signature) -> Diagnosis:
    differing, flipped = _detail(signature, "differing") or 0, _detail(signature, "flipped") or 0
    compared = _detail(signature, "compared") or 0
    if signature.details.get("not_finite"):
        return _BY_KIND[Kind.NAN]
    if flipped > 1 or (differing > 2 and differing >= 0.1 * compared):
        signs = f", {flipped:.0f} of them in sign" if flipped else ""
        what = f"The gradients differ at {differing:.0f} of {compared:.0f} positions{signs}: probably a wrong gradient."
        return Diagnosis(
            DiagnosisCode.WRONG_GRADIENT, f"{what} Check the backward formula; do not loosen the tolerance."
        )
    if differing == 1 and compared > 2 and signature.details.get("counted_all"):
        what = f"The gradients differ at one position of {compared:.0f}: an input probably fell near a singularity."
        return Diagnosis(DiagnosisCode.SINGULARITY, f"{what} Narrow the input range; do not loosen the tolerance.")
    return Diagnosis(
        DiagnosisCode.UNCLEAR,
        "The log cannot tell a singularity (one differing position) from a wrong gradient (many, or flipped signs). "
        "Run `flakewarden stress` on the test for a seed that reproduces it; do not loosen the tolerance.",
    )
