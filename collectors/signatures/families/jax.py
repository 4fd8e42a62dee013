"""JAX's `check_close`, `assertAllClose` and `check_grads`, which end in numpy's message."""

from dataclasses import replace

from collectors.records import Signature
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import numpy
from collectors.signatures.gradients import as_gradient
from collectors.signatures.patterns import search

CUES = ("Not equal to tol",)


def read(raised: RaisedError) -> Signature | None:
    names_a_derivative = search(r"\b(?:JVP|VJP|LIN) (?:tangent|cotangent projection)", raised.message)
    if not names_a_derivative and not raised.passed_through("jax"):
        return None
    signature = numpy.read(raised)
    if signature is None:
        return None
    is_in_gradient_check = raised.called("check_jvp") or raised.called("check_vjp")
    compares_values = " primal" in raised.message  # those checks compare the function's own results first
    if names_a_derivative or (is_in_gradient_check and not compares_values):
        return as_gradient(signature, "jax.check_grads")
    return replace(signature, family="jax.assertAllClose")
