"""The comment that says what was measured, and that keeps a limit from being loosened twice."""

import ast
import math
import re
from collections.abc import Sequence

from bot.fix.model import Change, Refusal, RefusalKind
from bot.fix.tolerances.decide.round_numbers import MAX_ROUNDING_UP, roughly, spell
from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.fix.tolerances.model import ToleranceChange
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import is_compound

SIGN = "flakewarden: "
_NOTE = re.compile(rf"(?:{SIGN}|; )(?:(?P<value>\d+(?:\.\d+)?(?:e-?\d+)?) covers )?max (?:relative )?error ")
_BOUND_NOTE = re.compile(rf"(?:{SIGN}|; )(?:(?P<value>-?\d+(?:\.\d+)?(?:e[-+]?\d+)?) covers )?worst value ")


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


def note_for_bound(worst: float, runs: int, *, digits: int = 3, case_bound: float | None = None) -> str:
    """The comment's text for a bound that was moved. Where it was moved for a single case, `case_bound` names it."""
    note = f"worst value {worst:.{digits}g} in {runs} runs"
    return note if case_bound is None else f"{case_bound:.12g} covers {note}"


def has_note(text: str) -> bool:
    return SIGN in text and bool(_NOTE.search(text) or _BOUND_NOTE.search(text))


def refuse_if_moved(text: str, change: Change, old_bound: float) -> None:
    """Raises RaisedBefore if the text has a comment of ours about the bound that is in effect."""
    if SIGN not in text:
        return
    for note in _BOUND_NOTE.finditer(text):
        is_for_all_cases = not note["value"]
        if is_for_all_cases or math.isclose(float(note["value"]), old_bound):
            raise RaisedBefore(f"flakewarden has already moved the bound at {change.file}:{change.line}")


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
    """All the lines on which a comment about the node may be: its statement's, and the comments right above it."""
    statement = module.statement_around(node)
    whole = node if is_compound(statement) else statement
    decorators = getattr(statement, "decorator_list", [])
    start = next((outer for outer in (node, *module.ancestors(node)) if outer in decorators), statement)
    assert isinstance(start, ast.expr | ast.stmt)
    lines = module.source.lines
    return comments_above(lines, start.lineno, "#") + "".join(lines[whole.lineno - 1 : whole.end_lineno])


def comments_above(lines: Sequence[str], line: int, mark: str) -> str:
    """The comments that have the lines right above this one to themselves, joined, as a note may be wrapped."""
    comments: list[str] = []
    for text in reversed(lines[: line - 1]):
        if not text.lstrip().startswith(mark):
            break
        comments.insert(0, text.strip().removeprefix(mark).strip())
    return " ".join(comments) + "\n"
