"""`torch.testing.assert_close`, and what PyTorch's `assertEqual` and `assert_allclose` said before it."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import number, search

_ALLOWED = r"[^\n]{0,200}?\(up to <number> allowed\)"
_SIZE = r"torch\.Size\(\[([\d, ]{0,200})\]\)"
_SHAPES = (
    rf"attribute 'shape' do not match: {_SIZE} != {_SIZE}",
    rf"tensors with different sizes\. Got sizes {_SIZE} and {_SIZE}",
    rf"\A(?:assert )?{_SIZE} [!=]= {_SIZE}",
    r"The length of the sequences mismatch: (\d+) != (\d+)",
    r"The size of tensor a \((\d+)\) must match the size of tensor b \((\d+)\)",
)


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    return _close(message) or _elements(message) or _scalars(message) or _location(message) or _shapes(message)


def _close(message: str) -> Signature | None:
    heading = search(r" are not (close|equal|'equal')!|Greatest absolute difference", message)
    if not heading:
        return None
    counts = search(r"Mismatched elements: <count> / <count>", message)
    absolute, relative = r"(?:Greatest a|A)bsolute difference: ", r"(?:Greatest r|R)elative difference: "
    max_abs, atol = number(absolute + "<number>", message), number(absolute + _ALLOWED, message)
    kind = Kind.TOLERANCE if heading[1] == "close" or atol is not None else Kind.EXACT
    signature = Signature(
        kind if values.finite(max_abs) else Kind.NAN,
        "torch.assert_close",
        rtol=number(relative + _ALLOWED, message),
        atol=atol,
        max_abs=values.known(max_abs),
        max_rel=values.known(number(relative + "<number>", message)),
        mismatched=int(counts[1]) if counts else None,
        total=int(counts[2]) if counts else None,
        dtype=_sample_dtype(message),
    )
    pair = search(r"Expected <number> but got <number>", message)
    return values.with_failing_pairs(signature, [float(pair[2])], [float(pair[1])]) if pair else signature


def _sample_dtype(message: str) -> str | None:
    """An operator test ends its message with the sample that failed."""
    found = search(r"SampleInput\(input=Tensor\[[^\n]{0,200}?dtype=torch\.(\w{1,24})", message)
    return found[1] if found else None


def _elements(message: str) -> Signature | None:
    """PyTorch 1.6 to 1.10: floating-point tensors, then whole-number ones."""
    counts = search(r"[Ff]ound <count> (different )?element\(s\) \(out of <count>\)", message)
    if not counts:
        return None
    worst = search(r"greatest difference (?:was|of) <number> \(<number> vs\. <number>\)", message)
    has_nan = bool(number(r"including <count> nan comparisons", message))
    rtol, atol = number(r"With rtol=<number>", message), number(r" and atol=<number>", message)
    signature = Signature(
        Kind.NAN if has_nan else Kind.EXACT if counts[2] else Kind.TOLERANCE,
        "torch.assertEqual",
        rtol=rtol,
        atol=atol,
        max_abs=values.known(float(worst[1])) if worst else None,
        mismatched=int(counts[1]),
        total=int(counts[3]),
    )
    return values.with_failing_pairs(signature, [float(worst[2])], [float(worst[3])]) if worst else signature


def _scalars(message: str) -> Signature | None:
    if search(r"and either one is nan and the other isn't", message):
        return Signature(Kind.NAN, "torch.assertEqual")
    found = search(
        r"Comparing (?:the \w{1,9} part )?<number> and <number> gives a difference of <number>, "
        r"but the allowed difference with rtol=<number> and atol=<number>",
        message,
    )
    if not found:
        return None
    actual, desired, difference, rtol, atol = map(float, found.groups())
    signature = Signature(Kind.TOLERANCE, "torch.assertEqual", rtol=rtol, atol=atol, max_abs=values.known(difference))
    return values.with_failing_pairs(signature, [actual], [desired])


def _location(message: str) -> Signature | None:
    """`torch.testing.assert_allclose` up to 1.5."""
    found = search(
        r"Not within tolerance rtol=<number> atol=<number> at input\[[\d, L]{0,200}\] "
        r"\(<number> vs\. <number>\) and <count> other",
        message,
    )
    if not found:
        return None
    rtol, atol, actual, desired, others = map(float, found.groups())
    signature = Signature(Kind.TOLERANCE, "torch.assert_allclose", rtol=rtol, atol=atol, mismatched=int(others) + 1)
    return values.with_failing_pairs(signature, [actual], [desired])


def _shapes(message: str) -> Signature | None:
    for pattern in _SHAPES:
        if found := search(pattern, message):
            return values.wrong_shape("torch.assert_close", f"({found[1]})", f"({found[2]})")
    return None
