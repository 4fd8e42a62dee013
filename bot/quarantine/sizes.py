"""How large a failure is, and how much larger than the known ones a failure may be and still be the same flake."""

import math
import re
from collections.abc import Sequence

from bot.probe.witness.operands import WRONG_ANSWER
from collectors.records import Kind, Signature
from collectors.signatures import NOISE_FACTOR, absolute_limit, error_size, noise_limit, shows_its_worst_error

# Shares of the size of the values that are compared.
ROUNDING = 0.01  # ten times an error of rounding stays below this
MIN_ROOM = 0.03  # beyond the worst known miss of a bound
MAX_ROOM = 0.1
FAR_MISS = 0.25  # a statistic that misses its bound by more is not merely unlucky

# The same noise is a larger share of a smaller value. It passes this factor in about one failure of a hundred.
RELATIVE_NOISE_FACTOR = 100


def size_of(signature: Signature) -> float | None:
    """A comparison's error, or the distance by which a bound was missed."""
    if signature.value is not None and signature.limit is not None:
        return abs(signature.value - signature.limit)
    return error_size(signature)


def size_tells_noise_from_a_bug(signature: Signature) -> bool:
    """False for a race, a timeout or `assert x`, and wherever a steady bug would print the very same numbers."""
    size = size_of(signature)
    if size is None:
        return False
    if signature.limit is not None and size == 0:
        # `len(found) > 0` and `loss_after < loss_before` fail by nothing when the code does nothing at all.
        return signature.limit != 0 and "limit_is_written" in signature.details
    if signature.limit is not None:
        return signature.limit == 0 or size <= FAR_MISS * abs(signature.limit)
    is_one_count = _counts_whole_things(signature) and (signature.total or 1) == 1
    return not is_one_count


def needs_a_retry(signature: Signature) -> bool:
    """Whether nothing that can be read or measured will prove such a failure to be no worse than a known one."""
    can_see_every_value = shows_its_worst_error(signature) or _can_be_measured(signature)
    return not (can_see_every_value and size_tells_noise_from_a_bug(signature))


def differing_count(signature: Signature) -> int | None:
    """How many elements differed. A C++ check in a loop fails once for each."""
    if signature.mismatched:
        return signature.mismatched
    goes_on_after_failing = (signature.family or "").startswith(("gtest.", "catch2."))
    return int(signature.details.get("times_failed", 1)) if goes_on_after_failing else None


def relative_size_of(signature: Signature) -> float | None:
    """The largest printed error as a share of its own reference. None against a reference of 0."""
    if signature.max_rel is not None:
        return signature.max_rel if math.isfinite(signature.max_rel) else None
    pairs = zip(signature.actual, signature.desired, strict=False)
    return max((abs(actual - desired) / abs(desired) for actual, desired in pairs if desired), default=None)


def largest_share_to_excuse(alike: Sequence[Signature]) -> float | None:
    """One statement may compare values of many sizes. For the small ones, an error of the known size is no noise."""
    share = max(filter(None, map(relative_size_of, alike)), default=None)
    if share is None or _counts_whole_things(alike[-1]):
        return None
    limits = []
    if _compares_single_numbers(alike[-1]) or _has_a_wide_rtol(alike[-1]):
        limits.append(max(2 * share, WRONG_ANSWER))
    if not any(map(_failed_near_zero, alike)):
        limits.append(RELATIVE_NOISE_FACTOR * share)
    return _rounded(min(limits)) if limits else None


def _compares_single_numbers(signature: Signature) -> bool:
    return bool(signature.details.get("samples_failed")) and (signature.total or 1) == 1


def _has_a_wide_rtol(signature: Signature) -> bool:
    return (signature.rtol or 0) >= ROUNDING and not signature.atol and not _failed_near_zero(signature)


def _failed_near_zero(signature: Signature) -> bool:
    """There the noise comes from larger operands, so its share of the value says nothing."""
    size = size_of(signature)
    share = relative_size_of(signature)
    if not size or not share:
        return True
    failing_value = size / share
    return NOISE_FACTOR * failing_value < float(signature.details.get("scale", 0))


