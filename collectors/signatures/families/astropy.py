"""The report of astropy's `FITSDiff`, and of its classes for one HDU, image, table or header."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, search

CUES = (" different pixels found", " different table data element", "has different values:", "No further data compar")

_FAMILY = "astropy.FITSDiff"
_SHAPES = r"(?:Data dimensions|Data sizes|Table rows) differ:\n *+a: ([^\n]{1,200})\n *+b: ([^\n]{1,200})"
_TOLERANCES = r"Relative tolerance: <number>, Absolute tolerance: <number>"
_COUNT = r"(?<!\d)<count> different (?:pixels|table data element\(s\)) found"
# A line with `?` marks the characters that differ. Older versions put a value's type before it, if the types differ.
_PAIR = r"^ *+(?:\(\w{1,20}\) )?a> ([^\n]*+)\n(?: *+\?[^\n]*+\n)? *+(?:\(\w{1,20}\) )?b> ([^\n]*+)"
_NAMED = r"(?:Column (\S{1,70}) data differs|Keyword (\S{1,70}) ++has different values)"
_NOT_ABOUT_VALUES = (
    r"Extra (?:keyword|column) |different numbers? of (?:HDUs|cards|columns)|Extension \w{1,9} differ:"
    r"|has different (?!values)|Inconsistent duplicates| different bytes found"
)


def read(raised: RaisedError) -> Signature | None:
    report = raised.message.partition("\nassert ")[0]
    if shapes := search(_SHAPES, report):
        signature = values.wrong_shape(_FAMILY, f"({shapes[1]})", f"({shapes[2]})")
        return replace(signature, message=" ".join(shapes[0].split()))
    printed = compiled(_PAIR).findall(report)
    pairs = _numeric(printed)
    counts = [int(count) for count in compiled(_COUNT).findall(report)]
    if not pairs and (printed or not counts):
        return None

    keywords = report.count("has different values:")
    mismatched = sum(counts) + keywords
    shows_all = len(pairs) >= mismatched
    signature = replace(_with_tolerances(report), message="The FITS data or headers differ", mismatched=mismatched)
    signature = values.with_failing_pairs(_with_maxima(signature, report, pairs, shows_all), *values.unzip(pairs))
    names = {column or keyword for column, keyword in compiled(_NAMED).findall(report)}
    if " different pixels found" in report:
        names.add("pixels")
    differs_otherwise = len(pairs) < len(printed) or search(_NOT_ABOUT_VALUES, report) is not None
    return values.with_details(
        signature,
        columns=", ".join(sorted(names)) or None,
        may_hide_a_nan=values.flag(not shows_all),  # it lists only the first differences, and its maxima skip NaNs
        other_failures=1 if differs_otherwise else None,
    )


def _numeric(printed: list[tuple[str, str]]) -> list[tuple[float, float]]:
    pairs = []
    for left, right in printed:
        actual = values.scalar(left)
        desired = values.scalar(right)
        if actual is not None and desired is not None:
            pairs.append((actual, desired))
    return pairs


def _with_tolerances(report: str) -> Signature:
    found = search(_TOLERANCES, report)
    if found is None:  # only the report on a whole file gives them
        return Signature(Kind.TOLERANCE, _FAMILY)
    rtol, atol = map(float, found.groups())
    return Signature(Kind.TOLERANCE if rtol or atol else Kind.EXACT, _FAMILY, rtol=rtol, atol=atol)


def _with_maxima(signature: Signature, report: str, pairs: list[tuple[float, float]], shows_all: bool) -> Signature:
    """Newer versions print the maxima of each image. Those of tables and headers have to come from the pairs."""
    absolute = [float(size) for size in compiled(r"Maximum absolute difference: <number>").findall(report)]
    relative = [float(size) for size in compiled(r"Maximum relative difference: <number>").findall(report)]
    if not absolute and not shows_all:
        return signature
    finite_pairs = [pair for pair in pairs if values.finite(*pair)]
    absolute += [values.gap(*pair) for pair in finite_pairs]
    relative += [values.relative_gap(*pair) for pair in finite_pairs]
    return replace(
        signature,
        max_abs=values.known(max(absolute, default=None)) or None,
        max_rel=values.known(max(relative, default=None)) or None,
    )
