"""`torch.autograd.gradcheck`."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.gradients import with_gradients
from collectors.signatures.patterns import compiled, last_match, number, search

CUES = ("Jacobian ", "GradcheckError", "ackward ", "umerical gradient", "for output no.")

# Its message does not give the tolerances. These are its defaults, with room for the four decimals that are printed.
_RTOL = 1e-3
_ATOL = 1.5e-4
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
    first_label = last_match(r"(?i)\bnumerical:", message)
    if first_label is None:
        return signature
    second_label = compiled(r"(?i)\banalytical:").search(message, first_label.end())
    if second_label is None:
        return signature
    numerical = message[first_label.end() : second_label.start()]
    analytical = message[second_label.end() :]
    return with_gradients(signature, analytical, numerical, _RTOL, _ATOL)
