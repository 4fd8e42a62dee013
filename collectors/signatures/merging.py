"""Makes one signature for a try in which several checks or subtests failed."""

import math
from collections.abc import Sequence

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.error_sizes import error_size
from collectors.signatures.fingerprints import fingerprint, with_other_failures

_GRAVE_KINDS = (Kind.NAN, Kind.CRASH, Kind.SHAPE)


def merge_signatures(signatures: Sequence[Signature]) -> Signature:
    """Merges signatures. The first of a grave kind leads, or else the first of all."""
    if len(signatures) == 1:
        return signatures[0]
    grave = [signature for signature in signatures if signature.kind in _GRAVE_KINDS]
    lead = grave[0] if grave else signatures[0]
    check_of_lead = _check_of(lead)
    repeats = []  # of the lead's check, as in a loop
    others = []
    for signature in signatures:
        if _check_of(signature) == check_of_lead:
            repeats.append(signature)
        else:
            others.append(signature)
    if lead.kind is Kind.BOUND:
        lead = max(repeats, key=_distance_from_limit)

    merged = values.with_details(
        _with_failing_pairs_of(lead, repeats),
        largest_error=_largest_error(signatures),
        times_failed=len(repeats),
        other_failures=len(others) or None,
    )
    return with_other_failures(merged, others)


def _check_of(signature: Signature) -> tuple[str | None, int | None, str | None]:
    return signature.file, signature.line, fingerprint(signature)


def _distance_from_limit(bound: Signature) -> float:
    return abs((bound.value or 0) - (bound.limit or 0))


def _with_failing_pairs_of(lead: Signature, repeats: list[Signature]) -> Signature:
    actual: list[float] = []
    desired: list[float] = []
    for signature in repeats:
        if signature.details.get("samples_failed"):
            actual += signature.actual
            desired += signature.desired
    return values.with_failing_pairs(lead, actual, desired)


def _largest_error(signatures: Sequence[Signature]) -> float | None:
    sizes = [error_size(signature) for signature in signatures]
    return max((size for size in sizes if size is not None and not math.isnan(size)), default=None)
