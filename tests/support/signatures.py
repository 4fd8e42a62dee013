"""Failure messages that several tests of the signatures share, and ways to check what is read from one."""

import traceback

import pytest

from collectors.signatures import error_size, read_signature
from collectors.signatures.fingerprints import fingerprint

ALLCLOSE = "Not equal to tolerance rtol=0.001, atol=1e-06\n"
TORCH = (
    "Tensor-likes are not close!\n\nMismatched elements: 3 / 64 (4.7%)\n"
    "Greatest absolute difference: 4e-05 at index (1, 2) (up to 1e-05 allowed)\n"
    "Greatest relative difference: inf at index (0, 7) (up to 1.3e-06 allowed)"
)
TVM = (
    "AssertionError: Analytical and numerical grads wrt 'x' differ too much\n"
    "analytical grad = [{}]\n numerical grad = [{}]\n{}"
    "distance > atol*sqrt(n) + rtol*grad_norm\ndistance 308.5 > 0.01*55.0 + 0.1*2167.7"
)
ACL = """\
Running [7] 'CL/GEMM/FP32/RunSmall@A=8x8:DataType=F32'
INFO: CONTEXT:
    id = 1x2
    target = 0.002
    reference = 0.00201
    tolerance = 0.001
INFO: CONTEXT:
    id = 3x2
    target = -0.00103
    reference = -0.001
    tolerance = 0.001
ERROR: Expectation 'num_mismatches <= absolute_tolerance_number' failed.
CONTEXT:
    2 values (3.13%) mismatched (maximum tolerated 0.00%)
"""
JAVA = "{}\n\tat org.junit.Assert.fail(Assert.java:89)\n\tat a.b.SumTest.lambda$adds$2(SumTest.java:12)\n"


def check_message(text, wanted):
    """Checks the fields and details that `wanted` names, with either kind of line end."""
    for newline in ("\n", "\r\n"):
        signature = read_signature(text.replace("\n", newline))
        found = {key: getattr(signature, key, signature.details.get(key)) for key in wanted}
        assert found == wanted, (found, newline)


def check_same_fingerprint(first, second):
    assert fingerprint(read_signature(first)) == fingerprint(read_signature(second)) is not None, (first, second)


def check_different_fingerprints(first, second):
    assert fingerprint(read_signature(first)) != fingerprint(read_signature(second)), (first, second)


def raised_by(check):
    try:
        check()
    except Exception:
        return read_signature(traceback.format_exc())
    pytest.fail("the check passed")


def check_kind_and_size(check, kind, size):
    """Calls a lambda that fails, and checks what is read from its real traceback."""
    signature = raised_by(check)
    assert (signature.kind, error_size(signature)) == (kind, size), signature
    assert signature.function == "<lambda>", signature


CLOSE = "AssertionError: \nNot equal to tolerance rtol=1e-05, atol=0\nMax absolute difference: 3e-06"
NEAR = (
    "ops.cc:7: Failure\nThe difference between got and 1.0 is 0.5, which exceeds tol, where\n"
    "got evaluates to 1.5,\n1.0 evaluates to 1, and\ntol evaluates to 0.001.\n"
)


def python(message=CLOSE, file="/ci/tests/test_ops.py", line=41, function="test_matmul", source="check(a, b)"):
    return f'Traceback (most recent call last):\n  File "{file}", line {line}, in {function}\n    {source}\n{message}'
