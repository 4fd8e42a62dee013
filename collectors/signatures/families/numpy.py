"""numpy.testing, whose messages TensorFlow, JAX, CuPy, Chainer and TVM pass on."""

import math
from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, last_match, number, search, text_of

CUES = ("Not equal to tol", "Arrays are not", "Items are not equal", " ULP")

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
_BOUND_CHECK = "numpy.assert_array_less"  # its bound may well be infinite
_SHAPE = r"\([\d, L]{0,200}\)"


def read(raised: RaisedError) -> Signature | None:
    for heading, function, kind, detail in _HEADINGS:
        if found := search(heading, raised.message):
            message = raised.message[found.start() :]
            signature = _with_figures(Signature(kind, f"numpy.{function}"), message)
            if detail and found[1]:
                signature = values.with_details(signature, **{detail: float(found[1])})
            signature = _with_operands(signature, message)
            return _with_true_kind(signature, message)
    return None


def _with_figures(signature: Signature, message: str) -> Signature:
    # The author's `err_msg` comes before numpy's figures, and may hold figures of its own.
    start = last_match(r"Mismatch(?:ed elements)?: \d", message)
    figures = message[start.start() :] if start else message
    counts = search(r"Mismatched elements: <count> ?/ ?<count>", figures)
    max_abs = number(r"Max absolute difference(?: among violations)?: (?:\[|<Quantity )?<wrapped>", figures)
    has_infinite_bound = signature.family == _BOUND_CHECK and max_abs == math.inf
    maxima = None
    if max_abs is not None:
        maxima = "violations" if "among violations" in message else "all"  # numpy 2, and numpy 1
    signature = replace(
        signature,
        kind=signature.kind if has_infinite_bound else values.kind_by_size(max_abs, signature.kind),
        rtol=number(r"\ANot equal to tolerance rtol=<wrapped>", message),
        atol=number(r"\ANot equal to tolerance rtol=[^\n]{1,80}?, atol=<wrapped>", message),
        max_abs=values.known(max_abs),
        max_rel=values.known(number(r"Max relative difference(?: among violations)?: <number>", figures)),
        mismatched=int(counts[1]) if counts else None,
        total=int(counts[2]) if counts else None,
    )
    return values.with_details(
        signature,
        maxima=maxima,
        mismatch_percent=None if counts else number(r"[Mm]ismatch:? <number>%", message),
        max_ulp=number(r"ULP \(max (?:difference )?is <number>", message),
    )


def _with_operands(signature: Signature, message: str) -> Signature:
    if operands := _operands_in(message):
        actual, desired = operands
        signature = replace(signature, dtype=values.dtype_of(actual), shape=text_of(rf"shape=({_SHAPE})", actual))
        actual_scalar = values.scalar(actual)
        desired_scalar = values.scalar(desired.partition("\n")[0])
        if actual_scalar is not None and desired_scalar is not None:
            return values.with_failing_pairs(signature, [actual_scalar], [desired_scalar])
        actual_values = values.elements(actual)
        desired_values = values.elements(desired)
        if "..." in desired:  # one value in sight of a cut-off array is not a scalar that stands for every element
            actual_values = actual_values[: len(desired_values)]
        signature = values.with_samples(signature, actual_values, desired_values)
    # Newer versions list the first mismatches.
    mismatches = compiled(r"\]: <number> \((?:ACTUAL|x)\), <number> \((?:DESIRED|y)\)").findall(message)
    return values.with_failing_pairs(signature, *values.unzip(mismatches))


def _operands_in(message: str) -> tuple[str, str] | None:
    """The actual and the desired operand, as printed."""
    first_label = search(r"(?:^| )(?:x|ACTUAL): ", message)
    if first_label is None:
        return None
    second_label = compiled(r"(?:^| )(?:y|DESIRED): ").search(message, first_label.end())
    if second_label is None:
        return None
    return message[first_label.end() : second_label.start()], message[second_label.end() :]


def _with_true_kind(signature: Signature, message: str) -> Signature:
    """Corrects the kind. numpy checks shapes, dtypes and NaNs before it compares, all under the same heading."""
    if shapes := search(rf"\(shapes ({_SHAPE}), ({_SHAPE}) mismatch\)", message):
        details = {"desired_shape": shapes[2]}
        return replace(signature, kind=Kind.SHAPE, shape=shapes[1], actual=(), desired=(), details=details)
    if dtypes := search(r"\(dtypes (\S{1,40}), (\S{1,40}) mismatch\)", message):
        return replace(signature, kind=Kind.OTHER, dtype=dtypes[1], details={"desired_dtype": dtypes[2]})
    if search(r"(?:nan|inf|NaT) (?:location|values) mismatch", message):
        return replace(signature, kind=Kind.NAN)
    if signature.max_abs is not None or signature.family == _BOUND_CHECK:
        return signature
    if math.inf in map(values.gap, signature.actual, signature.desired):
        return replace(signature, kind=Kind.NAN)
    return signature
