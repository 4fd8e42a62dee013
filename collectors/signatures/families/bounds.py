"""A number against a one-sided threshold: `assert accuracy > 0.9`, `assertLess(loss, 0.5)`, `EXPECT_GE(count, 10)`."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.patterns import compiled, match

_PYTEST = r"assert <wrapped> [<>]=? <wrapped>$"
_UNITTEST = r"<wrapped> not (?:less|greater) than(?: or equal to)? <wrapped>(?: :|$)"
_LITERAL = r"(?<![\w.\[])<number>(?![\w.\]])"


def of_python(signature: Signature, message: str, source: str) -> Signature:
    """The signature as a bound, if that is what the AssertionError's message shows."""
    # A message of the author's own comes before pytest's account of the statement.
    _, is_rewritten, account = f"\n{message}".partition("\nassert ")
    found = match(_PYTEST, f"assert {account}") if is_rewritten else match(_UNITTEST, message)
    if not found:
        return signature
    return of_sides(signature, float(found[1]), float(found[2]), source)


def of_sides(signature: Signature, left: float, right: float, source: str) -> Signature:
    """The limit is on the right, unless the source spells out only the left side, as in `0.9 < accuracy`."""
    if not values.finite(left, right):
        return replace(signature, kind=Kind.NAN)
    literals = set(map(float, compiled(_LITERAL).findall(source[:2000])))
    if left in literals and right not in literals:
        left, right = right, left
    signature = values.with_details(signature, limit_is_written=right in literals or None)
    return replace(signature, kind=Kind.BOUND, value=left, limit=right)
