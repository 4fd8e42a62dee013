"""Laying out the statements that a patch touched, and no others."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import cached_property

from bot.fix.layout.config_files import ConfigFiles
from bot.fix.layout.formatters import Formatter
from bot.fix.layout.logical_lines import (
    CLOSING,
    LogicalLine,
    code_tokens,
    joined,
    logical_lines,
    rows_of,
    same_tree,
    text_of,
)
from bot.fix.layout.notes import notes_can_stay_when_formatted, with_comments_wrapped, with_notes_above
from bot.fix.layout.project_style import ProjectStyle, columns, is_exempt, style_of
from bot.fix.layout.wrapping import in_block_style, is_aligned_style, realigned, splits_an_item, wrapped
from bot.fix.tolerances.find.indexed_modules import Reader
from bot.sourcecode.text import SourceFile, decode_source

# Of a file's statements. The project's release of its formatter may differ a little from ours.
_MAX_REFORMATTED_SHARE = 0.05


def fit_to_project(read: Reader, texts: Mapping[str, bytes]) -> dict[str, bytes]:
    """The patched files, in which only what differs from the files as `read` gives them may be laid out anew."""
    fitted = {}
    for name, data in texts.items():
        original = decode_source(read(name), name)
        patched = decode_source(data, name)
        style = style_of(ConfigFiles(read, name), original.lines)
        text = _PatchedFile(_with_line_feeds(original), _with_line_feeds(patched), style).laid_out()
        fitted[name] = patched.encode(_with_own_line_ends(text, patched))
    return fitted


class _PatchedFile:
    """One file before and after a patch."""

    def __init__(self, original: str, patched: str, style: ProjectStyle) -> None:
        self._style = style
        self._old_rows = set(rows_of(original))
        self._old_lines = logical_lines(original)
        self._lines = logical_lines(patched)
        self._touched = _touched(self._old_lines, self._lines)

    def laid_out(self) -> str:
        """The patched text in the project's style. A layout that would change the syntax tree is not used."""
        patched = joined(self._lines)
        formatter = self._formatter()
        if formatter:
            text = self._with_comments_wrapped(self._by_formatter(formatter))
            if same_tree(patched, text):
                return text
        text = self._with_comments_wrapped(self._by_hand())
        return text if same_tree(patched, text) else patched

    def _formatter(self) -> Formatter | None:
        """The formatter that keeps this file: the one that would leave it as it was, or nearly so."""
        if self._aligned_count and not any("fmt:" in row for row in self._old_rows):
            return None
        changes: dict[Formatter, int] = {}
        for formatter in self._style.formatters:
            formatted = _formatted(formatter, self._old_lines)
            if not formatted:
                continue
            changed = [old for old, new in zip(self._old_lines, formatted, strict=True) if old != new]
            if not changed:
                return formatter
            is_near = len(changed) <= _MAX_REFORMATTED_SHARE * len(formatted)
            if is_near and not any(is_aligned_style(line.code) for line in changed):
                changes[formatter] = len(changed)
        return min(changes, key=changes.__getitem__, default=None)

    def _by_formatter(self, formatter: Formatter) -> list[LogicalLine]:
        lines = list(self._lines)
        width = min(formatter.width, self._style.limit)
        for index in self._touched:
            if self._overflows(lines[index].code, width) or not notes_can_stay_when_formatted(lines[index].code):
                lines[index] = with_notes_above(lines[index])

        formatted = _formatted(formatter, lines)
        if not formatted:
            return self._by_hand()
        for index, old_code in self._touched.items():
            lines[index] = formatted[index]
            if not old_code:  # the blank lines after new code are part of the patch
                lines[index + 1] = lines[index + 1]._replace(above=formatted[index + 1].above)
        for index in self._touched:
            if not self._fits(lines[index].code):
                lines[index] = self._narrowed(formatter, lines, index)
        return lines

    def _narrowed(self, formatter: Formatter, lines: list[LogicalLine], index: int) -> LogicalLine:
        """Breaks a line that the formatter leaves too long: it is wider than the linter, or is turned off there."""
        line = lines[index]
        for code in (wrapped(line.code, self._is_too_long), *_with_a_trailing_comma(line.code)):
            if not code:
                continue
            formatted = _formatted(formatter, [*lines[:index], line._replace(code=code), *lines[index + 1 :]])
            if formatted and self._fits(formatted[index].code) and same_tree(joined(lines), joined(formatted)):
                return formatted[index]
        return line

    def _by_hand(self) -> list[LogicalLine]:
        lines = list(self._lines)
        for index, old_code in self._touched.items():
            line = lines[index]
            if old_code:
                line = line._replace(code=realigned(line.code, like=old_code))
            if self._overflows(line.code, self._style.limit):
                line = with_notes_above(line)
            if not self._fits(line.code):
                line = line._replace(code=self._broken(line.code))
            lines[index] = line
        return lines

    def _broken(self, code: str) -> str:
        """A statement broken under its bracket, unless the file never does so or there is no room."""
        ways = [wrapped(code, self._is_too_long), in_block_style(code, int(self._style.limit))]
        has_blocks = any(line.code.partition("\n")[0].endswith("(") for line in self._old_lines)
        if has_blocks and not self._aligned_count and code.count("\n") == 1:
            ways.reverse()
        fitting = [way for way in ways if way and self._fits(way)]
        return min(fitting, key=splits_an_item, default=code)

    def _with_comments_wrapped(self, lines: list[LogicalLine]) -> str:
        limit = self._style.limit
        return joined(line._replace(above=with_comments_wrapped(line.above, self._old_rows, limit)) for line in lines)

    @cached_property
    def _aligned_count(self) -> int:
        return sum(is_aligned_style(line.code) for line in self._old_lines)

    def _overflows(self, code: str, width: float) -> bool:
        return any(columns(row) > width for row in rows_of(code) if row not in self._old_rows)

    def _fits(self, code: str) -> bool:
        return not any(self._is_too_long(row) for row in rows_of(code))

    def _is_too_long(self, row: str) -> bool:
        return columns(row) > self._style.limit and row not in self._old_rows and not is_exempt(row)


