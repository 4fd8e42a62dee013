"""numpy.testing, whose messages TensorFlow, JAX, CuPy, Chainer and TVM pass on."""

import math
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, number, search, text_of

# (heading, function, kind, the name in `details` of the heading's number)
_HEADINGS = (
    (r"Not equal to tol", "assert_allclose", Kind.TOLERANCE, None),
    (r"Arrays are not almost equal up to <number> ULP", "assert_array_max_ulp", Kind.TOLERANCE, "ulp"),
    (r"(?:Arrays|X and Y) are not equal to <number> ULP", "assert_array_almost_equal_nulp", Kind.TOLERANCE, "ulp"),
    (r"Arrays are not almost equal(?: to <number> decimals)?", "assert_almost_equal", Kind.TOLERANCE, "decimals"),
    (r"Items are not equal to <number> significant", "assert_approx_equal", Kind.TOLERANCE, "significant"),
    (r"Arrays are not (?:less-ordered|strictly ordered)", "assert_array_less", Kind.TOLERANCE, None),
    (r"Arrays are not equal", "assert_array_equal", Kind.EXACT, None),
    (r"Items are not equal", "assert_equal", Kind.EXACT, None),
)
_SHAPE = r"\([\d, L]{0,200}\)"


def read(raised: RaisedError) -> Signature | None:
    for heading, function, kind, limit in _HEADINGS:
        if found := search(heading, raised.message):
            message = raised.message[found.start() :]
            signature = _with_figures(Signature(kind, f"numpy.{function}"), message)
            if limit and found[1]:
                signature = values.with_details(signature, **{limit: float(found[1])})
            return _with_cause(_with_operands(signature, message), message)
    return None


def _with_figures(signature: Signature, message: str) -> Signature:
    # The author's `err_msg` comes before numpy's figures, and may hold figures of its own.
    *_, start = (0, *(found.start() for found in compiled(r"Mismatch(?:ed elements)?: \d").finditer(message)))
    figures = message[start:]
    counts = search(r"Mismatched elements: <count> ?/ ?<count>", figures)
    max_abs = number(r"Max absolute difference(?: among violations)?: (?:\[|<Quantity )?<wrapped>", figures)
    is_bound = signature.family == "numpy.assert_array_less"  # which may well be infinite
    signature = replace(
        signature,
        kind=signature.kind if values.finite(max_abs) or (is_bound and max_abs == math.inf) else Kind.NAN,
        rtol=number(r"\ANot equal to tolerance rtol=<wrapped>", message),
        atol=number(r"\ANot equal to tolerance rtol=[^\n]{1,80}?, atol=<wrapped>", message),
        max_abs=values.known(max_abs),
        max_rel=values.known(number(r"Max relative difference(?: among violations)?: <number>", figures)),
        mismatched=int(counts[1]) if counts else None,
        total=int(counts[2]) if counts else None,
    )
    return values.with_details(
        signature,
        maxima=None if max_abs is None else "violations" if "among violations" in message else "all",
        mismatch_percent=None if counts else number(r"[Mm]ismatch:? <number>%", message),
        max_ulp=number(r"ULP \(max (?:difference )?is <number>", message),
    )


def _with_operands(signature: Signature, message: str) -> Signature:
    left = search(r"(?:^| )(?:x|ACTUAL): ", message)
    right = left and compiled(r"(?:^| )(?:y|DESIRED): ").search(message, left.end())
    if left and right:
        actual, desired = message[left.end() : right.start()], message[right.end() :]
        shape = text_of(rf"shape=({_SHAPE})", actual)
        signature = replace(signature, dtype=values.dtype_of(actual), shape=shape)
        one, other = values.scalar(actual), values.scalar(desired.partition("\n")[0])
        if one is not None and other is not None:
            return values.with_failing_pairs(signature, [one], [other])
        shown, reference = values.elements(actual), values.elements(desired)
        # One value in sight of a cut-off array is not a scalar that stands for every element.
        signature = values.with_samples(signature, shown[: len(reference)] if "..." in desired else shown, reference)
    listed = compiled(r"\]: <number> \((?:ACTUAL|x)\), <number> \((?:DESIRED|y)\)").findall(message)
    return values.with_failing_pairs(signature, [float(a) for a, _ in listed], [float(d) for _, d in listed])


def _with_cause(signature: Signature, message: str) -> Signature:
    """numpy checks shapes, dtypes and where the NaNs are before it compares, and says so under the same heading."""
    if shapes := search(rf"\(shapes ({_SHAPE}), ({_SHAPE}) mismatch\)", message):
        details = {"desired_shape": shapes[2]}
        return replace(signature, kind=Kind.SHAPE, shape=shapes[1], actual=(), desired=(), details=details)
    if dtypes := search(r"\(dtypes (\S{1,40}), (\S{1,40}) mismatch\)", message):
        return replace(signature, kind=Kind.OTHER, dtype=dtypes[1], details={"desired_dtype": dtypes[2]})
    if search(r"(?:nan|inf|NaT) (?:location|values) mismatch", message):
        return replace(signature, kind=Kind.NAN)
    if signature.max_abs is None and math.inf in map(values.gap, signature.actual, signature.desired):
        return signature if signature.family == "numpy.assert_array_less" else replace(signature, kind=Kind.NAN)
    return signature
