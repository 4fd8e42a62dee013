"""`torch.autograd.gradcheck`."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.gradients import with_gradients
from collectors.signatures.patterns import compiled, number, search

# Its message does not give the tolerances. These are its defaults, with room for the four decimals that are printed.
_RTOL, _ATOL = 1e-3, 1.5e-4
_MESSAGES = (
    r"Jacobian (?:computed with forward mode )?mismatch for output|for output no\. \d|Backward is not reentrant"
    r"|backward not multiplied by grad_output|Numerical gradient for function expected to be zero"
)


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if raised.short_exception != "GradcheckError" and not search(_MESSAGES, message):
        return None
    largest = number(r"max per-element difference \(slow mode\) is: <number>", message)
    signature = Signature(Kind.GRADIENT, "torch.gradcheck", max_abs=values.known(largest))
    # Fast mode shows two scalars first, and then the whole Jacobians.
    *_, last = (None, *compiled(r"(?i)\bnumerical:").finditer(message))
    middle = last and compiled(r"(?i)\banalytical:").search(message, last.end())
    if not (last and middle):
        return signature
    numerical, analytical = message[last.end() : middle.start()], message[middle.end() :]
    return with_gradients(signature, analytical, numerical, _RTOL, _ATOL)
