"""Sets the error of a failed comparison beside the size of its values, and beside what the assertion allows."""

import math
from typing import NamedTuple

from collectors.records import Kind, Signature
from collectors.signatures.values import gap, number_detail, relative_gap

NOISE = 1e-3  # an error this small beside the values can be float32 rounding, added up
HALF_PRECISION_NOISE = 2e-2
NEAR_ZERO = 0.1  # of the largest value in sight
FAR_PAST = 100  # times the limit

_HALF_PRECISION = ("float16", "float8", "half", "F16")
# A limit in digits allows this many units of the last one: numpy's `decimal`, and unittest's `places`.
_UNITS_ALLOWED = {"decimals": 1.5, "places": 0.5}


class MeasuredError(NamedTuple):
    """The largest errors that a failure shows. The absolute and the relative one may belong to different elements."""

    absolute: float
    relative: float | None
    scale: float | None  # the size of the reference's larger values
    noise: float  # the share of the scale that rounding can reach in this dtype

    @property
    def share(self) -> float:
        """The error as a share of the scale, or of 1 if that is unknown. It is never more than the relative error."""
        share = self.absolute / (self.scale or 1)
        if self.relative is None:
            return share
        return min(share, self.relative)


def measure_error(signature: Signature) -> MeasuredError | None:
    """Gives None if the failure does not show how large its error is."""
    pairs = _telling_pairs(signature)
    absolute = number_detail(signature, "largest_error") or signature.max_abs
    if not absolute:
        absolute = max((gap(*pair) for pair in pairs), default=0.0)
    if not absolute:
        return None
    is_half_precision = any(name in (signature.dtype or "") for name in _HALF_PRECISION)
    return MeasuredError(
        absolute=absolute,
        relative=_relative_error(signature, pairs),
        scale=_scale(signature),
        noise=HALF_PRECISION_NOISE if is_half_precision else NOISE,
    )


def _telling_pairs(signature: Signature) -> list[tuple[float, float]]:
    pairs = list(zip(signature.actual, signature.desired, strict=False))
    if signature.max_abs is not None or signature.details.get("samples_failed"):
        return pairs
    # The values in sight are evidence only if they include some that failed.
    return [(actual, desired) for actual, desired in pairs if gap(actual, desired) > _allowance(signature, desired)]


def _relative_error(signature: Signature, pairs: list[tuple[float, float]]) -> float | None:
    relative = signature.max_rel
    pairs_failed = signature.max_abs is None or signature.details.get("samples_failed")
    if relative is None and pairs_failed:
        relative = max((relative_gap(*pair) for pair in pairs), default=None)
    if relative is None:
        return None
    if signature.details.get("maxima") == "all" and relative < (signature.rtol or 0):
        return math.inf  # numpy 1 leaves references of 0 out of that maximum, so those are what failed
    return relative


def _scale(signature: Signature) -> float | None:
    scale = number_detail(signature, "scale")
    if scale is not None:
        return scale
    if signature.details.get("samples_failed"):
        return None  # failing values are often the smallest
    if len(signature.desired) > 1:
        return max(abs(value) for value in signature.desired)
    return None


def absolute_limit(signature: Signature) -> float | None:
    """The absolute error that the assertion allows, however it was spelt: atol, decimals, places or `±`."""
    for name, units in _UNITS_ALLOWED.items():
        digits = number_detail(signature, name)
        if digits is not None and abs(digits) < 300:  # more would overflow
            return float(units * 10.0**-digits)
    if signature.atol is not None:
        return signature.atol
    return number_detail(signature, "allowed")


def _allowance(signature: Signature, desired: float) -> float:
    """The error that the assertion allows at this reference value, or 0 if it shows no tolerance."""
    atol = absolute_limit(signature)
    if atol is None and signature.rtol is None:
        return 0
    return (atol or 0) + (signature.rtol or 0) * abs(desired)


def times_the_limit(signature: Signature, error: MeasuredError) -> float | None:
    """An upper bound on the error over its allowance, or None if the failure shows no limit."""
    bounds = []
    ratio = number_detail(signature, "ratio")
    if ratio is not None:
        bounds.append(ratio)
    if atol := absolute_limit(signature):
        bounds.append(error.absolute / atol)
    if signature.rtol and error.relative is not None:
        bounds.append(error.relative / signature.rtol)
    return min(bounds, default=None)


def is_near_zero(signature: Signature, error: MeasuredError) -> bool:
    """Whether a relative check failed only because it allows a value near zero almost no error."""
    is_relative = signature.rtol is not None or signature.details.get("relative")
    if not error.relative or not is_relative:
        return False
    scale = error.scale or 1
    is_noise = error.absolute <= max(error.noise, signature.rtol or 0) * scale
    # The element with the largest relative error is no larger than this.
    worst_element = error.absolute / error.relative
    small = NEAR_ZERO * scale if error.scale else NEAR_ZERO**2  # more is asked where the scale is only assumed
    return is_noise and worst_element <= small


def is_far_past_its_limit(signature: Signature) -> bool:
    """Whether the error is over `FAR_PAST` times what even the largest value in sight is allowed.

    In a test that usually passes, the error has then grown that many times.
    """
    if signature.kind is not Kind.TOLERANCE:
        return False
    error = measure_error(signature)
    if error is None:
        return False
    times = times_the_limit(signature, error)
    if times is None or times <= FAR_PAST:
        return False
    if not error.scale:
        return not is_near_zero(signature, error)
    allowance = _allowance(signature, error.scale)
    return allowance != 0 and error.absolute > FAR_PAST * allowance
