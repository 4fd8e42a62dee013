"""Keeping a C++ patch within the ColumnLimit of the project's `.clang-format`."""

import re

from bot.fix.layout.config_files import ConfigFiles, line_length
from bot.fix.layout.logical_lines import indent_of
from bot.fix.layout.notes import comment_rows
from bot.fix.layout.project_style import columns
from bot.fix.tolerances.cpp.calls import CppCall, CppFile
from bot.fix.tolerances.patch.comment import SIGN
from bot.sourcecode.text import SourceFile, Splice, splice

_USUAL_LIMIT = 80
_LIMITS_BY_STYLE = {"gnu": 79, "microsoft": 120, "webkit": None}
_CONTINUATION = "    "
_NOTE = re.compile(rf" +(?://|/\*(?:\*<)?) (?P<words>(?:For values [^*\r\n]*)?{SIGN}[^*\r\n]*?)(?: \*/|(?=[\r\n])|\Z)")


def column_limit(files: ConfigFiles) -> int | None:
    """The limit of the nearest file of clang-format's, or None if there is none."""
    for path in files.paths(".clang-format", "_clang-format"):
        options = {}
        for document in files.yaml_documents(path):
            if document.get("Language", "Cpp") == "Cpp":
                options.update(document)
        if options.get("DisableFormat") is True:
            return None
        if "ColumnLimit" in options:
            return line_length(options["ColumnLimit"])
        style = str(options.get("BasedOnStyle", "")).lower()
        if style != "inheritparentconfig":
            return _LIMITS_BY_STYLE.get(style, _USUAL_LIMIT)
    return None


def within_limit(original: str, patched: str, limit: int) -> str:
    """The patched text, with our comments moved up and the calls broken where a line that it wrote is too long."""
    old_rows = set(original.splitlines())

    def is_too_long(file: CppFile, offset: int) -> bool:
        row = file.text[file.line_start(offset) : file.line_end(offset)]
        return row not in old_rows and columns(row) > limit

    file = _parsed(patched)
    moves = []
    for note in _NOTE.finditer(patched):
        call = _call_ending_on_line(file, note.start())
        places = [note.start(), call.tolerance[1]] if call else [note.start()]
        if any(is_too_long(file, place) for place in places):
            moves += _move_up(file, note, call.start if call else note.start(), limit)

    file = _parsed(splice(patched, moves))
    breaks = []
    for call in file.assertions:
        if is_too_long(file, call.arguments[-1][1]):
            breaks += _breaks(file, call, limit)
    return splice(file.text, breaks)


def _parsed(text: str) -> CppFile:
    return CppFile(text.encode("latin-1"))


def _call_ending_on_line(file: CppFile, offset: int) -> CppCall | None:
    return next((call for call in file.assertions if file.line_start(offset) < call.end <= offset), None)


def _move_up(file: CppFile, note: re.Match[str], statement: int, limit: int) -> list[Splice]:
    start = file.line_start(statement)
    rows = comment_rows(note["words"], indent_of(file.text[start:statement]) + "// ", limit)
    newline = SourceFile(file.text).newline
    return [Splice(start, start, "".join(row + newline for row in rows)), Splice(*note.span())]


def _breaks(file: CppFile, call: CppCall, limit: int) -> list[Splice]:
    """Moves as few arguments as it can to the next line, under the call's first argument if they fit there."""
    end = file.line_end(call.arguments[-1][1])
    first_argument = call.arguments[0][0]
    before_first = file.text[file.line_start(first_argument) : first_argument]
    indents = [indent_of(before_first).ljust(len(before_first)), indent_of(before_first) + _CONTINUATION]
    for index in reversed(range(1, len(call.arguments))):
        gap_start, gap_end = call.arguments[index - 1][1], call.arguments[index][0]
        if file.text[gap_start:gap_end].strip(" ") != ",":
            break  # the line starts here, or has a comment here
        if columns(file.text[file.line_start(gap_start) : gap_start] + ",") > limit:
            continue
        for indent in indents:
            if columns(indent + file.text[gap_end:end]) <= limit:
                return [Splice(gap_start, gap_end, f",{SourceFile(file.text).newline}{indent}")]
    return []
