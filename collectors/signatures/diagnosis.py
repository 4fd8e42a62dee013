"""What a failure's numbers suggest, in plain words. One log holds no passing run, so this is a hint, never a proof."""

import math
from dataclasses import dataclass
from enum import StrEnum

from collectors.records import Kind, Signature
from collectors.signatures.measured_error import (
    FAR_PAST,
    NEAR_ZERO,
    MeasuredError,
    is_far_past_its_limit,
    is_near_zero,
    measure_error,
    times_the_limit,
)
from collectors.signatures.values import number_detail

JUST_PAST = 10  # times the limit
LAST_DIGITS = 1e-6  # a relative error of a few float32 steps
FAR = 10  # times the noise


class DiagnosisCode(StrEnum):
    """What a failure looks like. `measured_error` defines the scale, the noise and the limit."""

    NEAR_ZERO = "near_zero"  # a relative check with no atol to speak of, a small value, and an error within noise
    ROUNDING = "rounding"  # just past the limit and at most twice the noise, or only in the last digits
    TOO_LARGE = "too_large"  # far above both the limit and the noise, or a jump, or far above the cause's other errors
    NOT_FINITE = "not_finite"
    WRONG_SHAPE = "wrong_shape"
    SINGULARITY = "singularity"  # gradients differ at just one position, and the log accounts for all
    WRONG_GRADIENT = "wrong_gradient"  # several signs are flipped, or at least three positions and a tenth differ
    TIMEOUT = "timeout"
    CRASH = "crash"
    RESOURCE = "resource"
    NETWORK = "network"
    UNEXPECTED_PASS = "unexpected_pass"
    UNCLEAR = "unclear"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """A code, and its explanation for people."""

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
    """Diagnoses one failure. Gives None where there is nothing to add to its own message."""
    if times := number_detail(signature, "times_usual"):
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


def _tolerance(signature: Signature) -> Diagnosis:
    if signature.family == "numpy.assert_array_less":
        return _unclear("A value crossed its bound, and the log does not show how close it usually comes.")
    if signature.family == "matplotlib.compare_images":
        next_step = "Look at the image of their difference; another font or renderer is a common cause."
        return Diagnosis(DiagnosisCode.UNCLEAR, f"The image differs from its baseline. {next_step}")
    error = measure_error(signature)
    if error is None:
        return _unclear("The log does not show how large the error is, so it cannot tell rounding from a bug.")
    size = f"{error.absolute:.3g}"
    if is_far_past_its_limit(signature) and error.share <= FAR * error.noise:
        what = f"The error, {size}, is small, but over {FAR_PAST} times what the check allows."
        return _unclear(f"{what} If the test usually passes, that is a jump, not noise.")

    times = times_the_limit(signature, error)
    is_just_past = times is not None and times <= JUST_PAST and error.share <= 2 * error.noise
    if is_near_zero(signature, error) and _lacks_atol(signature, is_just_past):
        return _near_zero(signature, error)
    if is_just_past:
        what = f"The error, {size}, is at most {max(times or 1, 1):.2g} times the limit"
        return Diagnosis(DiagnosisCode.ROUNDING, f"{what}: it looks like rounding noise just past it. {_MEASURE}")
    rtol = signature.rtol or 0
    if error.relative is not None and rtol < error.relative <= LAST_DIGITS:
        return _last_digits(error.relative, _MEASURE)
    may_be_far_past_limit = times is None or times > JUST_PAST
    if error.share > FAR * error.noise and may_be_far_past_limit:
        return _too_large(error)

    what = f"The error is {size}"
    if times is not None and math.isfinite(times):
        what += f" and up to {times:.3g} times the limit"
    return _unclear(f"{what}. One log cannot tell whether that is noise or a small bug.")


def _lacks_atol(signature: Signature, is_just_past: bool) -> bool:
    """Whether the check has no absolute tolerance to speak of."""
    if not signature.atol:
        return True
    if is_just_past:
        return False  # its atol is of about the right size
    return signature.atol < (signature.rtol or 0) * NEAR_ZERO


def _near_zero(signature: Signature, error: MeasuredError) -> Diagnosis:
    if signature.atol is None:
        start = "The check has no absolute tolerance"
    elif signature.atol == 0:
        start = f"atol is {signature.atol:g}"
    else:
        start = f"atol is only {signature.atol:g}"
    what = f"{start}, and the failing values are near zero"
    why = f"a relative tolerance allows them almost no error. This failure's largest, {error.absolute:.3g}, is small"
    beside = f"beside values of {error.scale:.3g}" if error.scale else "if values are usually about 1 here"
    return Diagnosis(DiagnosisCode.NEAR_ZERO, f"{what}: {why} {beside}. {_MEASURE}")


def _bound(signature: Signature) -> Diagnosis:
    what = f"The value, {signature.value:g}, is on the wrong side of its limit, {signature.limit:g}."
    next_step = "Run `flakewarden stress` on the test to see how often that happens."
    return Diagnosis(DiagnosisCode.UNCLEAR, f"{what} {next_step}")


def _exact(signature: Signature) -> Diagnosis | None:
    error = measure_error(signature)
    if error is None or error.relative is None:
        return None
    if error.absolute.is_integer():
        return None  # counts or indexes, to which rounding does not apply
    if error.relative <= LAST_DIGITS:
        return _last_digits(error.relative, "Compare them with a tolerance, unless they must match bit for bit.")
    if error.share > FAR * error.noise:
        return _too_large(error)
    return None


def _last_digits(relative: float, next_step: str) -> Diagnosis:
    what = f"The values differ only in their last digits (by {relative:.2g} of their size)"
    return Diagnosis(DiagnosisCode.ROUNDING, f"{what}: it looks like rounding noise. {next_step}")


def _too_large(error: MeasuredError) -> Diagnosis:
    what = f"The error, {error.absolute:.3g}, is far too large for rounding."
    if error.relative is not None and math.isclose(error.relative, 2, rel_tol=0.01):
        what += " A relative difference of 2 is what a flipped sign gives."
    next_step = "Look for a bug, a race or a discontinuity; do not loosen the tolerance."
    return Diagnosis(DiagnosisCode.TOO_LARGE, f"{what} {next_step}")


def _unclear(why: str) -> Diagnosis:
    return Diagnosis(DiagnosisCode.UNCLEAR, f"{why} {_MEASURE}")


def _wrong_shape(signature: Signature) -> Diagnosis:
    what = "The shapes differ"
    desired_shape = signature.details.get("desired_shape")
    if signature.shape and desired_shape:
        what += f": {signature.shape} against {desired_shape}"
    return Diagnosis(DiagnosisCode.WRONG_SHAPE, f"{what}. No tolerance covers that: look for the bug.")


def _gradient(signature: Signature) -> Diagnosis:
    if signature.details.get("not_finite"):
        return _BY_KIND[Kind.NAN]
    compared = number_detail(signature, "compared") or 0
    differing = number_detail(signature, "differing") or 0
    flipped = number_detail(signature, "flipped") or 0
    many_differ = differing > 2 and differing >= 0.1 * compared
    if flipped > 1 or many_differ:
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
