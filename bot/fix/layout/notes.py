"""Moving flakewarden's comment from the end of a line to the lines above its statement."""

import re
import textwrap

from bot.fix.layout.logical_lines import LogicalLine, comments_by_row, indent_of, rows_of, text_of
from bot.fix.layout.project_style import columns
from bot.fix.tolerances.patch.comment import SIGN

_OPENING = f"# {SIGN}"
_NOTE = re.compile(rf"{_OPENING}(?!keep\b|trial\b).*")  # those two are people's orders about a skip


def with_notes_above(line: LogicalLine) -> LogicalLine:
    """The line with our comments moved above it. Any other comment that shared a line with one stays."""
    rows = rows_of(line.code)
    notes = []
    for row, comment in comments_by_row(line.code).items():
        note = _NOTE.search(comment)
        if note and rows[row].strip() != note[0]:
            rows[row] = rows[row].removesuffix(note[0]).rstrip()
            notes.append(indent_of(line.code) + note[0])

    above = rows_of(line.above)
    is_about_next_line = bool(above) and "disable-next" in above[-1]
    place = len(above) - 1 if is_about_next_line else len(above)
    above[place:place] = notes
    return LogicalLine(text_of(above), text_of(rows))


def notes_can_stay_when_formatted(code: str) -> bool:
    """Whether a formatter would break the line in the same places with our comments as without them."""
    rows = rows_of(code)
    for row, comment in comments_by_row(code).items():
        if _OPENING not in comment:
            continue
        ends_an_item = rows[row].removesuffix(comment).rstrip().endswith(",")
        if not comment.startswith(_OPENING) or (len(rows) > 1 and not ends_an_item):
            return False
    return True


def comment_rows(words: str, opening: str, limit: float) -> list[str]:
    """A comment on as many lines as it needs, each of which starts with `opening`."""
    if columns(opening + words) <= limit:
        return [opening + words]
    width = max(int(limit) - columns(opening), 1)
    return [opening + row for row in textwrap.wrap(words, width, break_long_words=False, break_on_hyphens=False)]


def with_comments_wrapped(above: str, old_rows: set[str], limit: float) -> str:
    """The lines above a statement, with each new comment within the limit."""
    rows = []
    for row in rows_of(above):
        if row in old_rows or not row.lstrip().startswith("# "):
            rows.append(row)
        else:
            rows += comment_rows(row.lstrip().removeprefix("# "), indent_of(row) + "# ", limit)
    return text_of(rows)
