"""Pieces of sentences that refusals and evidence share."""

from collections.abc import Sequence

from bot.fix.tolerances.model import ToleranceName
from bot.trials.readings import AssertionSample, PlantedFault

ERROR_KINDS: dict[ToleranceName, str] = {"atol": "absolute", "rtol": "relative"}

_FAULTS = {
    PlantedFault.SCALE_1: "a 1% scaling",
    PlantedFault.SCALE_10: "a 10% scaling",
    PlantedFault.ZERO: "a zeroed element",
}


def worst_element(reading: AssertionSample) -> str:
    """A clause that shows the element that is furthest off. It begins with a colon, or is empty."""
    worst = reading.worst
    if not worst:
        return ""
    which = f"element {list(worst.index)}" if worst.index else "the value"
    look_alike = f"{worst.actual:.9g}" == f"{worst.desired:.9g}"
    digits = 17 if look_alike else 9
    return f": {which} is {worst.actual:.{digits}g} where {worst.desired:.{digits}g} is expected"


def by_hand(setting: str, location: str) -> str:
    """The advice for a method's own error, such as a quadrature's. It looks like a bug, and only a person can tell."""
    return f"If the error is the method's own, set {setting} at {location} by hand."


def name_faults(faults: Sequence[PlantedFault]) -> str:
    return in_words([_FAULTS[fault] for fault in faults])


def in_words(names: Sequence[str]) -> str:
    """Gives "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
