"""The expectations of R's testthat: edition 2 compares with `all.equal`, and edition 3 with waldo.

Neither prints its tolerance. The first line of a message names the expressions, and stands for the statement.
The test's description stands for the function.
"""

import re
from dataclasses import replace

from collectors.masking.text import mask
from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import bounds, operands
from collectors.signatures.locating import summary_line
from collectors.signatures.patterns import NUMBER, compiled, match, number, search, split_at

CUES = (".R:", ".R#", ".r:", ".r#")

_FILE = r"[^\s'():#][^'():#\n]{0,300}\.[Rr]"
_HEADING = (
    r"^(?:(?:──|--) )?(?:\d++\. )?(?:"
    rf"""(?P<word>Failure|Error|FAILURE|ERROR) \(['"]?(?P<place>{_FILE}:\d{{1,9}})[\d:]*+['"]?\): """
    r"(?P<test>.{0,2000}?)(?: ─++| --++)? *+$"
    rf"|(?P<old_word>Failure|Error): (?P<old_test>.{{1,2000}}) \(@(?P<old_place>{_FILE}#\d{{1,9}})\)"
    r"|(?P<first_place>test[^\s:]{0,300}\.[Rr]:\d{1,9}): (?P<last_word>failure|error): (?P<last_test>.*+)"
    r").*+"
)
_ERROR_WRAPPER = r"\A(?:<[\w/.]{1,300}>\n)?Error(?: in `(?s:.{1,2000}?)`)?:\s++"
_EQUAL = r" not (equal|equivalent|identical) to |\AExpected .* to (?:be )?(equal|equivalent|identical) "
_MISMATCH = r"^\[\d++\] .{1,200} == ++(\S++)$"
_WALDO_VALUES = rf"((?: ++(?:{NUMBER}|NA\b))++)"
_WALDO = rf"^ *+`actual[^`\n]{{0,200}}`:{_WALDO_VALUES}.*+\n *+`expected[^`\n]{{0,200}}`:{_WALDO_VALUES}"


def failures(text: str) -> list[RaisedError]:
    """Finds each expectation that failed, and each error."""
    return [_failure(heading, body) for heading, body in split_at(_HEADING, text)]


def _failure(heading: re.Match[str], body: str) -> RaisedError:
    place = heading["place"] or heading["old_place"] or heading["first_place"]
    word = heading["word"] or heading["old_word"] or heading["last_word"]
    file, line = re.split("[:#]", place)
    test = heading["test"] or heading["old_test"] or heading["last_test"] or ""
    frames = (TracebackFrame(file, int(line), summary_line(test, mask) or None),)
    message = compiled(r"^(?:Backtrace:$|1: \S)").split(body, maxsplit=1)[0].strip()
    if word.lower() == "error":
        return RaisedError(" ".join(compiled(_ERROR_WRAPPER).sub("", message).split()), "Error", frames)
    return RaisedError(message, frames=frames)


def read(raised: RaisedError) -> Signature | None:
    if raised.exception:
        return None
    first_line, _, rest = raised.message.partition("\n")
    source = first_line.partition(" Difference: ")[0]
    signature = _order(first_line, rest) or _equality(first_line, rest)
    if signature is None and search(r" (?:is not|isn't|to be) (?i:true|false)\.?\Z", first_line):
        signature = Signature(family="testthat.expect_true")
    if signature is None:
        # What tells it from others, such as the message of an unexpected error, may be on the next lines.
        details = " ".join(compiled(r"\A(?:Message|Actually got .{1,100}):").sub("", rest).split())
        return Signature(message=f"{details} ({first_line})" if details else first_line, details={"source": source})
    return values.with_details(signature, source=source)


def _equality(first_line: str, rest: str) -> Signature | None:
    found = search(_EQUAL, first_line)
    if found is None:
        return None
    is_exact = "identical" in found.groups()
    kind = Kind.EXACT if is_exact else Kind.TOLERANCE
    family = "testthat.expect_identical" if is_exact else "testthat.expect_equal"
    if lengths := search(r"^Lengths differ: <count> (?:is not|vs) <count>", rest):
        return values.wrong_shape(family, f"({lengths[1]},)", f"({lengths[2]},)")
    return _of_mismatches(kind, family, rest) or _of_waldo(kind, family, rest) or _of_means(kind, family, rest)


def _of_mismatches(kind: Kind, family: str, text: str) -> Signature | None:
    """Reads edition 2. It lists up to nine elements, and rounds their values too far to tell them apart."""
    counts = search(r"^<count>/<count> mismatches", text)
    differences = [_value(printed) for printed in compiled(_MISMATCH).findall(text)]
    if not counts or not differences:
        return None
    signature = Signature(kind, family, mismatched=int(counts[1]), total=int(counts[2]))
    if not values.finite(*differences) or search(r"average diff: (?:NaN|NA|Inf)", text):
        return replace(signature, kind=Kind.NAN)
    largest = max(map(abs, differences))
    if len(differences) == signature.mismatched:
        return replace(signature, max_abs=largest)
    return values.with_details(signature, largest_seen=largest)


def _of_waldo(kind: Kind, family: str, text: str) -> Signature | None:
    """Reads edition 3. It shows the stretches that differ, with just enough digits."""
    stretches = compiled(_WALDO).findall(text)
    if not stretches:
        return None
    actual = [_value(printed) for stretch in stretches for printed in stretch[0].split()]
    desired = [_value(printed) for stretch in stretches for printed in stretch[1].split()]
    is_scalar = len(actual) == len(desired) == 1 and search(r"^ *+`actual`:", text)
    if is_scalar:
        return values.with_failing_pairs(Signature(kind, family), actual, desired)
    if len(actual) != len(desired) and not search(r"^ *+`actual`:", text):
        return Signature(kind, family)  # waldo lines stretches up as a diff does, so their lengths say nothing
    return operands.of_arrays(kind, family, actual, desired)


def _of_means(kind: Kind, family: str, text: str) -> Signature:
    """Reads `all.equal`'s own words, as for a list. Any other difference is not one of numbers."""
    mean = number(r"Mean (?:relative|absolute|scaled) difference: <number>", text)
    if mean is None:
        return Signature(Kind.NAN if search(r"\bNaN\b|'is\.NA' value mismatch", text) else Kind.OTHER, family)
    return values.with_details(Signature(values.kind_by_size(mean, kind), family), mean_difference=values.known(mean))


def _order(first_line: str, rest: str) -> Signature | None:
    signature = Signature(family="testthat.compare")
    if found := search(r"^Actual comparison: (\S++) [<>]=? (\S++)$", rest):
        return bounds.of_sides(signature, _value(found[1]), _value(found[2]), first_line)
    found = search(r" is not (?:strictly )?(?:less|more) than (.{1,500})\. Difference: (\S++)\Z", first_line)
    if found is None:
        return None
    # Before testthat 3.3 only the difference is printed. If the limit is no number either, that stands against 0.
    limit = values.scalar(found[1]) or 0.0
    return bounds.of_sides(signature, float(f"{limit + _value(found[2]):.12g}"), limit, found[1])


def _value(printed: str) -> float:
    """Reads a number. R's `NA` counts as a NaN."""
    return float(printed) if match(rf"{NUMBER}\Z", printed) else float("nan")
