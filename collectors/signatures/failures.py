"""Turns a failure's text into what is kept of it: a signature, and a masked excerpt."""

from collections.abc import Sequence
from dataclasses import replace

from collectors.masking.text import mask
from collectors.records import Failure, Kind, Signature
from collectors.signatures.dispatch import signature_of
from collectors.signatures.merging import merge_signatures
from collectors.signatures.patterns import CUT_MARK, compiled

MAX_TEXT = 256_000  # characters of one failure that are read
MAX_EXCERPT = 4_000
# `--tb=native` prints some thirty of pytest's own frames above the test's.
_RUNNER_FRAME = r'(?m)^  File "[^"\n]{0,400}[\\/](?:_pytest|pluggy)[\\/].*\n(?:    .*\n){0,8}+'
_CAPTURED_BY_NOSE = "\n-------------------- >> begin captured"  # nose puts the test's output in its message


def read_signature(text: str) -> Signature:
    """Reads one failure: a pytest section, a traceback, a C++ runner's block or a summary line."""
    return signature_of(_clean(text))


def read_failure(text: str, kind: Kind | None = None) -> Failure:
    """Reads one failure, with its excerpt. `kind` is what the runner knows and the text may not say."""
    text = _clean(text)
    signature = signature_of(text)
    if kind is not None:
        signature = replace(signature, kind=kind)
    text = compiled(_RUNNER_FRAME).sub("", text)
    # Masked first: a secret that the cut goes through would no longer be recognised.
    masked = mask(text).strip("\n").rstrip()
    return Failure(signature, _without_middle_lines(masked, MAX_EXCERPT))


def as_one_failure(failures: Sequence[Failure]) -> Failure:
    """Merges the failed checks or subtests of one try. Each counts in the fingerprint and in the error's size."""
    signature = merge_signatures([failure.signature for failure in failures])
    excerpts = "\n".join(failure.excerpt for failure in failures)
    return Failure(signature, _without_middle_lines(excerpts, MAX_EXCERPT), seed=failures[0].seed)


def _clean(text: str) -> str:
    text = _without_middle_lines(text, MAX_TEXT)
    text = text.partition(_CAPTURED_BY_NOSE)[0]
    text = text.replace("\r\n", "\n")
    # PostgreSQL stores no NUL, and no database stores half of a surrogate pair.
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def _without_middle_lines(text: str, limit: int) -> str:
    """Keeps the start, which names the test's own line, and more of the end, which has the message."""
    if len(text) <= limit:
        return text
    head_size = limit // 4
    tail_size = limit - head_size - len(CUT_MARK)
    head = text[:head_size]
    tail = text[-tail_size:]
    whole_lines_of_head = head.rpartition("\n")[0] or head
    whole_lines_of_tail = tail.partition("\n")[2] or tail
    return whole_lines_of_head + CUT_MARK + whole_lines_of_tail
