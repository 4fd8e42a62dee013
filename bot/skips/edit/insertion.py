"""Puts new code into a text, laid out like the code around it."""

import ast
from dataclasses import dataclass

from bot.skips.analysis.syntax import Elements, members, separated_items
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.text import SourceFile, Splice


@dataclass(frozen=True)
class PythonEdit:
    """New code for a Python file, with the import statements that it needs."""

    splice: Splice
    imports: tuple[str, ...] = ()


ALREADY_SKIPPED = PythonEdit(Splice(0, 0))


def insert_at(offset: int, text: str) -> Splice:
    return Splice(offset, offset, text)


def insert_after_line(source: SourceFile, line: int, new_lines: list[str]) -> Splice:
    """Inserts whole lines. After a last line that has no line end, the file still ends without one."""
    offset = source.line_starts[line]
    text = "".join(new_line + source.newline for new_line in new_lines)
    if offset and not source.text.endswith(("\n", "\r"), 0, offset):
        text = source.newline + text.rstrip("\r\n")
    return insert_at(offset, text)


def append_to(source: SourceFile, container: Elements | ast.Call | ast.Dict, item: str, comment: str = "") -> Splice:
    """Adds a last item. It gets a line of its own if the item before it has one, and only then keeps its comment."""
    if not members(container):
        closing_bracket = source.span(container)[1] - 1
        return insert_at(closing_bracket, f"{item}," if isinstance(container, ast.Tuple) else item)

    existing = separated_items(source, container)
    start, end = existing.items[-1]
    if len(existing.separators) < len(existing.items):
        return insert_at(end, f", {item}")
    comma_start, comma_end = existing.separators[-1]
    cuts = Cuts(source)
    if not cuts.starts_line(start) or not cuts.ends_line(comma_end):
        return insert_at(end, f", {item}")

    line = f"{text_before(source, start)}{item},"
    if comment:
        line += f"  # {comment}"
    return insert_at(source.line_starts[source.line_at(comma_start)], line + source.newline)


def text_before(source: SourceFile, offset: int) -> str:
    """Gives what stands before an offset on its line."""
    return source.text[source.line_starts[source.line_at(offset) - 1] : offset]
