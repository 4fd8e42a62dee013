"""The comment that says what was measured, and that keeps a tolerance from being raised twice."""

import re

from bot.tolerances.decide.round_numbers import roughly, spell
from bot.tolerances.model import CannotEdit, ToleranceChange

SIGN = "flakewarden: "
_MARKED = re.compile(rf"(?:{SIGN}|; )(?:(\d+(?:\.\d+)?(?:e-?\d+)?) covers )?max (?:relative )?error ")


class RaisedBefore(CannotEdit):
    pass


def marker_text(change: ToleranceChange, *, conditional: bool = False) -> str:
    """One that holds for a single case names its value, so that the line's other cases can still be told from it."""
    error = f"max {'relative ' * (change.knob == 'rtol')}error {roughly(change.largest)}"
    source = f"in {change.runs} runs" if change.runs else "in logs, unverified"
    return f"{spell(change.value)} covers {error} {source}" if conditional else f"{error} {source}"


def is_marked(text: str) -> bool:
    return SIGN in text and bool(_MARKED.search(text))


def refuse_if_raised(text: str, change: ToleranceChange) -> None:
    for found in _MARKED.finditer(text) if SIGN in text else ():
        # A multiple of eps is rounded up, so it can come out a little over the value in the comment.
        if not found[1] or any(
            0.99 <= old / (float(found[1]) or 1) <= 1.11 for old in (change.old_atol, change.old_rtol)
        ):
            raise RaisedBefore(f"flakewarden has already raised the tolerance at {change.file}:{change.line}")
