"""Tells one cause from another. Quarantine lists store these values: a change here ends every entry's excuse.

A fingerprint is made from the kind, the file's base name, the function and the failing statement. For an error that
is no comparison it also covers the exception and its first words, and for a try with several failed checks all of them.
Where many failures come through one statement, the detail `within` tells them apart: an image, a cell or a script.

- It is the same across runs, checkout folders, moved lines, numpy versions, JUnit XML, and each `--tb` style that shows
  the statement. `--tb=line` and `--tb=no` show none, so they give other fingerprints.
- With no place at all, comparisons of one family with the same tolerances share one. So do all the callers of one
  helper that holds the assertion.
- Java shows no source, so two checks in one method differ only by their messages. C++ shows no function, so equal
  expressions in one file share a fingerprint. A quarantine entry's `statements` tell all such failures apart.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from collectors.records import Kind, Signature
from collectors.signatures.patterns import NUMBER, compiled, match
from collectors.signatures.values import with_details

_VARYING = (
    r"(?:[A-Za-z]:)?(?:[\\/]++[\w.@+~-]++){2,}+"  # paths and links: temporary folders, checkouts
    r"|\b0x[0-9a-fA-F]++|\b(?=[a-fA-F-]{0,40}\d)[0-9a-fA-F][0-9a-fA-F-]{6,}+\b"  # addresses, hashes, UUIDs
    rf"|\btmp\w{{6,}}+|(?<![A-Za-z]){NUMBER}|\d++"
)
_RANDOM_PART = r"tmp\w{6,}+|(?=[a-f-]{0,40}\d)[0-9a-f-]{8,}+|\d{4,}+"
_COMPARISONS = (Kind.TOLERANCE, Kind.EXACT, Kind.NAN, Kind.SHAPE, Kind.GRADIENT)
_STOCK_PHRASE = r"(?:assert (?:False|None|#|not True|# \S{1,2} #)|False is not true(?: :)?|[Ff]ailed)?\Z"


def fingerprint(signature: Signature) -> str | None:
    """Sixteen hex digits that are equal for failures of one cause, or None for a failure too generic to group."""
    if signature.kind is Kind.BOUND:
        signature = replace(signature, kind=Kind.OTHER)  # the kind under which stored fingerprints know a bound
    if _is_generic(signature):
        return None
    other_failures = str(signature.details.get("also", ""))
    parts = [signature.kind.value, *site_of(signature), _wording(signature), other_failures]
    if within := signature.details.get("within"):
        parts.append(str(within))
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def mark_of(signature: Signature) -> str:
    """The fingerprint, or the kind of a failure that has none."""
    return fingerprint(signature) or signature.kind.value


def telling_words(signature: Signature) -> str | None:
    """What the failure says, if that is particular to its cause. An assertion's stock phrase is not."""
    if signature.kind in _COMPARISONS or signature.kind is Kind.BOUND or signature.family:
        return None
    if signature.message.startswith("assert ") or _says_nothing(signature.message):
        return None
    return f"{_short_exception(signature)} {steady_words(signature.message)}".strip()


def _short_exception(signature: Signature) -> str:
    return (signature.exception or "").rpartition(".")[2]


def _source(signature: Signature) -> str:
    return str(signature.details.get("source", ""))


def _is_generic(signature: Signature) -> bool:
    if signature.kind is Kind.TIMEOUT:
        return True  # its place is wherever the clock happened to stop it
    if signature.details.get("only_a_wrapper"):
        return True
    if signature.kind is Kind.CRASH:
        return signature.file is None
    if signature.family or signature.details.get("source") or signature.details.get("within"):
        return False
    if signature.kind is not Kind.OTHER:
        return False
    return _says_nothing(signature.message)


def _says_nothing(message: str) -> bool:
    return match(_STOCK_PHRASE, steady_words(message)) is not None


def site_of(signature: Signature) -> tuple[str, str, str]:
    """Where it failed. A file's folder differs between machines and a line drifts, so the statement stands for both."""
    path = (signature.file or "").replace("\\", "/")
    file_name = path.rpartition("/")[2]
    statement = "".join(_source(signature).split())
    return file_name, signature.function or "", statement


def _wording(signature: Signature) -> str:
    """What tells the failure from others at the same site."""
    source = _source(signature)
    shows_statement = bool(source) and not source.endswith("(")  # else its arguments are on later lines
    if signature.kind in _COMPARISONS:
        if (signature.family or "").startswith("junit."):
            return steady_words(signature.message)  # Java shows no source, so only an author's words tell checks apart
        if shows_statement:
            return ""
        return f"{signature.family} {_written(signature.rtol)} {_written(signature.atol)}"

    exception = _short_exception(signature)
    is_plain_assertion = exception == "AssertionError" and not _has_authors_words(signature, source)
    if shows_statement and (signature.family or is_plain_assertion):
        return exception  # the message only shows this run's values
    if signature.kind in (Kind.RESOURCE, Kind.NETWORK, Kind.CRASH) and signature.file:
        return exception
    return f"{exception} {steady_words(signature.message)}{signature.details.get('cause', '')}"


def _has_authors_words(signature: Signature, source: str) -> bool:
    """Whether the message is the author's. One `fail(reason)` or `assert ok, reason` can stand for many faults."""
    if source.startswith("raise") or "fail(" in source:
        return True
    if source.startswith("assert ") and signature.message:
        return not signature.message.startswith("assert ")
    return False


def _written(tolerance: float | None) -> str:
    """Spells a tolerance that a person wrote. One with many digits was computed, and varies, so it is left out."""
    if tolerance is None:
        return ""
    two_digits = f"{tolerance:.1e}"
    return two_digits if float(two_digits) == tolerance else ""


@lru_cache(maxsize=4096)
def steady_words(message: str) -> str:
    """The message's first words, with `#` for what changes from run to run."""
    text = compiled(_VARYING).sub("#", message)
    text = compiled(r"#(?:[\s,]{0,9}#)++").sub("#", text)  # a list of any length is one mark
    return " ".join(text.split())[:100]


def steady_name(name: str) -> str:
    """A file's name with `#` for a random part. Short numbers stay, since `plot1` and `plot2` are two things."""
    return compiled(_RANDOM_PART).sub("#", name)


def with_other_failures(signature: Signature, others: Iterable[Signature]) -> Signature:
    """Makes a try's further failures part of its fingerprint, so that a known one cannot excuse a new one beside it."""
    marks = {mark_of(other) for other in others} - {fingerprint(signature)}
    earlier_marks = str(signature.details.get("also", "")).split()
    marks.update(earlier_marks)
    if not marks:
        return signature
    return with_details(signature, also=" ".join(sorted(marks)))