def _touched(old: list[LogicalLine], new: list[LogicalLine]) -> dict[int, str]:
    """The index of each line that the patch wrote, with the code that it had. That is empty for a new line."""
    matcher = SequenceMatcher(None, [line.code for line in old], [line.code for line in new], autojunk=False)
    touched = {}
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        if kind == "equal":
            continue
        is_one_for_one = old_end - old_start == end - start
        for index in range(start, end):
            touched[index] = old[old_start + index - start].code if is_one_for_one else ""
    return touched


def _formatted(formatter: Formatter, lines: list[LogicalLine]) -> list[LogicalLine] | None:
    """Each line as the formatter writes it. None if it cannot read them, or splits one, as it does `a; b`."""
    text = formatter.format(joined(lines))
    if text is None:
        return None
    formatted = logical_lines(text)
    return formatted if len(formatted) == len(lines) else None


def _with_a_trailing_comma(code: str) -> list[str]:
    """The code with a comma before one of its closing brackets, which makes a formatter break that bracket open."""
    versions = []
    for token in reversed(code_tokens(code)):
        if token.text in CLOSING and len(token.brackets) == 1:
            rows = rows_of(code)
            rows[token.row] = f"{rows[token.row][: token.column]},{rows[token.row][token.column :]}"
            versions.append(text_of(rows))
    return versions


def _with_line_feeds(source: SourceFile) -> str:
    return text_of(line.rstrip("\r\n") for line in source.lines)


def _with_own_line_ends(text: str, source: SourceFile) -> str:
    """A new text of a file, in which each line that is still there ends as it did."""
    rows = rows_of(text)
    lines = [row + source.newline for row in rows]
    matcher = SequenceMatcher(None, rows_of(_with_line_feeds(source)), rows)
    for old_start, start, size in matcher.get_matching_blocks():
        lines[start : start + size] = source.lines[old_start : old_start + size]
    if not source.text.endswith(("\r", "\n")):
        return "".join(lines).removesuffix(source.newline)
    return "".join(lines)
