"""Boost.Test's failed checks, from its console output or its JUnit XML. Its wording changed in version 1.59."""

import math
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import operands
from collectors.signatures.patterns import NUMBER, compiled, match, search, split_at
from collectors.signatures.places import tidy_path

CUES = ('error: in "', 'error in "', 'error : in "', "- message: ")

_HEADING = (
    r'^((?:[A-Za-z]:)?[^\s:][^:\n]{0,500}?)[:(]<count>\)?: (?:fatal )?error ?:? in "[^\n]{1,2000}?": '
    r"|^(?:ASSERTION FAILURE|FATAL ERROR):\n- file +: ([^\n]{1,500})\n- line +: <count>\n- message: "
)
# The lines with which a message goes on. Any other is the test's own output.
_MESSAGE = r".*+(?:\n(?:(?:  - m|M)ismatch at position |Collections size mismatch).*+)*+"
_CHECK = r"(?:critical )?check (.{1,2000}?) (?:has )?failed(?: for \(|\.? ?$|\. | \[(.{1,2000}?)\](?=[.:]|$))"
_CLOSE = (
    r"difference(?:\{<number>(%?)\})? between (.{1,2000}?)\{<number>\} and (.{1,2000}?)\{<number>\}"
    r" exceeds <number>(%?)"
)
_SMALL = r"absolute value of (.{1,2000}?)\{<number>\} exceeds <number>"
_RELATIVE = r"[Rr]elative difference exceeds tolerance \[<number> > <number>\]"
_ABSOLUTE = r"[Aa]bsolute value exceeds tolerance \[\|<number>\| > <number>\]"
_MISMATCH = r"ismatch at position \d++: \[?<number> [!=]= <number>"
# A failed check shows what held instead of what was wanted.
_WANTED = {"!=": "==", "==": "!=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
# Where one side is zero, the relative difference is printed as the largest number of its type.
_LARGEST_FLOAT = 3.4e38


def failures(text: str) -> list[RaisedError]:
    """Finds each check that failed, and each exception or signal that ended a test case."""
    found = []
    for heading, body in split_at(_HEADING, text):
        path = heading[1] or heading[3]
        line = int(heading[2] or heading[4])
        frames = (TracebackFrame(tidy_path(path), line),) if line else ()  # line 0 is of an `unknown location`
        message = match(_MESSAGE, body)
        found.append(RaisedError(message[0].strip() if message else "", frames=frames))
    return found


def read(raised: RaisedError) -> Signature | None:
    message = raised.message.replace("(ind)", "")  # MSVC's NaN is `-nan(ind)`
    if match(r"memory access violation|signal: ", message):
        return Signature(Kind.TIMEOUT if "SIGALRM" in message else Kind.CRASH)
    return _close(message) or _small(message) or _check(message)


def _close(message: str) -> Signature | None:
    """Reads CLOSE, whose tolerance is a percentage, and CLOSE_FRACTION. Each number says by its sign which it is."""
    found = match(_CLOSE, message)
    if not found:
        return None
    difference, difference_unit, actual_text, actual, desired_text, desired, limit, limit_unit = found.groups()
    family = "boost.CLOSE" if limit_unit else "boost.CLOSE_FRACTION"
    signature = replace(values.of_pair(Kind.TOLERANCE, family, actual, desired), rtol=_fraction(limit, limit_unit))
    if difference:
        signature = replace(signature, max_rel=_relative_error(_fraction(difference, difference_unit)))
    return values.with_details(signature, source=f"{actual_text}, {desired_text}")


def _fraction(printed: str, unit: str) -> float:
    if unit == "%":
        return float(f"{float(printed) / 100:.15g}")  # without the rounding error of the division
    return float(printed)


def _relative_error(printed: float) -> float | None:
    return math.inf if printed >= _LARGEST_FLOAT else values.known(printed)


def _small(message: str) -> Signature | None:
    found = match(_SMALL, message)
    if not found:
        return None
    source, value, limit = found.groups()
    return values.with_details(values.past_limit("boost.SMALL", abs(float(value)), float(limit)), source=source)


def _check(message: str) -> Signature | None:
    found = match(_CHECK, message)
    if not found:
        return None
    source, shown = found.groups(default="")
    if "Collections size mismatch" in message:
        signature = values.wrong_shape("boost.CHECK")
    elif mismatches := compiled(_MISMATCH).findall(message):
        signature = Signature(Kind.EXACT, "boost.CHECK", mismatched=len(mismatches))
        signature = values.with_failing_pairs(signature, *values.unzip(mismatches))
    elif sides := match(rf"({NUMBER}) ([=!<>]=|[<>]) ({NUMBER})\Z", shown):
        signature = operands.of_plain_operator("boost.CHECK", sides[1], _WANTED[sides[2]], sides[3], source)
    elif search(r"(?<![\w\"])(?:nan|inf)\b", shown):
        signature = Signature(Kind.NAN, "boost.CHECK")
    else:
        signature = Signature(family="boost.CHECK")
    return values.with_details(_with_tolerance(signature, message), source=source)


def _with_tolerance(signature: Signature, message: str) -> Signature:
    """Adds what BOOST_TEST says of its tolerance. That is always a fraction, however it was written."""
    relative = compiled(_RELATIVE).findall(message)
    absolute = compiled(_ABSOLUTE).findall(message)  # where one side is zero
    if relative:
        errors, limits = values.unzip(relative)
        signature = replace(signature, max_rel=_relative_error(max(errors)), rtol=limits[0])
    if absolute:
        errors, limits = values.unzip(absolute)
        signature = replace(signature, atol=limits[0])
        if not relative:  # else another element may be further off
            signature = replace(signature, max_abs=values.known(max(map(abs, errors))))
    if (relative or absolute) and signature.kind in (Kind.EXACT, Kind.OTHER):
        return replace(signature, kind=Kind.TOLERANCE, family="boost.TEST")
    return signature
