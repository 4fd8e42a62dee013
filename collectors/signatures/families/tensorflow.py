"""`tf.test.TestCase`, which adds the failing elements to numpy's message."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import numpy
from collectors.signatures.patterns import search

CUES = ("Mismatched value: ", " lhs = ", "Shape mismatch: ", " +/- ")

_SHAPE = r"(\([\d, L]{0,200}\))"


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if shapes := search(rf"Shape mismatch: expected {_SHAPE}, got {_SHAPE}", message):
        return values.wrong_shape("tensorflow.assertAllClose", shapes[2], shapes[1])
    if near := search(r"<number> != <number> \+/- <number>", message):
        return replace(values.of_pair(Kind.TOLERANCE, "tensorflow.assertNear", near[1], near[2]), atol=float(near[3]))
    if "Mismatched value: " not in message and not search(r"not (?:close|equal) lhs = ", message):
        return None
    signature = numpy.read(raised)
    if signature is None:
        return None
    function = "assertAllEqual" if signature.family == "numpy.assert_array_equal" else "assertAllClose"
    signature = replace(signature, family=f"tensorflow.{function}")
    if layout := search(rf"dtype = (\w{{1,24}}), shape = {_SHAPE}", message):
        signature = replace(signature, dtype=layout[1], shape=layout[2])
    return values.with_failing_pairs(signature, _listed("lhs", message), _listed("rhs", message))


def _listed(side: str, message: str) -> list[float]:
    """The failing elements of one side."""
    found = search(rf"not (?:close|equal) {side} = +", message)
    if found is None:
        return []
    up_to_next_list = message[found.end() :].partition("not ")[0]
    return values.elements(up_to_next_list)
