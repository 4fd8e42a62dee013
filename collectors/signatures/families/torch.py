"""`torch.testing.assert_close`, and what PyTorch's `assertEqual` and `assert_allclose` said before it."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import number, search, text_of

CUES = (
    " are not close",
    " are not equal!",
    " are not 'equal'",
    "Greatest ",
    "element(s)",
    "Comparing ",
    "either one is nan",
    "Not within tolerance",
    "sequences mismatch",
    "must match",
    ".Size(",
)

_ABSOLUTE = r"(?:Greatest a|A)bsolute difference: "
_RELATIVE = r"(?:Greatest r|R)elative difference: "
_ALLOWED = r"[^\n]{0,200}?\(up to <number> allowed\)"
_SIZE = r"torch\.Size\(\[([\d, ]{0,200})\]\)"
# An operator's test ends its message with the sample that failed.
_DTYPE_OF_SAMPLE = r"SampleInput\(input=Tensor\[[^\n]{0,200}?dtype=torch\.(\w{1,24})"
_SHAPES = (
    rf"attribute 'shape' do not match: {_SIZE} != {_SIZE}",
    rf"tensors with different sizes\. Got sizes {_SIZE} and {_SIZE}",
    rf"\A(?:assert )?{_SIZE} [!=]= {_SIZE}",
    r"The length of the sequences mismatch: (\d+) != (\d+)",
    r"The size of tensor a \((\d+)\) must match the size of tensor b \((\d+)\)",
)


def read(raised: RaisedError) -> Signature | None:
    for read_wording in (_assert_close, _old_tensors, _old_scalars, _old_assert_allclose, _shapes):
        if signature := read_wording(raised.message):
            return signature
    return None


def _assert_close(message: str) -> Signature | None:
    heading = search(r" are not (close|equal|'equal')!|Greatest absolute difference", message)
    if not heading:
        return None
    counts = search(r"Mismatched elements: <count> / <count>", message)
    max_abs = number(_ABSOLUTE + "<number>", message)
    atol = number(_ABSOLUTE + _ALLOWED, message)
    kind = Kind.TOLERANCE if heading[1] == "close" or atol is not None else Kind.EXACT
    signature = Signature(
        values.kind_by_size(max_abs, kind),
        "torch.assert_close",
        rtol=number(_RELATIVE + _ALLOWED, message),
        atol=atol,
        max_abs=values.known(max_abs),
        max_rel=values.known(number(_RELATIVE + "<number>", message)),
        mismatched=int(counts[1]) if counts else None,
        total=int(counts[2]) if counts else None,
        dtype=text_of(_DTYPE_OF_SAMPLE, message),
    )
    if scalars := search(r"Expected <number> but got <number>", message):
        desired, actual = map(float, scalars.groups())
        signature = values.with_failing_pairs(signature, [actual], [desired])
    return signature


def _old_tensors(message: str) -> Signature | None:
    """Reads `assertEqual` of tensors in PyTorch 1.6 to 1.10."""
    counts = search(r"[Ff]ound <count> (different )?element\(s\) \(out of <count>\)", message)
    if not counts:
        return None
    mismatched, of_whole_numbers, total = counts.groups()
    if number(r"including <count> nan comparisons", message):
        kind = Kind.NAN
    elif of_whole_numbers:
        kind = Kind.EXACT
    else:
        kind = Kind.TOLERANCE
    signature = Signature(
        kind,
        "torch.assertEqual",
        rtol=number(r"With rtol=<number>", message),
        atol=number(r" and atol=<number>", message),
        mismatched=int(mismatched),
        total=int(total),
    )
    worst = search(r"greatest difference (?:was|of) <number> \(<number> vs\. <number>\)", message)
    if worst is None:
        return signature
    difference, actual, desired = map(float, worst.groups())
    signature = replace(signature, max_abs=values.known(difference))
    return values.with_failing_pairs(signature, [actual], [desired])


def _old_scalars(message: str) -> Signature | None:
    """Reads `assertEqual` of numbers in the same versions."""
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


def _old_assert_allclose(message: str) -> Signature | None:
    """Reads `torch.testing.assert_allclose` up to 1.5."""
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
