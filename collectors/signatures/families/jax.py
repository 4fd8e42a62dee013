"""JAX's `check_close`, `assertAllClose` and `check_grads`, which end in numpy's message."""

from dataclasses import replace

from collectors.records import Signature
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import numpy
from collectors.signatures.gradients import as_gradient
from collectors.signatures.patterns import search


def read(raised: RaisedError) -> Signature | None:
    is_gradient = bool(search(r"\b(?:JVP|VJP|LIN) (?:tangent|cotangent projection)", raised.message))
    if not (is_gradient or raised.passed_through("jax")) or not (signature := numpy.read(raised)):
        return None
    if is_gradient or (" primal" not in raised.message and (raised.called("check_jvp") or raised.called("check_vjp"))):
        return as_gradient(signature, "jax.check_grads")
    return replace(signature, family="jax.assertAllClose")
