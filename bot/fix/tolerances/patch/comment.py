"""The comment that says what was measured, and that keeps a tolerance from being raised twice."""

import ast
import re

from bot.fix.model import Refusal, RefusalKind
from bot.fix.tolerances.decide.round_numbers import MAX_ROUNDING_UP, roughly, spell
from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.fix.tolerances.model import ToleranceChange
from bot.sourcecode.errors import CannotEdit

SIGN = "flakewarden: "
_NOTE = re.compile(rf"(?:{SIGN}|; )(?:(?P<value>\d+(?:\.\d+)?(?:e-?\d+)?) covers )?max (?:relative )?error ")


class RaisedBefore(CannotEdit):
    """The assertion has flakewarden's comment, and its errors have outgrown the value that it was given."""

    def as_refusal(self, next_step: str) -> Refusal:
        reason = f"{self}, and now the errors are larger still. A limit that keeps growing hides a bug."
        return Refusal(RefusalKind.RAISED_BEFORE, reason, next_step)


def note_for(change: ToleranceChange, *, for_one_case: bool = False) -> str:
    """The comment's text. One for a single case names its value, so that the line's other cases can be told from it."""
    kind = "relative error" if change.tolerance == "rtol" else "error"
    source = f"in {change.runs} runs" if change.runs else "in logs, unverified"
    note = f"max {kind} {roughly(change.largest)} {source}"
    return f"{spell(change.value)} covers {note}" if for_one_case else note


def has_note(text: str) -> bool:
    return SIGN in text and _NOTE.search(text) is not None


def refuse_if_raised(text: str, change: ToleranceChange) -> None:
    """Raises RaisedBefore if the text has a comment of ours about the case that the change is for."""
    if SIGN not in text:
        return
    for note in _NOTE.finditer(text):
        is_for_all_cases = not note["value"]
        if is_for_all_cases or _is_in_effect(float(note["value"]), change):
            raise RaisedBefore(f"flakewarden has already raised the tolerance at {change.file}:{change.line}")


def _is_in_effect(noted: float, change: ToleranceChange) -> bool:
    # A multiple of eps is rounded up, so it can come out a little over the value in the comment.
    return any(0.99 <= old / (noted or 1) <= MAX_ROUNDING_UP for old in (change.old_atol, change.old_rtol))


def lines_around(module: IndexedModule, node: ast.expr) -> str:
    """All the lines on which a comment about the node may be."""
    statement = module.statement_around(node)
    whole = node if hasattr(statement, "body") else statement
    return "".join(module.source.lines[whole.lineno - 1 : whole.end_lineno])
