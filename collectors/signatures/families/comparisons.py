"""Comparisons written by hand: `assert np.allclose(a, b)`, `assert abs(a - b) < 1e-6`, `assertLess(error, 1e-3)`."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import match, number, search
from collectors.signatures.places import own_frame

_SMALL = 0.05  # a limit below this is a tolerance, whatever its variable is called
_CLOSE = r"(?:allclose|isclose)\b"


def read(raised: RaisedError) -> Signature | None:
    if raised.short_exception == "ValueError" and "could not be broadcast together" in raised.message:
        return values.wrong_shape("numpy.broadcast")
    if raised.short_exception != "AssertionError":
        return None
    frame = own_frame(raised.frames)
    source = (frame.source if frame else None) or ""
    # A message of the author's own comes before pytest's account of the statement.
    _, rewritten, rest = f"\n{raised.message}".partition("\nassert ")
    statement = rest if rewritten else raised.message
    if match(r"(?:assert |self\.assertTrue\()[\w.]{0,80}gradcheck\(", source):
        return Signature(Kind.GRADIENT, "torch.gradcheck")
    return _limit(statement, source) or _close(statement, source) or _equal(statement, source)


def _limit(statement: str, source: str) -> Signature | None:
    found = match(r"<wrapped> (?:<=?|not less than(?: or equal to)?) <wrapped>(?: :|$)", statement)
    if not found:
        return None
    error, limit = float(found[1]), float(found[2])
    is_torch = "or equal" in found[0] and (found[0].startswith("tensor(") or "assertEqual(" in source)
    is_small = values.is_floating(found[2]) and 0 < limit < _SMALL
    is_error = values.is_floating(found[1]) and search(values.ERROR_WORDS, f"{source} {statement}")
    if not (is_torch or is_small or is_error):
        return None
    return values.past_limit("torch.assertEqual" if is_torch else "python.less", error, limit)


def _close(statement: str, source: str) -> Signature | None:
    """These print no error. pytest shows the operands, abridged."""
    call = search(rf"where [^\n=]{{1,200}} = (?:<[a-z -]{{1,30}} |[\w.]{{0,80}}){_CLOSE}[^\n]*+", statement)
    if statement.startswith("not ") or search(r"\bnot\b|assertFalse", source):
        return None
    if not call and not (search(rf"^(?:assert |self\.assertTrue\(|assert_\()[\w.(]{{0,80}}{_CLOSE}", source)):
        return None
    shown = call[0] if call else ""
    return Signature(
        Kind.NAN if search(r"\bnan\b", shown) and "equal_nan=True" not in shown else Kind.TOLERANCE,
        "python.allclose",
        rtol=number(r"\b(?:rtol|rel_tol)=<number>", shown),
        atol=number(r"\b(?:atol|abs_tol)=<number>", shown),
        dtype=values.dtype_of(shown),
    )


def _equal(statement: str, source: str) -> Signature | None:
    shape = r"(\([\d, ]{0,200}\))"
    shapes = match(rf"(?:Tuples differ: )?{shape} [=!]= {shape}", statement)
    if shapes and search(r"\.shape\b|\.size\(\)", source):
        return values.wrong_shape("python.equal", shapes[1], shapes[2])
    found = match(r"<wrapped> == <wrapped>$", statement)
    if found and (values.is_floating(found[1]) or values.is_floating(found[2])):
        return values.of_pair(Kind.EXACT, "python.equal", found[1], found[2])
    return None
