"""Numbers and arrays as libraries print them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures.patterns import NUMBER, compiled, search, text_of

MAX_SAMPLES = 8
MAX_ARRAY_CHARACTERS = 20_000
ERROR_WORDS = r"(?i)abs\(|norm\(|err(?!no)|diff|tol(?!ist)|\beps|\bprec|\br?mse\b"  # in `x < limit`, x is an error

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
    if "[" not in printed.partition("\n")[0]:
        printed = printed.partition("\n")[0]
    end = search(r",\s{1,80}+[a-z_]{1,20}=|\]\)|\][ \t]*+\n(?!\s{0,200}+[\[.])|\.\.\.[ \t]*+\n(?=\S|\n)", printed)
    return printed[: end.start()] if end else printed


def dtype_of(printed: str) -> str | None:
    return text_of(r"dtype ?[=:] ?(?:torch\.|<class 'numpy\.)?'?([a-z]\w{1,24})", printed)


def scalar(printed: str) -> float | None:
    """The value, if the text is one number and nothing else."""
    found = compiled(r"<wrapped>[fFL]?").fullmatch(printed.strip())
    return float(found[1]) if found else None


def is_floating(printed: str) -> bool:
    return scalar(printed) is not None and search(r"\d\.|\.\d|\d[eE][-+]?\d|(?i:nan|inf)", printed) is not None


def known(value: float | None) -> float | None:
    """A difference of NaN says nothing about size."""
    return None if value is None or math.isnan(value) else value


def finite(*values: float | None) -> bool:
    return all(value is None or math.isfinite(value) for value in values)


def gap(actual: float, desired: float) -> float:
    """|actual - desired|: 0 for the same NaN or infinity on both sides, and infinite for one on one side."""
    if actual == desired or (math.isnan(actual) and math.isnan(desired)):
        return 0.0
    return abs(actual - desired) if finite(actual, desired) else math.inf


def relative_gap(actual: float, desired: float) -> float:
    difference = gap(actual, desired)
    if difference in (0, math.inf):
        return difference
    return difference / abs(desired) if desired else math.inf


def with_details(signature: Signature, **details: Detail | None) -> Signature:
    given = {name: value for name, value in details.items() if value is not None}
    return replace(signature, details={**signature.details, **given})


def with_samples(signature: Signature, actual: Sequence[float], desired: Sequence[float]) -> Signature:
    """Keeps the pairs that differ most, and as `scale` the largest reference value in sight."""
    if len(desired) == 1:
        desired = list(desired) * len(actual)
    pairs = list(zip(actual, desired, strict=False))  # each side is cut off after its own number of lines
    if not pairs:
        return signature
    sizes = [abs(value) for value in desired if math.isfinite(value)]
    if len(pairs) > MAX_SAMPLES:
        worst = sorted(range(len(pairs)), key=lambda index: -relative_gap(*pairs[index]))[:MAX_SAMPLES]
        pairs = [pairs[index] for index in sorted(worst)]
    sampled = replace(signature, actual=tuple(pair[0] for pair in pairs), desired=tuple(pair[1] for pair in pairs))
    return with_details(sampled, scale=max(sizes)) if len(desired) > 1 and sizes else sampled


def with_failing_pairs(signature: Signature, actual: Sequence[float], desired: Sequence[float]) -> Signature:
    """For values that are known to be the ones that failed. A NaN or an infinity among them decides the kind."""
    pairs = list(zip(actual, desired, strict=False))
    if not pairs:
        return signature
    sampled = with_samples(signature, actual, desired)
    kind = signature.kind if all(finite(*pair) for pair in pairs) else Kind.NAN
    # Failing values are often the smallest, so they say nothing of the whole array's scale.
    details = {**signature.details, "samples_failed": True}
    return replace(sampled, kind=kind, details=details)


def of_pair(kind: Kind, family: str, actual: str, desired: str) -> Signature:
    """A comparison of two printed scalars."""
    one, other = scalar(actual), scalar(desired)
    signature = Signature(kind, family)
    return signature if one is None or other is None else with_failing_pairs(signature, [one], [other])


def wrong_shape(family: str, actual: str | None = None, desired: str | None = None) -> Signature:
    return with_details(Signature(Kind.SHAPE, family, shape=actual), desired_shape=desired)


def past_limit(family: str, error: float, limit: float) -> Signature:
    """`error < limit`, written by hand."""
    return Signature(Kind.TOLERANCE if finite(error) else Kind.NAN, family, atol=limit, max_abs=known(error))