def failing_column(signature: Signature) -> str | None:
    """Of a table, the first column that differs, or all if it names them. The fingerprint leaves names out."""
    if columns := signature.details.get("columns"):
        return str(columns)
    found = re.search(r'\(column name="(.*)"\)', signature.message)
    return found[1] if found else None


def most_differing_to_excuse(alike: Sequence[Signature]) -> int | None:
    most = max(filter(None, map(differing_count, alike)), default=None)
    if most is None:
        return None
    known = alike[-1]
    if _counts_whole_things(known) and known.total:  # every label can be wrong by no more than the known one
        return min(NOISE_FACTOR * most, max(most, known.total // 4))
    return NOISE_FACTOR * most


def largest_to_excuse(alike: Sequence[Signature]) -> float | None:
    """Gives an entry's `max_error`, from the known failures of one cause with the newest last.

    An error of rounding gets ten times the largest, and any other twice, but at most a tenth of the values more. Whole
    numbers get no room. A few failures that are far worse than the rest set no limit.
    """
    known = alike[-1]
    if known.limit is not None:
        return _largest_miss(sorted(size_of(signature) or 0.0 for signature in alike), abs(known.limit))
    limit = noise_limit(alike)
    if limit is None:
        return None
    largest = limit / NOISE_FACTOR
    if _counts_whole_things(known):
        return _rounded(largest)
    scale = _scale_of(known)
    if _is_mere_rounding(known, limit, scale):
        return limit
    # Ten times any other error would excuse almost any result.
    return _rounded(largest + min(largest, MAX_ROOM * max(scale or 1, largest)))


def is_larger_than_rounding(signature: Signature) -> bool:
    """A statistic that was merely unlucky is off by as much as one that a real bug has shifted."""
    if signature.limit is not None:
        return True
    size = error_size(signature)
    return size is not None and not _is_mere_rounding(signature, NOISE_FACTOR * size, _scale_of(signature))


def _is_mere_rounding(known: Signature, tenfold: float, scale: float | None) -> bool:
    if (known.rtol or 0) >= ROUNDING:
        return False
    if scale is not None:
        return tenfold <= ROUNDING * scale
    # With no values in sight, an error just past an absolute limit may be as large as they are.
    is_past_an_absolute_limit = tenfold <= NOISE_FACTOR * NOISE_FACTOR * (absolute_limit(known) or 0)
    return tenfold <= ROUNDING and not is_past_an_absolute_limit


def _largest_miss(misses: list[float], bound: float) -> float:
    """Gives twice the largest miss, but between 3% and 10% of the bound more, and at most twenty misses more.

    `misses` are in rising order.
    """
    typical = misses[(len(misses) - 1) // 4]
    if bound == 0:
        return _rounded(2 * max(miss for miss in misses if miss <= NOISE_FACTOR * typical))
    largest = max(miss for miss in misses if miss <= typical + MAX_ROOM * bound)
    room = min(max(largest, MIN_ROOM * bound), MAX_ROOM * bound)
    if largest:  # a deadline is a huge number, and says nothing of how much its time may vary
        room = min(room, 2 * NOISE_FACTOR * largest)
    return _rounded(largest + room)


def _scale_of(signature: Signature) -> float | None:
    """The size of the reference values, if the failure shows it."""
    if scale := signature.details.get("scale"):
        return float(scale)
    is_one_number = (signature.total or 1) == 1 and len(signature.desired) == 1
    is_relative = not signature.atol and (signature.rtol or signature.details.get("relative"))
    if is_one_number and not is_relative:  # a relative check fails on its smallest values, which show no scale
        return abs(signature.desired[0]) or None
    return None


def _counts_whole_things(signature: Signature) -> bool:
    size = error_size(signature)
    return signature.kind is Kind.EXACT and size is not None and size.is_integer()


def _can_be_measured(signature: Signature) -> bool:
    """Whether the witness can find the compared values in the failure's frames."""
    return signature.kind is not Kind.GRADIENT and (signature.file or "").endswith(".py")


def _rounded(limit: float) -> float:
    return float(f"{limit:.3g}")
