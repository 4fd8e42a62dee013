"""Questions about the entries of tables that generate tests: rows, dicts, and calls such as `OpInfo(...)`."""

import ast
from dataclasses import replace

from bot.skips.analysis.locations import Scope, SkipLocation
from bot.skips.analysis.syntax import Elements, Node, argument, has_starred, lines_of, name_or_callee, text_of
from bot.skips.model import Idiom
from bot.sourcecode.modules import Module

# The fields that make up an entry's name, in that order, as PyTorch's tables have them.
_NAME_FIELDS = ("fullname", "name", "module_name", "variant_test_name", "desc")
_ROW_COLUMNS = ("name", None, None, "desc")


def entry_name(entry: ast.AST | None) -> str:
    """Gives what a table calls one of its entries, such as "addmv" or "Conv3d_stride", or else an empty text."""
    fields: dict[str | None, ast.expr] = {}
    if isinstance(entry, ast.Call | ast.Dict):
        fields = named_fields(entry)
    elif isinstance(entry, ast.Tuple | ast.List):
        fields = dict(zip(_ROW_COLUMNS, entry.elts, strict=False))
    if isinstance(entry, ast.Call) and entry.args:
        fields["name"] = entry.args[0]
    pieces = [text_of(fields.get(field)) for field in _NAME_FIELDS]
    return "_".join(piece for piece in pieces if piece)


def named_fields(entry: ast.Call | ast.Dict) -> dict[str | None, ast.expr]:
    """Gives the keyword arguments of a call, or the values of a dict by their string keys."""
    if isinstance(entry, ast.Call):
        return {given.arg: given.value for given in entry.keywords}
    return {text_of(key): value for key, value in zip(entry.keys, entry.values, strict=True)}


def location_in_entry(idiom: Idiom, skip: Node, entry: ast.expr, scope: Scope, module: Module) -> SkipLocation:
    """Begins the record of a skip that stands inside an entry."""
    location = scope.location(idiom, lines_of(skip), module.source.code(skip))
    location = replace(location, entry_lines=lines_of(entry))
    if idiom is Idiom.PARAM:
        # A pytest case has no name, and belongs to the test that it stands above.
        values = entry.args if isinstance(entry, ast.Call) else []
        case = ", ".join(ast.unparse(value) for value in values)
        return replace(location, scope=f"{scope.name}[{case}]")
    name = entry_name(entry)
    return replace(location, scope=f"{scope.name}[{name}]", tests=(name,) if name else location.tests)


def rows_of_fixed_length(module: Module) -> set[ast.expr]:
    """Finds the rows whose every column gets a name from a loop or `parametrize`, so that none can come or go."""
    rows: set[ast.expr] = set()
    for node in ast.walk(module.tree):
        table = _unpacked_table(node)
        if table is None:
            continue
        values: list[object] = [table]
        if isinstance(table, ast.Name):
            values = [binder.value for binder in module.scopes.reaching(table)]
        for value in values:
            if isinstance(value, Elements):
                rows.update(value.elts)
    return rows


def _unpacked_table(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.For | ast.comprehension) and isinstance(node.target, ast.Tuple):
        return None if has_starred(node.target.elts) else node.iter
    if isinstance(node, ast.Call) and name_or_callee(node) == "parametrize":
        return argument(node, 1, "argvalues")
    return None
