"""Making tolerance changes in C++ files."""

import re
from collections.abc import Sequence

from bot.fix.layout.config_files import ConfigFiles
from bot.fix.tolerances.cpp.calls import NUMBER, CppCall, CppFile
from bot.fix.tolerances.cpp.column_limit import column_limit, within_limit
from bot.fix.tolerances.decide.round_numbers import round_up_to_two_digits, spell
from bot.fix.tolerances.find.indexed_modules import Reader
from bot.fix.tolerances.model import ToleranceChange
from bot.fix.tolerances.patch.comment import SIGN, comments_above, note_for, refuse_if_raised
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.text import Splice, splice

_LITERAL = re.compile(rf"(?P<number>{NUMBER})(?P<suffix>[fFlL]?)")
_PRODUCT = re.compile(rf"{_LITERAL.pattern}(?P<rest>\s*\*[^+?-]+)")


def apply_cpp_changes(read: Reader, changes: Sequence[ToleranceChange]) -> dict[str, bytes]:
    """The changed files, whole."""
    texts = {}
    for name in dict.fromkeys(change.file for change in changes):
        own_changes = [change for change in changes if change.file == name]
        file = CppFile(read(name))
        text = _changed(file, own_changes)
        limit = column_limit(ConfigFiles(read, name))
        if limit:
            text = within_limit(file.text, text, limit)
        texts[name] = text.encode("latin-1")
    return texts


def _changed(file: CppFile, changes: Sequence[ToleranceChange]) -> str:
    unchanged_calls = {(call.line, call.column): call for call in file.assertions}
    taken_names = set(file.words)
    splices = []
    for change in changes:
        call = unchanged_calls.pop((change.line, change.column), None)
        if not call or change.tolerance != "atol":
            raise CannotEdit(
                f"there is no EXPECT_NEAR or validate() to be given an atol at {change.file}:{change.line}"
            )
        refuse_if_raised(_lines_around(file, call.start, call.end), change)
        if call.is_near:
            new_limit = _new_limit(file.code(call.tolerance), change)
            splices += [Splice(*call.tolerance, new_limit), _comment(file, call.end, change)]
        else:
            splices += _add_fallback(file, call, change, taken_names)
    return splice(file.text, splices)


def _lines_around(file: CppFile, start: int, end: int) -> str:
    """All the lines on which a comment about this code may be."""
    lines = file.text[: file.line_start(start)].split("\n")
    return comments_above(lines, len(lines), "//") + file.text[file.line_start(start) : file.line_end(end)]


def _new_limit(code: str, change: ToleranceChange) -> str:
    """What replaces the limit of an EXPECT_NEAR."""
    if literal := _LITERAL.fullmatch(code):
        if float(literal["number"]) >= change.value:
            raise CannotEdit(f"the limit at {change.file}:{change.line} is already {code}")
        return _floating(change.value) + literal["suffix"]

    product = _PRODUCT.fullmatch(code)
    if product and change.old_atol:
        factor = round_up_to_two_digits(float(product["number"]) * change.value / change.old_atol)
        number = _floating(factor) if product["suffix"] else spell(factor)
        return number + product["suffix"] + product["rest"]

    # Other tests may share the name. gtest.h brings in <algorithm>.
    return f"std::max<double>({code}, {_floating(change.value)})"


def _add_fallback(file: CppFile, call: CppCall, change: ToleranceChange, taken_names: set[str]) -> list[Splice]:
    """Gives validate() its fifth argument, as a new constant beside the relative tolerance.

    A version of the library whose validate() has no fifth argument will not compile this.
    """
    relative = file.code(call.tolerance)
    declared = file.declaration(relative)
    if not declared:
        raise CannotEdit(f"{relative} is not declared in {change.file}, so a new constant has no place beside it")
    old_constant = file.declaration(file.code(call.fallback)) if call.fallback else None
    if old_constant:
        refuse_if_raised(_lines_around(file, *old_constant), change)

    name = _unused_name("abs_" + relative.removeprefix("rel_"), call, taken_names)
    taken_names.add(name)

    declaration = file.code(declared)
    indent = declaration.removesuffix(declaration.lstrip())
    newline = "\r\n" if "\r\n" in file.text else "\n"
    comment = f"/**< For values too small for {relative}. {SIGN}{note_for(change)} */"
    constant = f"{newline}{indent}constexpr float {name}({_floating(change.value)}f); {comment}"
    after_declaration = _after_comments(file, declared[1])
    return [Splice(after_declaration, after_declaration, constant), _pass_fallback(call, name)]


def _pass_fallback(call: CppCall, name: str) -> Splice:
    if call.fallback:
        return Splice(*call.fallback, name)
    _, end = call.arguments[-1]
    if len(call.arguments) == 3:
        return Splice(end, end, f", 0.f, {name}")  # the fourth is the share of elements that may mismatch
    return Splice(end, end, f", {name}")


def _unused_name(stem: str, call: CppCall, taken_names: set[str]) -> str:
    case_name = call.case.rpartition("/")[2].lower()
    for name in (stem, f"{stem}_{case_name}"):
        if name not in taken_names:
            return name
    suffix = 2
    while f"{stem}_{suffix}" in taken_names:
        suffix += 1
    return f"{stem}_{suffix}"


def _after_comments(file: CppFile, offset: int) -> int:
    """The end of a line, or of the last line of a block comment that starts on it."""
    end = file.line_end(offset)
    opened = file.text.rfind("/*", offset, end)
    if opened < 0:
        return end
    closed = file.text.find("*/", opened)
    return file.line_end(max(end, closed))


def _comment(file: CppFile, offset: int, change: ToleranceChange) -> Splice:
    end = file.line_end(offset)
    rest_of_line = file.text[offset:end]
    if rest_of_line.rstrip().endswith("\\") or "/*" in rest_of_line:
        # The line goes on, so nothing can be put at its end.
        return Splice(offset, offset, f" /* {SIGN}{note_for(change)} */")
    return Splice(end, end, f"  // {SIGN}{note_for(change)}")


def _floating(value: float) -> str:
    """A number as a floating-point literal."""
    text = spell(value)
    return f"{text}.0" if text.isdigit() else text
