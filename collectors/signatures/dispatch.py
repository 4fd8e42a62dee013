"""Takes a failure's framing off, and hands its message to the family that knows it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from types import ModuleType

from collectors.masking.text import MASK, mask, mask_broadly
from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.error_sizes import error_size
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import bounds
from collectors.signatures.fingerprints import fingerprint, with_other_failures
from collectors.signatures.former_fingerprints import with_former_fingerprint
from collectors.signatures.patterns import match, search
from collectors.signatures.places import own_frame, project_frames
from collectors.signatures.tracebacks import read_handled, read_python, read_quoted

MAX_MESSAGE = 200
MAX_STACK = 1000  # characters
STACK_SEPARATOR = " > "

# Each is a module with `read(raised) -> Signature | None`, and the words of which its messages hold at least one.
# It is loaded only when one turns up. A family that wraps another's message comes before it.
_FAMILIES = {
    "tvm": ("numerical grad", "distance "),
    "gradcheck": ("Jacobian ", "GradcheckError", "ackward ", "umerical gradient", "for output no."),
    "mxnet": (" exceeds tolerance rtol=",),
    "tensorflow": ("Mismatched value: ", " lhs = ", "Shape mismatch: ", " +/- "),
    "chainer": ("assert_allclose failed", "backward failed", "numeric gradient", "Shapes and/or dtypes"),
    "jax": ("Not equal to tol",),
    "approx": ("±", "+-", "approx(", "comparison failed", "Impossible to compare", "\ufffd", "\\xb1", "▒", " ? "),
    "torch": (
        " are not close",
        " are not equal!",
        " are not 'equal'",
        "Greatest ",
        "element(s)",
        "Comparing ",
        "either one is nan",
        "Not within tolerance",
        "sequences mismatch",
        "must match",
        ".Size(",
    ),
    "numpy": ("Not equal to tol", "Arrays are not", "Items are not equal", " ULP"),
    "pandas": (" are different", " but got "),
    "unittest": (" != ",),
    "java": ("but was", "but found", "but: ", "be close to", "lengths differ", "same size", "NaN", "Infinity"),
    "comparisons": ("",),
}
_REWRITTEN = ("approx", "comparisons")  # the only ones behind pytest's account of an `assert`
# Runners that go on after a failed check. These modules also have `failures(text) -> list[Raised]`.
_BLOCKS = {
    "catch2": ("FAILED:",),
    "gtest": (": Failure", ".c", ".h", ".m", ".i", "unknown file"),
    "acl": ("' failed.", "throw failed."),
}
_IS_PYTHON = r"^(?:E {3}|Traceback \(most recent|> {3})"


@cache
def _module(name: str) -> ModuleType:
    return import_module(f"collectors.signatures.families.{name}")


def _read(name: str, raised: RaisedError) -> Signature | None:
    signature: Signature | None = _module(name).read(raised)
    return signature


def signature_of(text: str) -> Signature:
    if dump := "atal " in text and _module("infrastructure").read_dump(text):
        return _placed(Signature(Kind.CRASH), dump)
    if not search(_IS_PYTHON, text):
        for name, cues in _BLOCKS.items():
            if found := any(cue in text for cue in cues) and _module(name).failures(text):
                checks = [_placed(_read(name, each) or _unknown(each), each) for each in found]
                # Any other check may have failed in the part of a long text that was left out.
                return together([*checks, Signature()] if len(checks) > 1 and "\n[...]\n" in text else checks)
        if "at " in text and search(_module("java").FRAME, text):
            return _of_exception(_module("java").read_trace(text))
    return _with_handled(_of_exception(read_python(text)), text)


def _with_handled(signature: Signature, text: str) -> Signature:
    """Notes an earlier exception that this one replaced, as a check in `finally` does. A library's own is no news."""
    for earlier in read_handled(text):
        if project_frames(earlier.frames):
            return values.with_details(signature, while_handling=_line(earlier.short_exception or "an exception", mask))
    return signature


def _unknown(raised: RaisedError) -> Signature:
    return _read("infrastructure", raised) or Signature()


def _of_exception(raised: RaisedError) -> Signature:
    if raised.short_exception.endswith("ExceptionGroup") and "(1 sub-exception)" not in raised.message[:300]:
        return _placed(Signature(details={"other_failures": 1}), raised)
    if quoted := read_quoted(raised.message):
        raised = _in_place_of(raised, quoted)
    signature = _recognised(raised)
    return _placed(signature, raised) if signature else _by_cause(raised)


