"""Takes a failure's framing off, and hands its message to the family that knows it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from collectors.masking import mask
from collectors.records import Kind, Signature
from collectors.signatures import (
    acl,
    approx,
    catch2,
    chainer,
    comparisons,
    gradcheck,
    gtest,
    infrastructure,
    java,
    jax,
    mxnet,
    numpy,
    pandas,
    tensorflow,
    torch,
    tvm,
    unittest,
    values,
)
from collectors.signatures.fingerprints import fingerprint, with_other_failures
from collectors.signatures.patterns import match, search
from collectors.signatures.places import own_frame
from collectors.signatures.raised import Raised
from collectors.signatures.sizes import error_size
from collectors.signatures.tracebacks import read_python

MAX_MESSAGE = 200


class Family(Protocol):
    @property
    def CUES(self) -> tuple[str, ...]:
        """Its messages all hold one of these, so that other messages cost it no pattern."""

    def read(self, raised: Raised) -> Signature | None: ...


# A family that wraps another's message comes before it.
_FAMILIES: tuple[Family, ...] = (
    *(tvm, gradcheck, mxnet, tensorflow, chainer, jax, approx, torch, numpy, pandas, unittest, java),
    comparisons,
)
_REWRITTEN: tuple[Family, ...] = (approx, comparisons)
_Read = Callable[[Raised], Signature | None]
# Runners that go on after a failed check: (words that their text holds, its failures, their reader).
_BLOCKS: tuple[tuple[tuple[str, ...], Callable[[str], list[Raised]], _Read], ...] = (
    (("FAILED:",), catch2.failures, catch2.read),
    ((": Failure", ".c", ".h", ".m", ".i", "unknown file"), gtest.failures, gtest.read),
    (("' failed.", "throw failed."), acl.failures, acl.read),
)
_IS_PYTHON = r"^(?:E {3}|Traceback \(most recent|> {3})"


def signature_of(text: str) -> Signature:
    if dump := "atal " in text and infrastructure.read_dump(text):
        return _placed(Signature(Kind.CRASH), dump)
    if not search(_IS_PYTHON, text):
        for cues, failures, read in _BLOCKS:
            if found := any(cue in text for cue in cues) and failures(text):
                return _together([_placed(read(each) or _unknown(each), each) for each in found])
        if "at " in text and search(java.FRAME, text):
            return _of_exception(java.read_trace(text))
    return _of_exception(read_python(text))


def _unknown(raised: Raised) -> Signature:
    return infrastructure.read(raised) or Signature()


def _of_exception(raised: Raised) -> Signature:
    if raised.short_exception.endswith("ExceptionGroup") and "(1 sub-exception)" not in raised.message[:300]:
        return _placed(Signature(details={"other_failures": 1}), raised)
    signature = _recognised(raised)
    cause = raised.cause
    while signature is None and cause:
        signature = _recognised(cause)
        # Only a plain wrapper, such as PyTorch's around a failing sample, is the same failure as its cause.
        if signature and signature.family and raised.short_exception not in ("Exception", "AssertionError"):
            return _placed(Signature(), raised)
        if signature and signature.family:
            return _placed(signature, cause if own_frame(cause.frames) else replace(cause, frames=raised.frames))
        cause = cause.cause
    return _placed(signature or Signature(), raised)


def _recognised(raised: Raised) -> Signature | None:
    message = raised.message
    # These only quote text, which may be another failure's message.
    if match(r"""(?:assert (?:not )?)?b?["'][^\n]*(?: in | does not match | [!=]= )|Regex pattern|DID NOT """, message):
        return None
    is_rewritten = message.startswith("assert ")
    families = _REWRITTEN if is_rewritten and "torch.Size" not in message[:20] else _FAMILIES
    named = f"{raised.short_exception} {message}"
    for family in families:
        if any(cue in named for cue in family.CUES) and (signature := family.read(raised)):
            return signature
    return None if is_rewritten else infrastructure.read(raised)


def _placed(signature: Signature, raised: Raised) -> Signature:
    """Adds the exception, the message and the place, and masks all the text that is kept."""
    frame = own_frame(raised.frames)
    details = {**signature.details, **({"source": frame.source} if frame and frame.source else {})}
    return replace(
        signature,
        exception=raised.exception,
        message=_line(signature.message or raised.message),
        file=_line(frame.file, 500) if frame else None,
        line=frame.line if frame and (frame.line or 0) < 2**31 else None,
        function=frame.function if frame else None,
        details={name: _line(value) if isinstance(value, str) else value for name, value in details.items()},
    )


def _line(text: str, limit: int = MAX_MESSAGE) -> str:
    """The first line; or the first two, where the first only introduces the next."""
    first, _, rest = text[:4000].strip().partition("\n")
    if first.rstrip().endswith(":") or first == "Failed":
        first += " " + rest.strip().partition("\n")[0]
    return " ".join(mask(first).split())[:limit]


def _together(signatures: Sequence[Signature]) -> Signature:
    """One signature for a test that failed several checks. The gravest leads, and else the first."""
    if len(signatures) == 1:
        return signatures[0]
    lead = next((each for each in signatures if each.kind in (Kind.NAN, Kind.CRASH, Kind.SHAPE)), signatures[0])
    site = (lead.file, lead.line, fingerprint(lead))
    alike: list[Signature] = []
    others: list[Signature] = []
    for each in signatures:
        (alike if (each.file, each.line, fingerprint(each)) == site else others).append(each)
    actual, desired = [value for each in alike for value in each.actual], [v for each in alike for v in each.desired]
    sizes = [size for each in signatures if (size := error_size(each)) is not None and not math.isnan(size)]
    together = values.with_details(
        values.with_failing_pairs(lead, actual, desired),
        largest_error=max(sizes, default=None),
        times_failed=len(alike),
        other_failures=len(others) or None,
    )
    return with_other_failures(together, others)
