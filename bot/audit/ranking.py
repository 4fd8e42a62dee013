"""The order of measured assertions, which `audit`, the report and the API share. It is light to import."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from bot.history.notes import HEADROOM, HeadroomNote

if TYPE_CHECKING:
    from bot.history.store import History


class Risk(StrEnum):
    """What the runs of an assertion say of it, the worst first."""

    FAILED = "failed"
    AT_RISK = "at_risk"
    TOO_LOOSE = "too_loose"  # it would let a result through that is 10% off
    ONE_SAMPLE = "one_sample"  # every run gave the same error, which says nothing of other inputs
    OK = "ok"


class Mismatch(StrEnum):
    """Why an assertion failed, where the size of an error does not say. No allowance would have been enough."""

    NAN = "nan"  # or an infinity
    SHAPE = "shape"
    OTHER = "other"  # such as a check of the dtype


def urgency(row: Mapping[str, Any]) -> tuple[bool, bool, float, str, int, str]:
    """Sorts the fields of rows, the least headroom first."""
    met_a_nan = row.get("mismatch") == Mismatch.NAN
    return not met_a_nan, row["risk"] != Risk.FAILED, -float(row["used"] or 0), row["file"], row["line"], row["test"]


def ranked_headroom(history: "History") -> list[HeadroomNote]:
    """Gives the stored rows, the least headroom first."""
    return sorted(map(_with_its_mismatch, HEADROOM.read_all(history).values()), key=urgency)


def _with_its_mismatch(note: HeadroomNote) -> HeadroomNote:
    """A note that does not say why it failed within its allowance is no safer for that."""
    used = float(note["used"] or 0)
    if math.isnan(used) or (note["failures"] and used < 1):
        return {**note, "used": "inf", "mismatch": Mismatch.OTHER}
    return note
