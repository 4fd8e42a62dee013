"""Adds a skip to an entry of a table that generates tests: a row, a dict or an `OpInfo`."""

import ast
import re
from dataclasses import dataclass

from bot.skips.analysis.syntax import Elements, keyword_value, name_or_callee, text_of
from bot.skips.analysis.table_entries import entry_name, named_fields, rows_of_fixed_length
from bot.skips.edit.idiom_writer import IdiomWriter
from bot.skips.edit.insertion import ALREADY_SKIPPED, PythonEdit, append_to, insert_at
from bot.skips.idioms.table_rows import FIXED_LENGTH, SKIP_STRING
from bot.skips.vocabulary import DecoratorName
from bot.sourcecode.errors import CannotEdit

_TYPE_NAME = re.compile(r"[\w.]+")


@dataclass(frozen=True)
class TableEntry:
    """Says which of the tests that a table's entry generates are meant."""

    test: str | None = None  # Class::test
    device: str | None = None
    dtype: str | None = None


def add_to_entry(writer: IdiomWriter, line: int, entry: TableEntry) -> PythonEdit:
    """Adds a skip to the outermost entry that begins on a line."""
    for node in ast.walk(writer.module.tree):
        if getattr(node, "lineno", None) != line:
            continue
        if isinstance(node, ast.Tuple) and entry_name(node):
            return _add_to_row(writer, node, entry.dtype)
        if isinstance(node, ast.Dict):
            return _add_flag(writer, node)
        if not isinstance(node, ast.Call):
            continue
        callee = name_or_callee(node)
        if callee == "dict":
            return _add_flag(writer, node)
        if callee.endswith("Info") and callee != "DecorateInfo":
            return _add_to_operator(writer, node, entry)
    raise CannotEdit(
        f"no row, dict or OpInfo begins at {writer.module.file}:{line}: name a test as FILE::Class::test. "
        "A block list holds whole files, so one test never goes there"
    )


def _add_to_row(writer: IdiomWriter, row: ast.Tuple, dtype: str | None) -> PythonEdit:
    if not dtype or not _TYPE_NAME.fullmatch(dtype):
        raise CannotEdit("a row is skipped for one type at a time: name it with --type, such as HalfTensor")
    named = _skip_string_of(writer, row)
    if named and named.platforms == (writer.platform,):
        return _add_type(writer, row.elts[-1], dtype)
    if row in rows_of_fixed_length(writer.module):
        raise CannotEdit(FIXED_LENGTH)

    defaults = writer.project.settings.skips.row_defaults
    padding = defaults[len(row.elts) :]
    if len(row.elts) > len(defaults) or (padding and not _can_pad(writer, padding, len(defaults))):
        raise CannotEdit(
            "cannot tell which column of this row holds its skip: set [skips] row_defaults, or add it by hand"
        )
    string = writer.quoted(f"skipIf{writer.platform.capitalize()}:{dtype}")
    return PythonEdit(append_to(writer.module.source, row, ", ".join([*padding, string])))


def _skip_string_of(writer: IdiomWriter, row: ast.Tuple) -> DecoratorName | None:
    string = SKIP_STRING.fullmatch(text_of(row.elts[-1]) or "")
    return writer.project.vocabulary.decorator(string["decorator"]) if string else None


def _add_type(writer: IdiomWriter, skip_string: ast.expr, dtype: str) -> PythonEdit:
    _, _, listed = (text_of(skip_string) or "").partition(":")
    if not listed:  # it is skipped for every type
        return ALREADY_SKIPPED
    if dtype in [name.strip() for name in listed.split(",")]:
        return ALREADY_SKIPPED
    separator = ", " if ", " in listed else ","
    closing_quote = writer.module.source.span(skip_string)[1] - 1
    return PythonEdit(insert_at(closing_quote, separator + dtype))


def _can_pad(writer: IdiomWriter, padding: list[str], skip_column: int) -> bool:
    """Whether a short row can be filled up with these defaults, so that its skip string lands in the right column."""
    for default in padding:
        if not default:  # the column has none
            return False
        if default.islower() and default not in writer.module.names:  # a variable that this file lacks
            return False
    if "row_defaults" in writer.project.settings.skips.model_fields_set:
        return True
    # The built-in defaults are only a guess, unless some row has its skip string where they would put it.
    rows = [node for node in ast.walk(writer.module.tree) if isinstance(node, ast.Tuple)]
    return any(len(row.elts) == skip_column + 1 and _skip_string_of(writer, row) for row in rows)


def _add_flag(writer: IdiomWriter, entry: ast.Dict | ast.Call) -> PythonEdit:
    """Adds `test_cuda=(not ROCM)` to a dict, or that condition to the flag that it has."""
    source = writer.module.source
    flags = writer.project.settings.skips.flags
    flag = flags[0] if flags else "test_cuda"
    predicate = writer.predicate()
    needs_parentheses = re.search(r" (and|or|if) ", predicate.text)
    negated = f"not ({predicate.text})" if needs_parentheses else f"not {predicate.text}"

    value = named_fields(entry).get(flag)
    if value is None:
        item = f"{writer.quoted(flag)}: {negated}" if isinstance(entry, ast.Dict) else f"{flag}=({negated})"
        return PythonEdit(append_to(source, entry, item, comment=writer.reason), predicate.imports)
    if writer.platform in writer.project.conditions.platforms_in(value, False, writer.module):
        return ALREADY_SKIPPED
    is_or = isinstance(value, ast.BoolOp) and isinstance(value.op, ast.Or)
    if is_or or isinstance(value, ast.IfExp):
        # An `and` at the end would apply to only its last part.
        raise CannotEdit(f"{flag} has a condition there already: add `and {negated}` by hand")
    _, end = source.span(value)
    return PythonEdit(insert_at(end, f" and {negated}"), predicate.imports)


def _add_to_operator(writer: IdiomWriter, operator: ast.Call, entry: TableEntry) -> PythonEdit:
    """Adds a `DecorateInfo` to the skips of an `OpInfo`."""
    test_class, _, test = (entry.test or "").partition("::")
    device = entry.device or ""
    dtype = entry.dtype or ""
    if not all([test_class, test, device, _TYPE_NAME.fullmatch(dtype)]):
        raise CannotEdit("what a DecorateInfo leaves out means all: give --test Class::test, --device and --type")
    if "DecorateInfo" not in writer.module.names:
        raise CannotEdit(f"{writer.module.file} does not import DecorateInfo: import it first")
    predicate = writer.predicate()
    unittest = writer.library("unittest")
    skips = keyword_value(operator, "skips")
    if skips is None and any(given.arg is None for given in operator.keywords):
        raise CannotEdit("its `**` argument may hold skips already: add the DecorateInfo by hand")

    if "." not in dtype:
        dtype = f"torch.{dtype}"
    quoted = writer.quoted
    item = (
        f"DecorateInfo({unittest.text}.skip({quoted(writer.reason)}), {quoted(test_class)}, {quoted(test)}, "
        f"device_type={quoted(device)}, dtypes=({dtype},), active_if={predicate.text})"
    )
    imports = predicate.imports + unittest.imports
    if skips is None:
        return PythonEdit(append_to(writer.module.source, operator, f"skips=({item},)"), imports)
    if not isinstance(skips, Elements):
        raise CannotEdit(f"its skips are not written out in a list: add this by hand: {item}")
    return PythonEdit(append_to(writer.module.source, skips, item), imports)
