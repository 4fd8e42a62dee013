"""`chainer.testing`: numpy's message, with the worst element or a gradient check around it. CuPy's is numpy's own."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import numpy
from collectors.signatures.gradients import as_gradient
from collectors.signatures.patterns import number, search, text_of

CUES = ("assert_allclose failed", "backward failed", "numeric gradient", "Shapes and/or dtypes")


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if "Shapes and/or dtypes do not match" in message:
        return values.wrong_shape("chainer.FunctionTestCase")
    is_gradient = search(r"check_(?:double_)?backward failed|x: numeric gradient", message)
    if not is_gradient and "assert_allclose failed" not in message:
        return None
    signature = numpy.read(raised)
    if signature is None:
        rtol = number(r"rtol=<number>", message)
        atol = number(r"atol=<number>", message)
        signature = Signature(Kind.TOLERANCE, rtol=rtol, atol=atol)
    signature = _with_worst_element(replace(signature, family="chainer.assert_allclose"), message)
    return as_gradient(signature, "chainer.check_backward") if is_gradient else signature


def _with_worst_element(signature: Signature, message: str) -> Signature:
    actual = number(r"x\[i\]: <number>", message)
    desired = number(r"y\[i\]: <number>", message)
    if actual is None or desired is None:
        return signature
    # It is the element furthest past its allowance, which need not have the largest error: numpy's maxima come first.
    if signature.max_abs is None:
        signature = replace(signature, max_abs=values.known(number(r"absolute error\[i\]: <number>", message)))
    if signature.max_rel is None:
        signature = replace(signature, max_rel=values.known(number(r"relative error\[i\]: <number>", message)))
    signature = replace(
        signature,
        shape=text_of(r"shape: (\([\d, L]{0,200}\)) \(", message),
        dtype=text_of(r"dtype: (\w{1,24}) \w", message),
    )
    return values.with_failing_pairs(signature, [actual], [desired])
