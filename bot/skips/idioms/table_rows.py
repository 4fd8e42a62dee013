"""Skips at the end of a table's row: `("op", f, g, "", types, False, "skipIfRocm:HalfTensor")`.

The last column holds a decorator, or a skip string: the name of a decorator, perhaps with the types that it is for.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from bot.skips.analysis.condition_edits import ConditionEdit
from bot.skips.analysis.locations import JOINED, Scope, SkipLocation
from bot.skips.analysis.steps import Drop, Step
from bot.skips.analysis.syntax import Elements, is_concatenated, text_of
from bot.skips.analysis.table_entries import location_in_entry, rows_of_fixed_length
from bot.skips.idioms.base import ExpressionIdiom
from bot.skips.model import Idiom
from bot.skips.vocabulary import DecoratorName
from bot.sourcecode.text import Splice

MIN_COLUMNS = 4  # a shorter tuple is taken for a row only if its skip string names types

SKIP_STRING = re.compile(r"(?P<decorator>\w+)(?::(?P<types>[\w., ]+))?")
FIXED_LENGTH = "the rows of its table are unpacked into a fixed number of names: edit the row by hand"
_NOT_LAST = "other columns follow it in its row: put its column's default there by hand"

_Row = ast.Tuple | ast.List


class TableRows(ExpressionIdiom):
    def find(self, node: ast.AST, parents: Sequence[ast.AST], scope: Scope) -> Iterator[SkipLocation]:
        if not isinstance(node, _Row) or len(node.elts) < 2:
            return
        if not text_of(node.elts[0]) and not text_of(node.elts[-1]):
            return
        is_in_table = isinstance(parents[-1], Elements | ast.Call) and len(node.elts) >= MIN_COLUMNS
        for cell in node.elts[1:]:
            is_skip_column = is_in_table and cell is node.elts[-1]
            yield from self._in_cell(cell, node, is_skip_column, scope)

    def _in_cell(self, cell: ast.expr, row: _Row, is_skip_column: bool, scope: Scope) -> Iterator[SkipLocation]:
        if string := SKIP_STRING.fullmatch(text_of(cell) or ""):
            named = self.vocabulary.decorator(string["decorator"])
            # With no types, it may be just a name, as in a list of the names of decorators.
            is_skip = bool(string["types"]) or (is_skip_column and not _has_only_strings(row))
            if named and is_skip:
                yield from self._skip_string(cell, row, string, named, scope)
            return
        mark = self.marks.read(cell, self.module) if is_skip_column else None
        if mark:
            location = location_in_entry(Idiom.TABLE, cell, row, scope, self.module)
            yield from self._refused_if_fixed(location, row).with_mark(mark, [Drop(row, cell)], self.vocabulary)

    def _skip_string(
        self, cell: ast.expr, row: _Row, string: re.Match[str], named: DecoratorName, scope: Scope
    ) -> Iterator[SkipLocation]:
        location = location_in_entry(Idiom.TABLE, cell, row, scope, self.module)
        location = replace(location, effect=named.effect)
        if is_concatenated(self.source, cell):
            location = replace(location, refusal=JOINED)
        elif cell is not row.elts[-1]:
            location = replace(location, refusal=_NOT_LAST)
        elif string["types"]:
            location = self._with_types_as_parts(location, cell, string["types"])
        location = self._refused_if_fixed(location, row)

        part_of = string["decorator"] if named.is_shared else None
        edit = ConditionEdit(part_of=part_of, is_capability=named.is_capability)
        for platform in named.platforms:
            yield location.on_platform(platform, edit, [Drop(row, cell)])

    def _with_types_as_parts(self, location: SkipLocation, cell: ast.expr, listed: str) -> SkipLocation:
        types = tuple(name.strip() for name in listed.split(","))
        separator = ", " if ", " in listed else ","
        cell_start, _ = self.source.span(cell)
        start = cell_start + location.code.index(":") + 1

        def drop_types(going: Sequence[str]) -> list[Step]:
            kept = [name for name in types if name not in going]
            return [Splice(start, start + len(listed), separator.join(kept))]

        return replace(location, parts=types, steps_for_parts=drop_types)

    def _refused_if_fixed(self, location: SkipLocation, row: _Row) -> SkipLocation:
        return replace(location, refusal=FIXED_LENGTH) if row in self._fixed_rows else location

    @cached_property
    def _fixed_rows(self) -> set[ast.expr]:
        return rows_of_fixed_length(self.module)


def _has_only_strings(row: _Row) -> bool:
    return all(text_of(cell) is not None for cell in row.elts)
