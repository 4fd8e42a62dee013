"""Reads numbers and arrays as libraries print them, and fills a signature in with them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures.patterns import NUMBER, compiled, search, text_of

MAX_SAMPLES = 8
MAX_ARRAY_CHARACTERS = 20_000
ERROR_WORDS = r"(?i)abs\(|norm\(|err(?!no)|diff|tol(?!ist)|\beps|\bprec|\br?mse\b"  # in `x < limit`, x is an error

# What follows an array: a keyword, its closing brackets, or an ellipsis that ends the line.
_END_OF_ARRAY = r",\s{1,80}+[a-z_]{1,20}=|\]\)|\][ \t]*+\n(?!\s{0,200}+[\[.])|\.\.\.[ \t]*+\n(?=\S|\n)"

Detail = float | str | bool


def elements(printed: str) -> list[float]:
    """The real numbers that a `repr` shows, in order. Empty for complex values, dates or text."""
    body = _body(printed[:MAX_ARRAY_CHARACTERS])
    if search(r"""[\d.]j|['"]|--|\d-\d\d-\d""", body):
        return []
    return [float(value) for value in compiled(rf"(?<![\w.]){NUMBER}(?!\w)").findall(body)]


def _body(printed: str) -> str:
    """Leaves out keywords such as `shape=(2, 3)`, and whatever follows the array."""
    printed = compiled(r"\A\s*+(?:<\w{1,40}Array>\s*+)?").sub("", printed)  # pandas' extension arrays
    first_line = printed.partition("\n")[0]
    if "[" not in first_line:  # a scalar
        printed = first_line
    end = search(_END_OF_ARRAY, printed)
    return printed[: end.start()] if end else printed


def dtype_of(printed: str) -> str | None:
    return text_of(r"dtype ?[=:] ?(?:torch\.|<class 'numpy\.)?'?([a-z]\w{1,24})", printed)


def scalar(printed: str) -> float | None:
    """The value, if the text is one number and nothing else."""
    found = compiled(r"<wrapped>[fFL]?").fullmatch(printed.strip())
    return float(found[1]) if found else None


def is_floating(printed: str) -> bool:
    """Whether the text is one number, and is not written as a whole one."""
    if scalar(printed) is None:
        return False
    return search(r"\d\.|\.\d|\d[eE][-+]?\d|(?i:nan|inf)", printed) is not None


def known(value: float | None) -> float | None:
    """Gives None for a NaN, which says nothing about the size of a difference."""
    return None if value is None or math.isnan(value) else value


def finite(*values: float | None) -> bool:
    """Whether no value is a NaN or an infinity. A missing one is neither."""
    return all(value is None or math.isfinite(value) for value in values)


def gap(actual: float, desired: float) -> float:
    """|actual - desired|: 0 for the same NaN or infinity on both sides, and infinite for one on one side."""
    if actual == desired:
        return 0.0
    if math.isnan(actual) and math.isnan(desired):
        return 0.0
    if math.isfinite(actual) and math.isfinite(desired):
        return abs(actual - desired)
    return math.inf


def relative_gap(actual: float, desired: float) -> float:
    """The `gap` as a share of the desired value."""
    difference = gap(actual, desired)
    if difference in (0, math.inf):
        return difference
    return difference / abs(desired) if desired else math.inf


def unzip(pairs: Sequence[tuple[float | str, float | str]]) -> tuple[list[float], list[float]]:
    """Gives the actual and the desired values of pairs, which may be numbers or a pattern's groups."""
    actual = [float(pair[0]) for pair in pairs]
    desired = [float(pair[1]) for pair in pairs]
    return actual, desired


def with_details(signature: Signature, **details: Detail | None) -> Signature:
    """Adds details to a signature, but not those that are None."""
    given = {name: value for name, value in details.items() if value is not None}
    return replace(signature, details={**signature.details, **given})


def flag(holds: bool) -> bool | None:
    """The value for a detail that is stored only where it holds."""
    return True if holds else None


def number_detail(signature: Signature, name: str) -> float | None:
    """Reads a detail, if it is there and is a number."""
    value = signature.details.get(name)
    if value is None or isinstance(value, str):
        return None
    return float(value)


def with_samples(signature: Signature, actual: Sequence[float], desired: Sequence[float]) -> Signature:
    """Keeps the pairs that differ most, and as `scale` the largest reference value in sight."""
    if len(desired) == 1:  # a scalar, with which every element was compared
        desired = list(desired) * len(actual)
    pairs = list(zip(actual, desired, strict=False))  # each side is cut off after its own number of lines
    if not pairs:
        return signature
    if len(pairs) > MAX_SAMPLES:
        worst_first = sorted(range(len(pairs)), key=lambda index: -relative_gap(*pairs[index]))
        pairs = [pairs[index] for index in sorted(worst_first[:MAX_SAMPLES])]
    kept_actual, kept_desired = zip(*pairs, strict=True)
    signature = replace(signature, actual=kept_actual, desired=kept_desired)
    sizes = [abs(value) for value in desired if math.isfinite(value)]
    if len(desired) > 1 and sizes:
        signature = with_details(signature, scale=max(sizes))
    return signature


def with_failing_pairs(signature: Signature, actual: Sequence[float], desired: Sequence[float]) -> Signature:
    """Keeps values that are known to be the ones that failed. A NaN or an infinity among them decides the kind."""
    pairs = list(zip(actual, desired, strict=False))
    if not pairs:
        return signature
    sampled = with_samples(signature, actual, desired)
    kind = signature.kind if all(finite(*pair) for pair in pairs) else Kind.NAN
    # Failing values are often the smallest, so they say nothing of the whole array's scale.
    details = {**signature.details, "samples_failed": True}
    return replace(sampled, kind=kind, details=details)


def kind_by_size(error: float | None, kind: Kind = Kind.TOLERANCE) -> Kind:
    """Gives `kind`, unless the error is a NaN or an infinity."""
    return kind if finite(error) else Kind.NAN


def of_pair(kind: Kind, family: str, actual: str, desired: str) -> Signature:
    """Makes the signature of a comparison of two printed scalars."""
    signature = Signature(kind, family)
    actual_value = scalar(actual)
    desired_value = scalar(desired)
    if actual_value is None or desired_value is None:
        return signature
    return with_failing_pairs(signature, [actual_value], [desired_value])


def wrong_shape(family: str, actual: str | None = None, desired: str | None = None) -> Signature:
    """Makes the signature of a comparison whose sides differ in shape."""
    return with_details(Signature(Kind.SHAPE, family, shape=actual), desired_shape=desired)


def past_limit(family: str, error: float, limit: float) -> Signature:
    """Makes the signature of `error < limit`, written by hand."""
    return Signature(kind_by_size(error), family, atol=limit, max_abs=known(error))
