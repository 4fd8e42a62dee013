"""`pytest.approx`."""

import math

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, match, number, search

CUES = ("±", "+-", "approx(", "comparison failed", "Impossible to compare", "\ufffd", "\\xb1", "▒", " ? ")

_FAMILY = "pytest.approx"
_PLUS_MINUS = r"(?:±|Â±|┬▒|\?|\+-|\ufffd|\\xb1)"  # the sign often comes through a wrong encoding


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if impossible := search(r"Impossible to compare (?:arrays|lists|mappings) with different", message):
        return _wrong_shape(message[impossible.end() :])
    is_explained = search(r"(?:^|\s)comparison failed(?:\.? Mismatched|\s++Obtained)", message)
    if not is_explained and not _asserts_approx(message):
        return None
    return _table(message) or _scalars(message)


def _wrong_shape(explanation: str) -> Signature:
    sizes = search(r"(?:Shapes|Lengths): (\(?[\d, ]{0,80}\)?) and (\(?[\d, ]{0,80}\)?)", explanation)
    if sizes is None:
        return values.wrong_shape(_FAMILY)
    desired, actual = sizes.groups()
    return values.wrong_shape(_FAMILY, actual, desired)


def _asserts_approx(message: str) -> bool:
    statement = search(r"(?:^|\s)assert [^\n]*+", message)
    if statement is None or " == " not in statement[0]:
        return False
    return search(rf"approx\(|[\dj)] {_PLUS_MINUS} ?[\d.?]", statement[0]) is not None


def _table(message: str) -> Signature | None:
    """Reads the comparison of sequences, which lists each mismatch."""
    counts = search(r"comparison failed\. Mismatched elements: <count> / <count>", message)
    if not counts:
        return None
    max_abs = number(r"Max absolute difference: <number>", message)
    max_rel = number(r"Max relative difference: <number>", message)
    is_not_finite = max_abs is not None and (max_abs == math.inf or math.isnan(max_abs))
    signature = Signature(
        Kind.NAN if is_not_finite else Kind.TOLERANCE,
        _FAMILY,
        max_abs=_known_maximum(max_abs),
        max_rel=_known_maximum(max_rel),
        mismatched=int(counts[1]),
        total=int(counts[2]),
    )
    rows = compiled(rf"\| <number> {{0,80}}+\| <number>(?: {_PLUS_MINUS} <number>)?").findall(message)
    allowances = [float(allowed) for _, _, allowed in rows if allowed]
    signature = values.with_details(signature, allowed=min(allowances, default=None))
    pairs = [(actual, desired) for actual, desired, _ in rows]
    return values.with_failing_pairs(signature, *values.unzip(pairs))


def _known_maximum(maximum: float | None) -> float | None:
    if maximum == -math.inf:  # pytest starts there, and a NaN or a missing value leaves it there
        return None
    return values.known(maximum)


def _scalars(message: str) -> Signature:
    """Reads the comparison of two numbers. `±` is the allowance that rel and abs came to, not either of them."""
    expected = rf"<wrapped>(?: {_PLUS_MINUS} <number>)?"
    found = search(rf"Obtained: <wrapped>\s++Expected: {expected}", message)
    if found is None:
        found = search(rf"assert <wrapped> == {expected}", message)
    if found:
        actual, desired, allowed = found.groups()
    elif found := match(rf"assert <wrapped> {_PLUS_MINUS} <number> == <wrapped>", message):
        desired, allowed, actual = found.groups()
    else:
        return Signature(Kind.TOLERANCE, _FAMILY)
    signature = values.of_pair(Kind.TOLERANCE, _FAMILY, actual, desired)
    return values.with_details(signature, allowed=float(allowed) if allowed else None)
