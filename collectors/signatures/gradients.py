"""What all gradient checks share: where the two gradients differ."""

import math
from collections.abc import Sequence
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values


def as_gradient(signature: Signature, family: str) -> Signature:
    """A gradient check that failed inside an ordinary comparison. A NaN or a wrong shape stays what it is."""
    if signature.kind is not Kind.TOLERANCE:
        return replace(signature, family=family)
    flipped = sum(a * d < 0 for a, d in zip(signature.actual, signature.desired, strict=True))
    return values.with_details(
        replace(signature, kind=Kind.GRADIENT, family=family),
        differing=signature.mismatched,
        compared=signature.total,
        counted_all=signature.total is not None or None,
        flipped=flipped if signature.details.get("samples_failed") else None,
    )


def with_gradients(signature: Signature, analytical: str, numerical: str, rtol: float, atol: float) -> Signature:
    """Counts the positions in sight at which two printed gradients differ by more than the tolerances."""
    actual, desired = values.elements(analytical), values.elements(numerical)
    if len(actual) != len(desired) or not actual:
        return signature
    pairs = list(zip(actual, desired, strict=True))
    wrong = [(a, d) for a, d in pairs if not values.finite(a, d) or abs(a - d) > atol + rtol * abs(d)]
    is_whole = "..." not in analytical + numerical and len(analytical) < values.MAX_ARRAY_CHARACTERS
    sampled = values.with_samples(signature, *zip(*(wrong or pairs), strict=True))
    return values.with_details(
        replace(sampled, details=signature.details),
        differing=len(wrong),
        flipped=sum(a * d < 0 for a, d in wrong),
        compared=sum(1 for pair in pairs if any(pair)),  # most of a Jacobian is 0 on both sides
        counted_all=is_whole,
        not_finite=not values.finite(*actual, *desired) or None,
        largest_seen=_largest(pairs),
    )


def _largest(pairs: Sequence[tuple[float, float]]) -> float:
    return max(values.gap(*pair) if values.finite(*pair) else math.inf for pair in pairs)
