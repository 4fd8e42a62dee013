"""`mxnet.test_utils.assert_almost_equal`, and the gradient check built on it."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.gradients import as_gradient
from collectors.signatures.patterns import number, search

CUES = (" exceeds tolerance rtol=",)


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    found = search(r"Error <number> exceeds tolerance rtol=<number>, atol=<number>", message)
    if not found:
        return None
    # Its "Error" is a ratio, the difference over the allowance. It is `inf` when a float16 allowance underflows.
    ratio, rtol, atol = map(float, found.groups())
    signature = values.with_details(
        Signature(Kind.TOLERANCE, "mxnet.assert_almost_equal", rtol=rtol, atol=atol, dtype=values.dtype_of(message)),
        ratio=values.known(ratio),
        mismatch_percent=number(r"\(mismatch (?:at least )?<number>%", message),
    )
    worst = search(r"maximum error: ?\([\d, L]{0,200}\), [^=\n]{1,200}=<number>, [^=\n]{1,200}=<number>", message)
    if worst:
        signature = values.with_failing_pairs(signature, [float(worst[1])], [float(worst[2])])
    elif values.known(ratio) is None:
        signature = replace(signature, kind=Kind.NAN)
    is_gradient = "NUMERICAL_" in message or raised.called("check_numeric_gradient")
    return as_gradient(signature, "mxnet.check_numeric_gradient") if is_gradient else signature
