"""For the families outside Python: a check that prints its two operands, or only its author's words."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.families import bounds
from collectors.signatures.fingerprints import steady_words
from collectors.signatures.patterns import match, search

# `[1.0, 2.0]`, perhaps in rows, after the name of a type, or with an ellipsis for the middle.
_NUMBERS_IN_BRACKETS = r"\w{0,20}\[(?:[\d\s\[\],;.eE+…⋮-]|NaN|[Ii]nf)*+(?:\Z|(?=shape=))"


def of_equality(kind: Kind, family: str, actual: str, desired: str) -> Signature | None:
    """Reads the operands of an exact or approximate comparison. Gives None unless both are numbers or arrays."""
    if values.scalar(actual) is not None and values.scalar(desired) is not None:
        return values.of_pair(kind, family, actual, desired)
    actual_array = match(_NUMBERS_IN_BRACKETS, actual.strip())
    desired_array = match(_NUMBERS_IN_BRACKETS, desired.strip())
    if not actual_array or not desired_array:
        return None
    return of_arrays(kind, family, _elements(actual_array[0]), _elements(desired_array[0]))


def _elements(array: str) -> list[float]:
    return values.elements(" ".join(array.split()))


def of_arrays(kind: Kind, family: str, actual: list[float], desired: list[float]) -> Signature:
    if len(actual) != len(desired):
        return values.wrong_shape(family, f"({len(actual)},)", f"({len(desired)},)")
    largest_gap = max(map(values.gap, actual, desired), default=None)
    return values.with_samples(Signature(values.kind_by_size(largest_gap, kind), family), actual, desired)


def of_order(family: str, left: str, operator: str, right: str, source: str) -> Signature | None:
    """Reads a check that `left < right`, or the like. Gives None unless both are numbers."""
    left_value, right_value = values.scalar(left), values.scalar(right)
    if left_value is None or right_value is None:
        return None
    if operator.startswith("<") and values.is_floating(left) and search(values.ERROR_WORDS, source):
        return values.past_limit(family, left_value, right_value)
    return bounds.of_sides(Signature(family=family), left_value, right_value, source)


def of_plain_operator(family: str, left: str, operator: str, right: str, source: str) -> Signature:
    """Reads a C++ check that wanted `left operator right`. `source` is the check as it was written."""
    if operator == "!=":
        return Signature(family=family)
    if operator != "==":
        return of_order(family, left, operator, right, source) or Signature(family=family)
    if values.scalar(left) is None or values.scalar(right) is None:
        return Signature(family=family)
    return values.of_pair(Kind.EXACT, family, left, right)


def of_own_words(family: str, message: str) -> Signature | None:
    """Reads an author's message if it shows a NaN. A fingerprint would otherwise take that for any other number."""
    if not search(r"\bNaN\b", message):
        return None
    return values.with_details(Signature(Kind.NAN, family), source=steady_words(message))
