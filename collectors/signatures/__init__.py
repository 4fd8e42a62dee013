"""A failure's text in, its signature out."""

from collections.abc import Sequence
from dataclasses import replace

from collectors.masking.text import mask
from collectors.records import Failure, Kind, Signature
from collectors.signatures.diagnosis import Diagnosis, DiagnosisCode, absolute_limit, diagnose, is_unexpected_pass
from collectors.signatures.dispatch import STACK_SEPARATOR, signature_of, together
from collectors.signatures.error_sizes import error_size, shows_its_worst_error
from collectors.signatures.fingerprints import fingerprint, steady_words, telling_words
from collectors.signatures.likely_bugs import (
    HEADROOM,
    a_suspected_bug,
    as_a_jump,
    diagnose_together,
    is_a_jump,
    looks_like_a_bug,
    noise_limit,
    severity,
    suspected_bugs,
)
from collectors.signatures.patterns import compiled

__all__ = [
    "HEADROOM",
    "MAX_TEXT",
    "STACK_SEPARATOR",
    "Diagnosis",
    "DiagnosisCode",
    "a_suspected_bug",
    "absolute_limit",
    "as_a_jump",
    "as_one_failure",
    "diagnose",
    "diagnose_together",
    "error_size",
    "fingerprint",
    "is_a_jump",
    "is_unexpected_pass",
    "looks_like_a_bug",
    "noise_limit",
    "read_failure",
    "read_signature",
    "severity",
    "shows_its_worst_error",
    "steady_words",
    "suspected_bugs",
    "telling_words",
]

MAX_TEXT = 256_000  # characters of one failure that are read
MAX_EXCERPT = 4_000
# `--tb=native` prints some thirty of pytest's own frames above the test's.
_RUNNER_FRAME = r'(?m)^  File "[^"\n]{0,400}[\\/](?:_pytest|pluggy)[\\/].*\n(?:    .*\n){0,8}+'


def read_signature(text: str) -> Signature:
    """Reads one failure: a pytest section, a traceback, a C++ runner's block or a summary line."""
    return signature_of(_clean(text))


def read_failure(text: str, kind: Kind | None = None) -> Failure:
    """`kind` is what the runner knows and the text may not say: a crash or a timeout."""
    text = _clean(text)
    signature = signature_of(text)
    if kind is not None and kind is not signature.kind:
        signature = replace(signature, kind=kind)
    text = compiled(_RUNNER_FRAME).sub("", text)
    # Masked first: a secret that the cut goes through would no longer be recognised.
    return Failure(signature, _shorten(mask(text).strip("\n").rstrip(), MAX_EXCERPT))


def as_one_failure(failures: Sequence[Failure]) -> Failure:
    """The several failed checks or subtests of one try. Each counts in the fingerprint and the error's size."""
    excerpt = _shorten("\n".join(failure.excerpt for failure in failures), MAX_EXCERPT)
    return Failure(together([failure.signature for failure in failures]), excerpt, failures[0].seed)


def _clean(text: str) -> str:
    text = _shorten(text, MAX_TEXT).partition("\n-------------------- >> begin captured")[0]  # nose's, in a message
    # PostgreSQL stores no NUL, and no database stores half of a surrogate pair.
    return text.replace("\r\n", "\n").replace("\0", "\ufffd").encode(errors="replace").decode()


def _shorten(text: str, limit: int) -> str:
    """Keeps the start, which names the test's own line, and more of the end, which has the message."""
    if len(text) <= limit:
        return text
    cut = "\n[...]\n"
    head, tail = text[: limit // 4], text[limit // 4 + len(cut) - limit :]
    return (head.rpartition("\n")[0] or head) + cut + (tail.partition("\n")[2] or tail)
