"""Where a new import goes among the others, so that a sorted file stays sorted."""

import ast
import sys
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from bot.sourcecode.python import Import, is_docstring
from bot.sourcecode.text import SourceFile, Splice


class _Section(IntEnum):
    FUTURE = 0
    STANDARD_LIBRARY = 1
    OTHER = 2
    RELATIVE = 3


class _Order(NamedTuple):
    section: _Section
    is_from: bool
    module: str


def origin_of(node: Import) -> str | None:
    """What follows `from`, with its leading dots. None for a plain `import`."""
    if not isinstance(node, ast.ImportFrom):
        return None
    return "." * node.level + (node.module or "")


def module_of(node: Import) -> str:
    return origin_of(node) or node.names[0].name


def into_names(source: SourceFile, node: Import, new: ast.alias) -> Splice:
    """Adds a name to a `from` import."""
    names = [alias.name for alias in node.names]
    ignores_case = sorted(names, key=str.lower) == names and sorted(names, key=_by_kind) != names
    key = _by_letters if ignores_case else _by_kind
    following = next((alias for alias in node.names if key(alias.name) > key(new.name)), None)

    neighbour = following or node.names[-1]
    start, end = source.span(neighbour)
    line_start, line_end = source.line_starts[neighbour.lineno - 1 : neighbour.lineno + 1]
    indent = source.text[line_start:start]
    rest_of_line = source.text[end:line_end].partition("#")[0].strip()
    name = ast.unparse(new)

    if indent.isspace() and rest_of_line == ",":  # each name has a line of its own
        return _insert(line_start if following else line_end, f"{indent}{name},{source.newline}")
    if following:
        return _insert(start, f"{name}, ")
    return _insert(end, f", {name}")


def among_imports(source: SourceFile, imports: list[Import], wanted: Import) -> Splice:
    """Adds a line to the section that it belongs in, or opens that section."""
    line = ast.unparse(wanted) + source.newline
    order = _order(wanted)
    section = [node for node in imports if _order(node).section == order.section]
    earlier = [node for node in imports if _order(node) < order]
    if section:
        group = _group_for(source, section, wanted)
        key = _by_module if _mixes_kinds(source, section) else _order
        following = next((node for node in group if key(node) > key(wanted)), None)
        index = following.lineno - 1 if following else _index_after(group[-1])
    elif earlier:
        index = _index_after(earlier[-1])
        if _is_blank(source, index):
            line = source.newline + line
    else:
        index = imports[0].lineno - 1
        if index == 0 or _is_blank(source, index - 1):
            line += source.newline

    if index == len(source.lines) and not source.text.endswith(("\n", "\r")):
        line = source.newline + line.rstrip()
    return _insert(source.line_starts[index], line)


def after_statement(source: SourceFile, statement: ast.stmt, wanted: Import) -> Splice:
    return _insert(source.line_starts[_index_after(statement)], ast.unparse(wanted) + source.newline)


def at_top(source: SourceFile, body: list[ast.stmt], wanted: Import) -> Splice:
    """Adds a file's first import after its docstring or opening comments, and sets it apart as they are."""
    index = 0
    if body and is_docstring(body[0]):
        index = _index_after(body[0])
    else:
        while index < len(source.lines) and source.lines[index].startswith("#"):
            index += 1

    blank_lines = 0
    while _is_blank(source, index + blank_lines):
        blank_lines += 1
    offset = source.line_starts[index + blank_lines]
    if offset == 0:
        blank_lines = 2  # nothing stands above to go by
    return _insert(offset, ast.unparse(wanted) + source.newline * (1 + blank_lines))


def _groups(source: SourceFile, section: list[Import]) -> list[list[Import]]:
    """The runs of imports that blank lines set apart, as they do the project's own from those of libraries."""
    groups = [[section[0]]]
    for previous, node in pairwise(section):
        if any(line.isspace() for line in source.lines[_index_after(previous) : node.lineno - 1]):
            groups.append([])
        groups[-1].append(node)
    return groups


def _group_for(source: SourceFile, section: list[Import], wanted: Import) -> list[Import]:
    """The group that imports the same package already, or else the first, which isort gives to libraries."""
    groups = _groups(source, section)
    package = module_of(wanted).partition(".")[0]
    for group in groups:
        if any(module_of(node).partition(".")[0] == package for node in group):
            return group
    return groups[0]


def _mixes_kinds(source: SourceFile, section: list[Import]) -> bool:
    """Whether `import` and `from` lines are sorted together, as by isort's `force_sort_within_sections`."""
    groups = _groups(source, section)
    is_sorted_by_module = all(group == sorted(group, key=_by_module) for group in groups)
    return is_sorted_by_module and any(group != sorted(group, key=_order) for group in groups)


def _by_module(node: Import) -> _Order:
    return _order(node)._replace(is_from=False)


def _order(node: Import) -> _Order:
    module = module_of(node)
    return _Order(_section_of(module), isinstance(node, ast.ImportFrom), module.lower())


def _section_of(module: str) -> _Section:
    package = module.partition(".")[0]
    if package == "__future__":
        return _Section.FUTURE
    if package in sys.stdlib_module_names:
        return _Section.STANDARD_LIBRARY
    return _Section.OTHER if package else _Section.RELATIVE


def _by_letters(name: str) -> tuple[int, str]:
    return 0, name.lower()


def _by_kind(name: str) -> tuple[int, str]:
    """The order of isort: CONSTANTS, Classes, functions."""
    if name.isupper():
        return 0, name.lower()
    if name[0].isupper():
        return 1, name.lower()
    return 2, name.lower()


def _index_after(statement: ast.stmt) -> int:
    """The index, from 0, of the line that follows a statement."""
    return statement.end_lineno or 0


def _is_blank(source: SourceFile, index: int) -> bool:
    return index < len(source.lines) and source.lines[index].isspace()


def _insert(offset: int, text: str) -> Splice:
    return Splice(offset, offset, text)
