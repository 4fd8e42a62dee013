"""`pytest.approx`."""

import math
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, match, number, search

_FAMILY = "pytest.approx"
_PLUS_MINUS = r"(?:±|Â±|┬▒|\?|\+-|\ufffd|\\xb1)"  # the sign often comes through a wrong encoding


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if impossible := search(r"Impossible to compare (?:arrays|lists|mappings) with different", message):
        sizes = compiled(r"(?:Shapes|Lengths): (\(?[\d, ]{0,80}\)?) and (\(?[\d, ]{0,80}\)?)").search(
            message, impossible.end()
        )
        return values.wrong_shape(_FAMILY, *((sizes[2], sizes[1]) if sizes else ()))
    statement = search(r"(?:^|\s)assert [^\n]*+", message)
    is_approx = statement and " == " in statement[0] and search(rf"approx\(|[\dj)] {_PLUS_MINUS} ?[\d.?]", statement[0])
    if not is_approx and not search(r"(?:^|\s)comparison failed(?:\.? Mismatched|\s++Obtained)", message):
        return None
    return _table(message) or _scalars(message)


def _table(message: str) -> Signature | None:
    counts = search(r"comparison failed\. Mismatched elements: <count> / <count>", message)
    if not counts:
        return None
    rows = compiled(rf"\| <number> {{0,80}}+\| <number>(?: {_PLUS_MINUS} <number>)?").findall(message)
    # pytest starts both maxima at -inf, and a NaN or a missing value leaves them there.
    max_abs, max_rel = (number(rf"Max {name} difference: <number>", message) for name in ("absolute", "relative"))
    signature = Signature(
        Kind.NAN if max_abs is not None and not max_abs < math.inf else Kind.TOLERANCE,
        _FAMILY,
        max_abs=None if max_abs == -math.inf else values.known(max_abs),
        max_rel=None if max_rel == -math.inf else values.known(max_rel),
        mismatched=int(counts[1]),
        total=int(counts[2]),
    )
    signature = values.with_details(signature, allowed=min((float(row[2]) for row in rows if row[2]), default=None))
    return values.with_failing_pairs(signature, [float(row[0]) for row in rows], [float(row[1]) for row in rows])


def _scalars(message: str) -> Signature:
    """`±` is the allowance that rel and abs came to, not either of them."""
    expected = rf"<wrapped>(?: {_PLUS_MINUS} <number>)?"
    found = search(rf"Obtained: <wrapped>\s++Expected: {expected}", message) or search(
        rf"assert <wrapped> == {expected}", message
    )
    if found:
        actual, desired, allowed = found.groups()
    elif found := match(rf"assert <wrapped> {_PLUS_MINUS} <number> == <wrapped>", message):
        desired, allowed, actual = found.groups()
    else:
        return Signature(Kind.TOLERANCE, _FAMILY)
    signature = values.of_pair(Kind.TOLERANCE, _FAMILY, actual, desired)
    return replace(signature, details={**signature.details, "allowed": float(allowed)}) if allowed else signature
