"""Takes a failure's traceback off, and hands its message to the family that knows it.

Only the exception's own message is read, never source lines, locals or captured output. Of chained exceptions the
last counts, unless it only wraps its cause.
"""

from dataclasses import replace

from collectors.masking.text import mask
from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import bounds, infrastructure, java
from collectors.signatures.fingerprints import mark_of
from collectors.signatures.locating import located, summary_line
from collectors.signatures.merging import merge_signatures
from collectors.signatures.patterns import CUT_MARK, match, search
from collectors.signatures.places import own_frame, own_source, project_frames
from collectors.signatures.registry import Family, Readers, Wrapper
from collectors.signatures.tracebacks import read_handled, read_python, read_quoted

_IS_PYTHON = r"^(?:E {3}|Traceback \(most recent|> {3})"
_COMPARES_TEXTS = r"""(?:assert (?:not )?)?b?["'][^\n]*(?: in | does not match | [!=]= )|Regex pattern|DID NOT """


def signature_of(text: str, readers: Readers) -> Signature:
    """Reads the text of one failure, in any language."""
    if dump := infrastructure.read_dump(text):
        return located(Signature(Kind.CRASH), dump)
    if not search(_IS_PYTHON, text):
        if signature := _of_failed_checks(text, readers):
            return signature
        if java.has_trace(text):
            return _of_exception(java.read_trace(text), readers)
    raised = read_python(text)
    signature = _of_wrapped(text, raised, readers) or _of_exception(raised, readers)
    return _with_handled_exception(signature, text)


def _has_cue(module: Family | Wrapper, text: str) -> bool:
    return any(map(text.__contains__, module.CUES))


def _of_wrapped(text: str, outer: RaisedError, readers: Readers) -> Signature | None:
    """Reads the failures inside a wrapper, if the text has one."""
    for wrapper in readers.wrappers:
        if not _has_cue(wrapper, text):
            continue
        signatures = [_of_exception(inner, readers) for inner in wrapper.unwrap(text, outer)]
        if signatures:
            readers.answered.add(wrapper)
        if len(signatures) == 1:
            return signatures[0]
        if signatures:
            # Tasks fail in any order. No one of them can stand for the rest, even if all fail alike.
            merged = merge_signatures(sorted(signatures, key=mark_of))
            return values.with_details(merged, other_failures=len(signatures) - 1)
    return None


def _of_failed_checks(text: str, readers: Readers) -> Signature | None:
    """Reads the output of a C++ test, if that is what the text is."""
    for family in readers.families_of_checks:
        if not _has_cue(family, text):
            continue
        signatures = []
        for check in family.failures(text):
            signature = family.read(check) or infrastructure.read(check) or Signature()
            signatures.append(located(signature, check))
        if len(signatures) > 1 and CUT_MARK in text:
            signatures.append(Signature())  # any other check may have failed in the part that was left out
        if signatures:
            readers.answered.add(family)
            return merge_signatures(signatures)
    return None


def _with_handled_exception(signature: Signature, text: str) -> Signature:
    """Notes an earlier exception that this one replaced, as a check in `finally` does. A library's own is no news."""
    for earlier in read_handled(text):
        if project_frames(earlier.frames):
            name = summary_line(earlier.short_exception or "an exception", mask)
            return values.with_details(signature, while_handling=name)
    return signature


def _of_exception(raised: RaisedError, readers: Readers) -> Signature:
    is_group = raised.short_exception.endswith("ExceptionGroup")
    if is_group and "(1 sub-exception)" not in raised.message[:300]:
        return located(Signature(details={"other_failures": 1}), raised)  # no one member can stand for it
    if quoted := read_quoted(raised.message):
        raised = _unwrapped(raised, quoted)
    if signature := _recognise(raised, readers):
        return located(signature, raised)
    return _by_cause(raised, readers) or _of_unknown_exception(raised, readers)


def _by_cause(raised: RaisedError, readers: Readers) -> Signature | None:
    """Reads an exception that no family knows by the exceptions that caused it."""
    # Only a plain wrapper, such as PyTorch's around a failing sample, is the same failure as a comparison under it.
    is_wrapper = raised.short_exception in ("Exception", "AssertionError")
    for cause in raised.causes():
        signature = _recognise(cause, readers)
        if signature is None:
            continue
        if not signature.family:  # a failure of the machine, which shows through any exception
            return located(signature, raised)
        if is_wrapper:
            return located(signature, _unwrapped(raised, cause))
    return None


def _of_unknown_exception(raised: RaisedError, readers: Readers) -> Signature:
    signature = Signature()
    if causes := raised.causes():
        signature = values.with_details(signature, cause=causes[-1].short_exception or None)
    if readers.knows_bounds and raised.short_exception == "AssertionError":
        signature = bounds.of_python(signature, raised, own_source(raised.frames))
    return located(signature, raised)


def _unwrapped(outer: RaisedError, inner: RaisedError) -> RaisedError:
    """The inner exception, with the outer one's frames if its own do not reach the project's code."""
    if own_frame(inner.frames):
        return inner
    return replace(inner, frames=outer.frames)


def _recognise(raised: RaisedError, readers: Readers) -> Signature | None:
    """Asks the families, and then looks for signs of a failure of the machine."""
    message = raised.message
    if raised.short_exception in ("AssertionError", "Failed") and match(_COMPARES_TEXTS, message):
        return None  # such a text may be another failure's message
    is_assert = message.startswith("assert ")
    compares_torch_sizes = "torch.Size" in message[:20]
    families = readers.families_of_assert if is_assert and not compares_torch_sizes else readers.families
    name_and_message = f"{raised.short_exception} {message}"
    for family in families:
        if not _has_cue(family, name_and_message):
            continue
        if signature := family.read(raised):
            readers.answered.add(family)
            return signature
    if is_assert:
        return None  # its words are values that the test compared
    return infrastructure.read(raised)
