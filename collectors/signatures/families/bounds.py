"""A number against a one-sided threshold: `assert accuracy > 0.9`, `assertLess(loss, 0.5)`, `EXPECT_GE(count, 10)`."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, match

_PYTEST = r"<wrapped> [<>]=? <wrapped>$"
_UNITTEST = r"<wrapped> not (?:less|greater) than(?: or equal to)? <wrapped>(?: :|$)"
_LITERAL = r"(?<![\w.\[])<number>(?![\w.\]])"


def of_python(signature: Signature, raised: RaisedError, source: str) -> Signature:
    """Makes a signature a bound, if that is what the AssertionError's message shows."""
    account = raised.assert_account
    found = match(_UNITTEST, raised.message) if account is None else match(_PYTEST, account)
    if not found:
        return signature
    return of_sides(signature, float(found[1]), float(found[2]), source)


def of_sides(signature: Signature, left: float, right: float, source: str) -> Signature:
    """Makes a signature the bound that compared these two numbers."""
    if not values.finite(left, right):
        return replace(signature, kind=Kind.NAN)
    literals = {float(literal) for literal in compiled(_LITERAL).findall(source[:2000])}
    value, limit = left, right
    if left in literals and right not in literals:  # as in `0.9 < accuracy`
        value, limit = right, left
    signature = values.with_details(signature, limit_is_written=values.flag(limit in literals))
    return replace(signature, kind=Kind.BOUND, value=value, limit=limit)
