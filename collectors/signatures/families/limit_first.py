"""An error against its limit, written with the limit first: `assert 1e-3 > error`, `assertGreater(0.5, abs(a - b))`.

The message is the same as for `assert accuracy > 0.9`, so only the source can tell which side is the limit.
"""

from collectors.records import Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, match, search
from collectors.signatures.places import own_source

CUES = (" > ", " >= ", " not greater than ")

_SMALL = 0.05  # a written limit below this is a tolerance, whatever the other side is called
_PRINTED = r"<wrapped> (?:>=?|not greater than(?: or equal to)?) <wrapped>(?: :|$)"
_SIDES = (r"\bassert\b([^<>]{1,200})>=?([^<>]++)", r"\bassertGreater(?:Equal)?\(([^,]{1,200}),(.++)")
_TEXT_OR_COMMENT = r"""'[^']*+'|"[^"]*+"|#.*+"""
_NAME_OF_A_LIMIT = r"(?i)\b\w{0,40}?(?:tol(?!ist)|eps|thresh|limit|bound|allowed|margin)\w*+|\bprec\b"


def read(raised: RaisedError) -> Signature | None:
    if raised.short_exception != "AssertionError":
        return None
    printed = match(_PRINTED, raised.assert_account or raised.message)
    if printed is None or not values.is_floating(printed[2]):
        return None
    limit = float(printed[1])
    source = compiled(_TEXT_OR_COMMENT).sub("", own_source(raised.frames)[:2000])
    for pattern in _SIDES:
        sides = search(pattern, source)
        if sides and _limits_an_error(sides[1], sides[2], limit):
            return values.past_limit("python.less", float(printed[2]), limit)
    return None


def _limits_an_error(left: str, right: str, limit: float) -> bool:
    is_written = values.scalar(left.strip(" (")) is not None
    is_a_limit = is_written or search(_NAME_OF_A_LIMIT, left) is not None
    if not is_a_limit:
        return False
    if search(values.ERROR_WORDS, compiled(_NAME_OF_A_LIMIT).sub("", right)):
        return True
    return is_written and 0 < limit < _SMALL
