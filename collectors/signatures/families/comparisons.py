"""Comparisons written by hand: `assert np.allclose(a, b)`, `assert abs(a - b) < 1e-6`, `assertLess(error, 1e-3)`."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import match, number, search
from collectors.signatures.places import own_source

CUES = ("",)  # any message may be one of these

_SMALL = 0.05  # a limit below this is a tolerance, whatever its variable is called
_CLOSE = r"(?:allclose|isclose)\b"


def read(raised: RaisedError) -> Signature | None:
    if raised.short_exception == "ValueError" and "could not be broadcast together" in raised.message:
        return values.wrong_shape("numpy.broadcast")
    if raised.short_exception != "AssertionError":
        return None
    source = own_source(raised.frames)
    statement = raised.assert_account
    if statement is None:
        statement = raised.message
    if match(r"(?:assert |self\.assertTrue\()[\w.]{0,80}gradcheck\(", source):
        return Signature(Kind.GRADIENT, "torch.gradcheck")
    return _limit(statement, source) or _close(statement, source) or _equal(statement, source)


def _limit(statement: str, source: str) -> Signature | None:
    """Reads `error < limit`. Any other number against a threshold is left for `bounds`."""
    found = match(r"<wrapped> (?:<=?|not less than(?: or equal to)?) <wrapped>(?: :|$)", statement)
    if not found:
        return None
    printed_error, printed_limit = found.groups()
    error = float(printed_error)
    limit = float(printed_limit)
    # In early versions of PyTorch, `assertEqual` of tensors ended in `assertLessEqual`.
    may_be_torch = found[0].startswith("tensor(") or "assertEqual(" in source
    if may_be_torch and "or equal" in found[0]:
        return values.past_limit("torch.assertEqual", error, limit)
    limit_is_small = values.is_floating(printed_limit) and 0 < limit < _SMALL
    names_an_error = values.is_floating(printed_error) and search(values.ERROR_WORDS, f"{source} {statement}")
    if limit_is_small or names_an_error:
        return values.past_limit("python.less", error, limit)
    return None


def _close(statement: str, source: str) -> Signature | None:
    """Reads `allclose` and `isclose`. They print no error, and pytest shows their operands abridged."""
    if statement.startswith("not ") or search(r"\bnot\b|assertFalse", source):
        return None  # the values were close, and should not have been
    call = search(rf"where [^\n=]{{1,200}} = (?:<[a-z -]{{1,30}} |[\w.]{{0,80}}){_CLOSE}[^\n]*+", statement)
    is_in_source = search(rf"^(?:assert |self\.assertTrue\(|assert_\()[\w.(]{{0,80}}{_CLOSE}", source)
    if not call and not is_in_source:
        return None
    shown = call[0] if call else ""
    fails_on_nan = search(r"\bnan\b", shown) and "equal_nan=True" not in shown
    return Signature(
        Kind.NAN if fails_on_nan else Kind.TOLERANCE,
        "python.allclose",
        rtol=number(r"\b(?:rtol|rel_tol)=<number>", shown),
        atol=number(r"\b(?:atol|abs_tol)=<number>", shown),
        dtype=values.dtype_of(shown),
    )


def _equal(statement: str, source: str) -> Signature | None:
    """Reads `==` of two shapes, or of two numbers of which one is not whole."""
    shape = r"(\([\d, ]{0,200}\))"
    shapes = match(rf"(?:Tuples differ: )?{shape} [=!]= {shape}", statement)
    if shapes and search(r"\.shape\b|\.size\(\)", source):
        return values.wrong_shape("python.equal", shapes[1], shapes[2])
    found = match(r"<wrapped> == <wrapped>$", statement)
    if found and (values.is_floating(found[1]) or values.is_floating(found[2])):
        return values.of_pair(Kind.EXACT, "python.equal", found[1], found[2])
    return None