def _by_cause(raised: RaisedError) -> Signature:
    cause, root = raised.cause, None
    # Only a plain wrapper, such as PyTorch's around a failing sample, is the same failure as a comparison under it.
    is_wrapper = raised.short_exception in ("Exception", "AssertionError")
    while cause:
        signature = _recognised(cause)
        if signature and not signature.family:
            return _placed(signature, raised)
        if signature and is_wrapper:
            return _placed(signature, _in_place_of(raised, cause))
        root, cause = cause.short_exception or None, cause.cause
    signature = values.with_details(Signature(), cause=root)
    if raised.short_exception == "AssertionError":
        frame = own_frame(raised.frames)
        source = frame.source if frame else None
        signature = bounds.of_python(signature, raised.message, source or "")
    return _placed(signature, raised)


def _in_place_of(outer: RaisedError, inner: RaisedError) -> RaisedError:
    return inner if own_frame(inner.frames) else replace(inner, frames=outer.frames)


def _recognised(raised: RaisedError) -> Signature | None:
    message = raised.message
    quotes_text = r"""(?:assert (?:not )?)?b?["'][^\n]*(?: in | does not match | [!=]= )|Regex pattern|DID NOT """
    if raised.short_exception in ("AssertionError", "Failed") and match(quotes_text, message):
        return None  # which may be another failure's message
    is_rewritten = message.startswith("assert ")
    named = f"{raised.short_exception} {message}"
    for name in _REWRITTEN if is_rewritten and "torch.Size" not in message[:20] else _FAMILIES:
        if any(cue in named for cue in _FAMILIES[name]) and (signature := _read(name, raised)):
            return signature
    return None if is_rewritten else _read("infrastructure", raised)


def _placed(signature: Signature, raised: RaisedError) -> Signature:
    """Adds the exception, the message and the place, and masks all the text that is kept."""
    placed = _placed_and_masked(signature, raised, mask)
    if MASK not in f"{placed.message} {placed.file} {placed.details}":
        return placed
    former = fingerprint(_placed_and_masked(signature, raised, mask_broadly))
    return placed if former == fingerprint(placed) else with_former_fingerprint(placed, former)


def _placed_and_masked(signature: Signature, raised: RaisedError, masked: Callable[[str], str]) -> Signature:
    frame = own_frame(raised.frames)
    details = {**signature.details, **({"source": frame.source} if frame and frame.source else {})}
    details = {name: _line(value, masked) if isinstance(value, str) else value for name, value in details.items()}
    stack = [f"{each.file}:{each.line}" for each in project_frames(raised.frames) if each.line]
    if len(stack) > 1 and frame and frame.file.endswith(".py"):
        details["stack"] = _line(STACK_SEPARATOR.join(stack), masked, MAX_STACK)
    return replace(
        signature,
        exception=raised.exception,
        message=_line(signature.message or raised.message, masked),
        file=_line(frame.file, masked, 500) if frame else None,
        line=frame.line if frame and (frame.line or 0) < 2**31 else None,
        function=frame.function if frame else None,
        details=details,
    )


def _line(text: str, masked: Callable[[str], str], limit: int = MAX_MESSAGE) -> str:
    """The first line; or the first two, where the first only introduces the next."""
    first, _, rest = text[:4000].strip().partition("\n")
    if first.rstrip().endswith(":") or first == "Failed":
        first += " " + rest.strip().partition("\n")[0]
    return " ".join(masked(first).split())[:limit]


def together(signatures: Sequence[Signature]) -> Signature:
    """One signature for a test that failed several checks. The gravest leads, and else the first."""
    if len(signatures) == 1:
        return signatures[0]
    lead = next((each for each in signatures if each.kind in (Kind.NAN, Kind.CRASH, Kind.SHAPE)), signatures[0])
    site = (lead.file, lead.line, fingerprint(lead))
    alike: list[Signature] = []
    others: list[Signature] = []
    for each in signatures:
        (alike if (each.file, each.line, fingerprint(each)) == site else others).append(each)
    if lead.kind is Kind.BOUND:
        lead = max(alike, key=lambda each: abs((each.value or 0) - (each.limit or 0)))
    failing = [each for each in alike if each.details.get("samples_failed")]
    actual, desired = [a for each in failing for a in each.actual], [d for each in failing for d in each.desired]
    sizes = [size for each in signatures if (size := error_size(each)) is not None and not math.isnan(size)]
    merged = values.with_details(
        values.with_failing_pairs(lead, actual, desired),
        largest_error=max(sizes, default=None),
        times_failed=len(alike),
        other_failures=len(others) or None,
    )
    return with_other_failures(merged, others)
