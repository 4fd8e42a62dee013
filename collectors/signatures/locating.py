"""Completes a family's signature with the exception, the message and the place, and masks all its text."""

from collections.abc import Callable
from dataclasses import replace

from collectors.masking.text import MASK, mask, mask_broadly
from collectors.records import Signature
from collectors.signatures.exception import RaisedError
from collectors.signatures.fingerprints import fingerprint
from collectors.signatures.former_fingerprints import with_former_fingerprint
from collectors.signatures.places import own_frame, project_frames

# In characters
MAX_MESSAGE = 200
MAX_PATH = 500
MAX_STACK = 1000
MAX_LINE_NUMBER = 2**31 - 1  # what an integer column holds
STACK_SEPARATOR = " > "

Masker = Callable[[str], str]


def located(signature: Signature, raised: RaisedError) -> Signature:
    """Completes a signature. If masking changed its fingerprint, the one of release 0.1 is noted too."""
    complete = _complete(signature, raised, mask)
    holds_a_secret = MASK in f"{complete.message} {complete.file} {complete.details}"
    if not holds_a_secret:
        return complete
    former = fingerprint(_complete(signature, raised, mask_broadly))
    if former == fingerprint(complete):
        return complete
    return with_former_fingerprint(complete, former)


def _complete(signature: Signature, raised: RaisedError, masked: Masker) -> Signature:
    frame = own_frame(raised.frames)
    details = dict(signature.details)
    if frame and frame.source:
        details["source"] = frame.source
    if raised.within:
        details["within"] = " ".join(raised.within.split())
    for name, value in details.items():
        if isinstance(value, str):
            details[name] = summary_line(value, masked)
    message = summary_line(signature.message or raised.message, masked)
    if frame is None:
        return replace(signature, exception=raised.exception, message=message, details=details)

    stack = [f"{caller.file}:{caller.line}" for caller in project_frames(raised.frames) if caller.line]
    if len(stack) > 1 and frame.file.endswith(".py"):
        details["stack"] = summary_line(STACK_SEPARATOR.join(stack), masked, MAX_STACK)
    line = frame.line
    if line is not None and line > MAX_LINE_NUMBER:
        line = None
    return replace(
        signature,
        exception=raised.exception,
        message=message,
        file=summary_line(frame.file, masked, MAX_PATH),
        line=line,
        function=frame.function,
        details=details,
    )


def summary_line(text: str, masked: Masker, limit: int = MAX_MESSAGE) -> str:
    """Gives a text's first line, masked. If that line only introduces the next, it gives both."""
    line, _, rest = text[:4000].strip().partition("\n")
    if line.rstrip().endswith(":") or line == "Failed":
        line += " " + rest.strip().partition("\n")[0]
    return " ".join(masked(line).split())[:limit]
