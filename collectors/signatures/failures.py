"""Turns a failure's text into what is kept of it: a signature, and a masked excerpt."""

from collections.abc import Sequence
from dataclasses import replace

from collectors.masking.text import mask
from collectors.records import Failure, Kind, Signature
from collectors.signatures.dispatch import signature_of
from collectors.signatures.fingerprints import mark_of
from collectors.signatures.former_fingerprints import former_mark, with_former_reading, without_former_fingerprints
from collectors.signatures.merging import merge_signatures
from collectors.signatures.patterns import CUT_MARK, compiled
from collectors.signatures.registry import RELEASE_0_1, TODAY, Readers

MAX_TEXT = 256_000  # characters of one failure that are read
MAX_EXCERPT = 4_000
# `--tb=native` prints some thirty of pytest's own frames above the test's.
_RUNNER_FRAME = r'(?m)^  File "[^"\n]{0,400}[\\/](?:_pytest|pluggy)[\\/].*\n(?:    .*\n){0,8}+'
_CAPTURED_BY_NOSE = "\n-------------------- >> begin captured"  # nose puts the test's output in its message
_NEW_SINCE_0_1 = TODAY.modules - RELEASE_0_1.modules


def read_signature(text: str) -> Signature:
    """Reads one failure: a pytest section, a traceback, a C++ runner's block or a summary line."""
    return _signature_with_its_past(_clean(text), None)


def read_failure(text: str, kind: Kind | None = None) -> Failure:
    """Reads one failure, with its excerpt. `kind` is what the runner knows and the text may not say."""
    text = _clean(text)
    signature = _signature_with_its_past(text, kind)
    if "_pytest" in text or "pluggy" in text:
        text = compiled(_RUNNER_FRAME).sub("", text)
    # Masked first: a secret that the cut goes through would no longer be recognised.
    masked = mask(text).strip("\n").rstrip()
    return Failure(signature, _without_middle_lines(masked, MAX_EXCERPT))


def with_former_text(failure: Failure, former_text: str, kind: Kind | None = None) -> Failure:
    """For a runner that picks other text for a failure than it did in release 0.1. Notes the fingerprint of that."""
    former = _signature(_clean(former_text.strip("\n")), kind, RELEASE_0_1)
    return replace(failure, signature=with_former_reading(failure.signature, former))


def as_one_failure(failures: Sequence[Failure]) -> Failure:
    """Merges the failed checks or subtests of one try. Each counts in the fingerprint and in the error's size."""
    signature = merge_signatures([failure.signature for failure in failures])
    if any(former_mark(failure.signature) for failure in failures):
        signature = _with_former_merge(signature, failures)
    excerpts = "\n".join(failure.excerpt for failure in failures)
    return Failure(signature, _without_middle_lines(excerpts, MAX_EXCERPT), seed=failures[0].seed)


def _with_former_merge(merged: Signature, failures: Sequence[Failure]) -> Signature:
    """Merges the failures as release 0.1 read them. Of their texts only the excerpts are left, which mostly do."""
    formers = []
    for failure in failures:
        mark = former_mark(failure.signature)
        former = signature_of(failure.excerpt, RELEASE_0_1) if mark else failure.signature
        if mark and mark != mark_of(former):
            return without_former_fingerprints(merged)
        formers.append(former)
    return with_former_reading(merged, merge_signatures(formers))


def _signature_with_its_past(text: str, kind: Kind | None) -> Signature:
    readers = replace(TODAY, answered=set())
    signature = _signature(text, kind, readers)
    is_read_anew = signature.kind is Kind.NAN or readers.answered & _NEW_SINCE_0_1  # a bound's NaN is no family's
    if not is_read_anew:
        return signature
    return with_former_reading(signature, _signature(text, kind, RELEASE_0_1))


def _signature(text: str, kind: Kind | None, readers: Readers) -> Signature:
    signature = signature_of(text, readers)
    return signature if kind is None else replace(signature, kind=kind)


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
