"""Arm Compute Library's `validate`."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, number, search, text_of

CUES = ("' failed.", "throw failed.")

_FAMILY = "acl.validate"
_FAILED = r"^(?:\w{1,9}: )?(?:Expectation|Assertion) '([^\n]{1,1000}?)' (?:to (?:not )?throw )?failed\."
_CONTEXT = r"[^\n]*+\s*+(?:CONTEXT:(?:\s++\d++ values[^\n]*+|\n++(?: {4}|\t)[^\n]*+)*+)?"
_ELEMENT = "target_value == reference_value"  # early versions log each mismatch as a failure of its own


def failures(text: str) -> list[RaisedError]:
    """Finds each expectation that failed, with the values logged before it and the context after it.

    No place is printed, so the test's name without its data set stands for the statement.
    """
    case = text_of(r"^Running \[\d++\] '([^'@\n]{1,500})", text) or ""
    dtype = text_of(r"^Running [^\n]{0,2000}?\bDataType=(\w{1,24})", text) or ""
    found = []
    start = 0
    for failure in compiled(_FAILED).finditer(text):
        if failure[1] == _ELEMENT:
            continue
        context = compiled(_CONTEXT).match(text, failure.end())
        end = context.end() if context else failure.end()
        heading = f"{failure[0]}\ncase: {case}\ndtype: {dtype}\n"  # for `read`, which sees only this message
        found.append(RaisedError(heading + text[min(start, failure.start()) : end]))
        start = end
    return found


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    expectation = text_of(_FAILED, message)
    if expectation is None:
        return None
    case = text_of(r"^case: (.*)", message) or ""
    if search(r"compare_dimensions|shape\(\)", expectation):
        signature = values.wrong_shape(_FAMILY)
    else:
        signature = _of_mismatches(message) or Signature(Kind.OTHER, "acl.expect")
    return values.with_details(signature, source=f"{case} {expectation}".strip())


def _of_mismatches(message: str) -> Signature | None:
    """Reads `validate`. Its "tolerance" may be absolute or relative, and its values have only five digits."""
    counts = search(r"<count> values \(<number>%\) mismatched", message)
    pairs = _pairs(message)
    if not counts and not pairs:
        return None
    signature = Signature(Kind.TOLERANCE, _FAMILY, dtype=text_of(r"^dtype: (\w+)", message))
    if counts:
        signature = replace(signature, message=counts[0], mismatched=int(counts[1]))
    signature = values.with_failing_pairs(signature, *values.unzip(pairs))
    tolerance = number(r"\btolerance = <number>", message)
    if tolerance == 0 and signature.kind is Kind.TOLERANCE:
        signature = replace(signature, kind=Kind.EXACT)
    gaps = [values.gap(*pair) for pair in pairs]
    # An error that an absolute tolerance would have passed shows the tolerance to be relative.
    is_relative = tolerance is not None and any(gap < tolerance for gap in gaps)
    return values.with_details(
        signature,
        tolerance=tolerance,
        largest_error=max(gaps, default=None),
        largest_reference=max((abs(reference) for _, reference in pairs), default=None),
        pairs_seen=len(pairs),
        relative=values.flag(is_relative),
        mismatch_percent=float(counts[2]) if counts else None,
        tolerated_percent=number(r"maximum tolerated <number>%", message),
    )


def _pairs(message: str) -> list[tuple[float, float]]:
    targets = compiled(r"\btarget = <number>").findall(message)
    references = compiled(r"\breference = <number>").findall(message)
    return [(float(target), float(reference)) for target, reference in zip(targets, references, strict=False)]
