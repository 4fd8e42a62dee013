"""Tells one cause from another. Quarantine lists store these values: a change here ends every entry's excuse."""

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
_COMPARISONS = (Kind.TOLERANCE, Kind.EXACT, Kind.NAN, Kind.SHAPE, Kind.GRADIENT)


def fingerprint(signature: Signature) -> str | None:
    """Sixteen hex digits that are equal for failures of one cause, or None for a failure too generic to group."""
    if signature.kind is Kind.BOUND:
        signature = replace(signature, kind=Kind.OTHER)  # the kind under which stored fingerprints know a bound
    if _is_generic(signature):
        return None
    parts = (signature.kind.value, *_site(signature), _wording(signature), str(signature.details.get("also", "")))
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def telling_words(signature: Signature) -> str | None:
    """What the failure says, if that is particular to its cause. An assertion's stock phrase is not."""
    exception = (signature.exception or "").rpartition(".")[2]
    if signature.kind in (*_COMPARISONS, Kind.BOUND) or signature.family or signature.message.startswith("assert "):
        return None
    if _says_nothing(signature.message):
        return None
    return f"{exception} {steady_words(signature.message)}".strip()


def _is_generic(signature: Signature) -> bool:
    if signature.kind is Kind.TIMEOUT:
        return True  # its place is wherever the clock happened to stop it
    if signature.kind is Kind.CRASH:
        return signature.file is None
    if signature.family or signature.details.get("source"):
        return False
    if signature.kind is not Kind.OTHER:
        return False
    return _says_nothing(signature.message)


def _says_nothing(message: str) -> bool:
    says_nothing = r"(?:assert (?:False|None|#|not True|# \S{1,2} #)|False is not true(?: :)?|[Ff]ailed)?\Z"
    return bool(match(says_nothing, steady_words(message)))


def _site(signature: Signature) -> tuple[str, str, str]:
    """The file's folder differs between runners and the line drifts with edits, so the statement stands for both."""
    file = (signature.file or "").replace("\\", "/").rpartition("/")[2]
    return file, signature.function or "", "".join(str(signature.details.get("source", "")).split())


def _wording(signature: Signature) -> str:
    exception = (signature.exception or "").rpartition(".")[2]
    source = str(signature.details.get("source", ""))
    is_whole = bool(source) and not source.endswith("(")
    if signature.kind in _COMPARISONS and (signature.family or "").startswith("junit."):
        return steady_words(signature.message)  # Java shows no source, so only an author's words tell two checks apart
    if signature.kind in _COMPARISONS:
        return "" if is_whole else f"{signature.family} {_written(signature.rtol)} {_written(signature.atol)}"
    if is_whole and (signature.family or (exception == "AssertionError" and not _is_authored(signature, source))):
        return exception  # the message only shows this run's values
    if signature.kind in (Kind.RESOURCE, Kind.NETWORK, Kind.CRASH) and signature.file:
        return exception
    return f"{exception} {steady_words(signature.message)}{signature.details.get('cause', '')}"


def _is_authored(signature: Signature, source: str) -> bool:
    """One `fail(reason)` or `assert ok, reason` can stand for many different faults."""
    has_own_words = source.startswith("assert ") and signature.message and not signature.message.startswith("assert ")
    return bool(has_own_words) or source.startswith("raise") or "fail(" in source


def _written(tolerance: float | None) -> str:
    """A tolerance that a person wrote tells two assertions apart. One with many digits was computed, and varies."""
    return f"{tolerance:.1e}" if tolerance is not None and float(f"{tolerance:.1e}") == tolerance else ""


@lru_cache(maxsize=4096)
def steady_words(message: str) -> str:
    """The message's first words, without what changes from run to run."""
    text = compiled(_VARYING).sub("#", message)
    return " ".join(compiled(r"#(?:[\s,]{0,9}#)++").sub("#", text).split())[:100]


def with_other_failures(signature: Signature, others: Iterable[Signature]) -> Signature:
    """Makes a try's further failures part of its fingerprint, so that a known one cannot excuse a new one beside it."""
    marks = {fingerprint(other) or other.kind.value for other in others} - {fingerprint(signature)}
    marks.update(str(signature.details.get("also", "")).split())
    return with_details(signature, also=" ".join(sorted(marks)) or None)
