"""Arm Compute Library's `validate`."""

import re
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, number, search, text_of

_FAMILY = "acl.validate"
_FAILED = r"^(?:\w{1,9}: )?(?:Expectation|Assertion) '([^\n]{1,1000}?)' (?:to (?:not )?throw )?failed\."
_ELEMENT = "target_value == reference_value"  # early versions log each mismatch as a failure of its own


def failures(text: str) -> list[RaisedError]:
    """Each expectation that failed, with the values logged before it and the context after it.

    No place is printed, so the test's name without its data set stands for the statement.
    """
    case = text_of(r"^Running \[\d++\] '([^'@\n]{1,500})", text)
    dtype = text_of(r"^Running [^\n]{0,2000}?\bDataType=(\w{1,24})", text)
    found, start = [], 0
    for failure in compiled(_FAILED).finditer(text):
        if failure[1] == _ELEMENT:
            continue
        context = compiled(r"[^\n]*+\s*+(?:CONTEXT:(?:\s++\d++ values[^\n]*+|\n++(?: {4}|\t)[^\n]*+)*+)?").match(
            text, failure.end()
        )
        end = context.end() if context else failure.end()
        heading = f"{failure[0]}\ncase: {case or ''}\ndtype: {dtype or ''}\n"
        found.append(RaisedError(heading + text[min(start, failure.start()) : end]))
        start = end
    return found


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    failure = search(_FAILED, message)
    if not failure:
        return None
    source = f"{text_of(r'^case: (.*)', message) or ''} {failure[1]}".strip()
    if search(r"compare_dimensions|shape\(\)", failure[1]):
        return values.with_details(values.wrong_shape(_FAMILY), source=source)
    counts = search(r"<count> values \(<number>%\) mismatched", message)
    pairs = _pairs(message)
    if not counts and not pairs:
        return Signature(Kind.OTHER, "acl.expect", details={"source": source})
    signature = Signature(
        Kind.TOLERANCE, _FAMILY, mismatched=int(counts[1]) if counts else None, dtype=text_of(r"^dtype: (\w+)", message)
    )
    signature = replace(signature, message=counts[0] if counts else "")
    return values.with_details(_with_pairs(signature, pairs, message, counts), source=source)


def _pairs(message: str) -> list[tuple[float, float]]:
    targets = compiled(r"\btarget = <number>").findall(message)
    references = compiled(r"\breference = <number>").findall(message)
    return [(float(target), float(reference)) for target, reference in zip(targets, references, strict=False)]


def _with_pairs(
    signature: Signature, pairs: list[tuple[float, float]], message: str, counts: re.Match[str] | None
) -> Signature:
    """Its "tolerance" may be absolute or relative, and its values have five digits: neither is a printed maximum."""
    tolerance = number(r"\btolerance = <number>", message)
    signature = values.with_failing_pairs(signature, [pair[0] for pair in pairs], [pair[1] for pair in pairs])
    largest = max((values.gap(*pair) for pair in pairs), default=None)
    if tolerance == 0 and signature.kind is Kind.TOLERANCE:
        signature = replace(signature, kind=Kind.EXACT)
    return values.with_details(
        signature,
        tolerance=tolerance,
        largest_error=largest,
        largest_reference=max((abs(pair[1]) for pair in pairs), default=None),
        pairs_seen=len(pairs),
        # An error that an absolute tolerance would have passed shows the tolerance to be relative.
        relative=(bool(tolerance) and any(values.gap(*pair) < (tolerance or 0) for pair in pairs)) or None,
        mismatch_percent=float(counts[2]) if counts else None,
        tolerated_percent=number(r"maximum tolerated <number>%", message),
    )
