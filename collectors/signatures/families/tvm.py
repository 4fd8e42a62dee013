"""`check_numerical_grads` of TVM and NNVM."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.gradients import with_gradients
from collectors.signatures.patterns import compiled, number, search, text_of

CUES = ("numerical grad", "distance ")

_FAMILY = "tvm.check_numerical_grads"
_POSITIONS_LISTED = 10


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if "NaN or infinity detected during numerical gradient checking" in message:
        return Signature(Kind.NAN, _FAMILY)
    limit = search(r"distance <number> > <number> ?\* ?<number> \+ <number> ?\* ?<number>", message)
    if not limit:
        return Signature(Kind.GRADIENT, _FAMILY) if "Analytical and numerical grads" in message else None
    # Its check is `distance > atol*sqrt(n) + rtol*grad_norm`.
    distance, atol, root_of_size, rtol, norm = map(float, limit.groups())
    details = {"distance": distance, "allowed_distance": atol * root_of_size + rtol * norm}
    signature = Signature(Kind.GRADIENT, _FAMILY, rtol=rtol, atol=atol, details=details)
    _, _, gradients = message[: limit.start()].partition("analytical grad = ")
    analytical, _, numerical = gradients.partition("numerical grad = ")
    signature = with_gradients(signature, analytical, numerical, rtol, atol)
    return _with_positions(signature, message, size=root_of_size * root_of_size)


def _with_positions(signature: Signature, message: str, size: float) -> Signature:
    """Counts by the list of wrong positions that later versions print, which holds even for abridged arrays."""
    listed = text_of(r"wrong positions: \[([^\]\n]{0,2000})\]", message)
    is_believable = size < 1e18  # which a NaN is not
    if listed is None or not is_believable:
        return signature
    differing = len(compiled(r"(?<![\w.])\(").findall(listed))
    if differing >= _POSITIONS_LISTED:  # the list is full, so there may be more
        percent = number(r"<count>% of elements differ", message) or 0
        share = min(percent, 100) / 100
        differing = max(differing, round(share * size))
    return values.with_details(signature, differing=differing, compared=round(size), counted_all=True)
