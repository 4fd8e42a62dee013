"""What all gradient checks share: where the two gradients differ."""

import math
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values


def as_gradient(signature: Signature, family: str) -> Signature:
    """Marks an ordinary comparison as one that a gradient check made. A NaN or a wrong shape stays what it is."""
    if signature.kind is not Kind.TOLERANCE:
        return replace(signature, family=family)
    flipped = None
    if signature.details.get("samples_failed"):
        flipped = _count_flipped(list(zip(signature.actual, signature.desired, strict=True)))
    return values.with_details(
        replace(signature, kind=Kind.GRADIENT, family=family),
        differing=signature.mismatched,
        compared=signature.total,
        counted_all=values.flag(signature.total is not None),
        flipped=flipped,
    )


def with_gradients(signature: Signature, analytical: str, numerical: str, rtol: float, atol: float) -> Signature:
    """Counts the positions in sight at which two printed gradients differ by more than the tolerances."""
    actual = values.elements(analytical)
    desired = values.elements(numerical)
    if len(actual) != len(desired) or not actual:
        return signature
    pairs = list(zip(actual, desired, strict=True))
    differing = [pair for pair in pairs if _differs(*pair, rtol, atol)]
    is_whole = "..." not in analytical + numerical and len(analytical) < values.MAX_ARRAY_CHARACTERS
    all_are_finite = values.finite(*actual, *desired)
    largest = max(values.gap(*pair) for pair in pairs) if all_are_finite else math.inf
    sampled = values.with_samples(signature, *values.unzip(differing or pairs))
    return values.with_details(
        replace(sampled, details=signature.details),  # without the scale of the samples
        differing=len(differing),
        flipped=_count_flipped(differing),
        compared=sum(1 for pair in pairs if any(pair)),  # most of a Jacobian is 0 on both sides
        counted_all=is_whole,
        not_finite=values.flag(not all_are_finite),
        largest_seen=largest,
    )


def _differs(actual: float, desired: float, rtol: float, atol: float) -> bool:
    if not values.finite(actual, desired):
        return True
    return abs(actual - desired) > atol + rtol * abs(desired)


def _count_flipped(pairs: list[tuple[float, float]]) -> int:
    """Counts the pairs whose two values have opposite signs."""
    return sum(actual * desired < 0 for actual, desired in pairs)
