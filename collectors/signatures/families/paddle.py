"""The gradient check of Paddle's `OpTest`."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import number, search

CUES = (" max gradient diff ",)

_FIRST_ERROR = r"first error element is \d++, (?:expected )?<number>, (?:but got )?<number>"


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    found = search(r" max gradient diff <number> over limit <number>", message)
    if found is None:
        return None
    # It prints six decimals. unittest's own words, which come first in Python 3, have them all.
    distance = number(r"\A<wrapped> not less than or equal to ", message) or float(found[1])
    kind = values.kind_by_size(distance, Kind.GRADIENT)
    signature = Signature(kind, "paddle.check_grad", rtol=float(found[2]), max_rel=values.known(distance))
    if first := search(_FIRST_ERROR, message):
        numerical, analytical = map(float, first.groups())
        signature = values.with_samples(signature, [analytical], [numerical])
    return values.with_details(signature, distance=values.known(distance))
