"""A comparison that a GoogleTest test tells in its own message: `expected 2, got 2.5, diff: 0.5, tol=0.1`."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import gtest
from collectors.signatures.patterns import number, search

CUES = ("tol=", "tol:", "tol ", "olerance")

_FAMILY = "gtest.message"
_IS = r"(?: ?[:=] ?| is | )"
_DESIRED = rf"(?i)\bexpected(?: value)?{_IS}<number>(?![\w-])"
_ACTUAL = rf"(?i)\b(?:got|actual(?: value)?){_IS}<number>(?![\w-])"
_DIFFERENCE = rf"(?i)(?<!rel )(?<!relative )\b(?:abs[_ ])?diff(?:erence)?{_IS}<number>(?![\w%])"
_ABSOLUTE_LIMIT = rf"(?i)(?<!rel )(?<!relative )\b(?:a|abs_)?tol(?:erance)?{_IS}<number>(?![\w%])"
_RELATIVE_LIMIT = rf"(?i)\b(?:r|rel[_ ]|relative )tol(?:erance)?{_IS}<number>(?![\w%])"
_LINE = r"(?i)^(?=[^\n]{0,1000}?\bexpected\b)(?=[^\n]{0,1000}?tol)[^\n]{1,2000}+"


def failures(text: str) -> list[RaisedError]:
    """Finds each check that failed, if any may have such a message."""
    return gtest.failures(text) if search(_LINE, text) else []


def read(raised: RaisedError) -> Signature | None:
    check = gtest.read(raised)
    if check and check.kind not in (Kind.OTHER, Kind.EXACT):
        return check
    return _stated(raised.message.replace("(ind)", ""), check) or check


def _stated(message: str, check: Signature | None) -> Signature | None:
    """Reads a line that has both values and a tolerance. `check` is what the failed check itself says."""
    found = search(_LINE, message)
    if found is None:
        return None
    line = found[0]
    actual = number(_ACTUAL, line)
    desired = number(_DESIRED, line)
    atol = number(_ABSOLUTE_LIMIT, line)
    rtol = number(_RELATIVE_LIMIT, line)
    if actual is None or desired is None:
        return None
    if atol is None and rtol is None:
        return None
    difference = values.known(number(_DIFFERENCE, line))
    max_abs = None if difference is None else abs(difference)
    signature = Signature(Kind.TOLERANCE, _FAMILY, message=line, rtol=rtol, atol=atol, max_abs=max_abs)
    if counts := search(r"\b<count> of <count> differ", line):
        signature = replace(signature, mismatched=int(counts[1]), total=int(counts[2]))
    signature = values.with_failing_pairs(signature, [actual], [desired])
    return values.with_details(signature, source=check.details.get("source") if check else None)
