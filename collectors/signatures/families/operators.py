"""Two printed numbers that a C++ check compared with a plain operator."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.families import bounds
from collectors.signatures.patterns import search


def compared(family: str, left: str, operator: str, right: str, source: str) -> Signature:
    """Makes the signature of a check that wanted `left operator right`. `source` is the check as it was written."""
    left_value = values.scalar(left)
    right_value = values.scalar(right)
    if left_value is None or right_value is None or operator == "!=":
        return Signature(family=family)
    if operator == "==":
        return values.of_pair(Kind.EXACT, family, left, right)
    if operator.startswith("<") and values.is_floating(left) and search(values.ERROR_WORDS, source):
        return values.past_limit(family, left_value, right_value)
    return bounds.of_sides(Signature(family=family), left_value, right_value, source)
