"""What the readings of a call get besides their errors: the blame for a failure, planted faults, and inputs."""

from __future__ import annotations

from types import FrameType
from typing import Sequence

from .calls import AssertionCall
from .families import Comparison
from .faults import plant_faults
from .inputs import describe_inputs, describe_other_inputs, held_values
from .measure import Reading

_NEAR_ITS_LIMIT = 0.5  # of the allowance
_MIN_SHARE_TO_BLAME = 0.9  # the real assertion rounds in the values' own precision, so a share just under 1 can fail


def comparisons_of(call: AssertionCall, inner_calls: Sequence[AssertionCall]) -> list[Comparison]:
    if call.family.delegates:
        delegated = [comparison for inner in inner_calls for comparison in inner.comparisons()]
        if delegated:
            return delegated
    return call.comparisons()


def blame(readings: list[Reading]) -> None:
    """Gives a call's failure to the readings that explain it, or else to all. One call may compare several pairs."""
    explaining = [reading for reading in readings if _explains_failure(reading)]
    for reading in explaining or readings:
        reading.update(failures=1, unexplained=not explaining)


def _explains_failure(reading: Reading) -> bool:
    return bool(reading["share"] > _MIN_SHARE_TO_BLAME or reading["shape_mismatch"] or reading["non_finite"])


def try_faults(call: AssertionCall, readings: list[Reading], typical_element: float) -> None:
    caught, missed = plant_faults(call, typical_element)
    for reading in readings:
        reading.update(caught=caught, missed=missed)


def describe_held_arrays(readings: list[Reading], comparisons: list[Comparison], stack: list[FrameType]) -> None:
    # Only where a patch may follow: looking at a frame's variables takes time, and keeps them alive for longer.
    near_their_limit = [reading for reading in readings if reading["share"] > _NEAR_ITS_LIMIT]
    if not near_their_limit:
        return
    held = list(held_values(stack))
    for reading in near_their_limit:
        reading.update(describe_inputs(held, reading["total"]))
    compared = [side for comparison in comparisons for side in (comparison.actual, comparison.desired)]
    other_inputs = describe_other_inputs(held, compared)
    for reading in near_their_limit:
        reading.update(other_inputs)
