"""How large a failure's error was."""

import math

from collectors.records import Kind, Signature
from collectors.signatures.values import gap

# Details that stand in for a maximum, best first.
_MEASURES = ("distance", "max_ulp", "largest_seen")


def error_size(signature: Signature) -> float | None:
    """The largest absolute error, or the best that the message gives.

    For one assertion it is always the same measure, so two failures can be compared. Where the message has no maximum
    it is a gradient's distance, a count of ULPs, or the largest difference among the values shown: a lower bound.
    """
    if signature.kind not in (Kind.TOLERANCE, Kind.EXACT, Kind.GRADIENT):
        return None
    if signature.details.get("not_finite"):
        return math.inf
    largest_error = signature.details.get("largest_error")
    if isinstance(largest_error, int | float):
        return float(largest_error)
    if signature.max_abs is not None:
        return float(signature.max_abs)
    for name in _MEASURES:
        size = signature.details.get(name)
        if isinstance(size, int | float):
            return float(size)
    largest_gap = max(map(gap, signature.actual, signature.desired), default=0.0)
    return largest_gap or None  # equal values in sight say nothing of those that failed


def shows_its_worst_error(signature: Signature) -> bool:
    """Whether the printed numbers bound the error of every element, so that no NaN or larger error can be unseen."""
    details = signature.details
    if signature.kind is Kind.BOUND:
        return True
    if details.get("may_hide_a_nan"):
        return False
    if signature.family == "pytest.approx" and signature.total:
        return False  # its maximum passes over NaNs
    if signature.max_abs is not None or "distance" in details or "max_ulp" in details:
        return True
    if "pairs_seen" in details:  # Arm Compute Library may list every mismatch
        return float(details["pairs_seen"]) >= (signature.mismatched or 0)
    if "mismatch_percent" in details or "ratio" in details or "first differed" in signature.message:
        return False  # an array, of which only some values are shown
    if signature.family == "catch2.Approx":
        return True  # it prints a vector whole
    is_scalar = signature.total is None
    return is_scalar and bool(details.get("samples_failed"))
