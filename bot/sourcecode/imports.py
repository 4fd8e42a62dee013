"""Adding an import to Python source: before its first use, after what it may need, and where a sorted file has it."""

import ast
import re
import sys
from copy import copy

from bot.sourcecode.flow import is_surely_bound
from bot.sourcecode.python import Definition, Import, first_line, parse
from bot.sourcecode.scopes import Binder, Imported, Scopes, imported, statements
from bot.sourcecode.text import SourceFile, Splice, splice
from collectors.errors import UserError

_PREPARES = re.compile(r"\bsys\.(path|modules)\b|\benviron\b|\bimportorskip\b|\ballow_module_level\b|\bSkipTest\b")


class CannotImport(UserError):
    """Adding the import could change what the file does."""


def add_import(text: str, statement: str) -> str:
    """`statement` is `import module` or `from module import name`, and `text` has the code that needs it already.

    Nothing changes where that code is sure to find the name.
    """
    wanted = parse(statement).body[0]
    assert isinstance(wanted, Import)
    for alias in wanted.names:
        single = copy(wanted)
        single.names = [alias]
        text = _add_name(text, single)
    return text


def _add_name(text: str, wanted: Import) -> str:
    source, tree = SourceFile(text), parse(text)
    name, origin = imported(wanted, wanted.names[0])
    users = (node for node in tree.body if _reads(node, name))
    use = next(map(first_line, users), len(source.lines) + 1)
    binders = Scopes(tree, text).binders(tree).get(name, [])
    is_there = _is_imported_by(use, tree, wanted, binders)
    for binder in binders:
        # A name that is sure to have a value may have a fallback. A module's stand-in, such as None, is of no use.
        is_fallback = is_there and origin.name is not None and bool(binder.path)
        if binder.value != origin and not is_fallback and not _is_importorskip(binder.statement, name, origin):
            raise CannotImport(f"{name} means something else at line {binder.statement.lineno}: edit the file by hand")
    if is_there:
        return text
    before_use = [node for node in tree.body if node.lineno < use]
    first_definition = next((node.lineno for node in tree.body if isinstance(node, Definition)), use)
    early = [node for node in before_use if isinstance(node, Import) and node.lineno < first_definition]
    for node in early if isinstance(wanted, ast.ImportFrom) else ():
        if _origin(node) == _origin(wanted) and node.names[0].name != "*":
            return splice(text, [_into_names(source, node, wanted.names[0])])
    _refuse_if_put_off(tree, wanted, before_use)
    if not _needs_no_preparing(wanted) and (preparing := _last_preparation(source, before_use)):
        early = [node for node in early if node.lineno > preparing.lineno]
        if not early:
            at = source.line_starts[preparing.end_lineno or 0]
            return splice(text, [Splice(at, at, ast.unparse(wanted) + source.newline)])
    if early:
        return splice(text, [_among(source, early, wanted)])
    return splice(text, [_at_top(source, tree.body, ast.unparse(wanted))])


def _reads(statement: ast.stmt, name: str) -> bool:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return any(node.id == name and isinstance(node.ctx, ast.Load) for node in names)


def _is_imported_by(line: int, tree: ast.Module, wanted: Import, binders: list[Binder]) -> bool:
    name, origin = imported(wanted, wanted.names[0])
    if not is_surely_bound(name, tree.body, line):
        return False
    for binder in binders:
        statement = binder.statement
        if _is_importorskip(statement, name, origin):
            return True
        if isinstance(statement, Import) and binder.value == origin and statement.lineno < line:
            # `import a.b` also gives `a`, but `import a` does not give `a.b`.
            return any(f"{alias.name}.".startswith(f"{wanted.names[0].name}.") for alias in statement.names)
    return False


def _is_importorskip(statement: ast.stmt, name: str, origin: Imported) -> bool:
    if not isinstance(statement, ast.Assign) or origin.name is not None:
        return False
    return ast.unparse(statement).startswith(f"{name} = pytest.importorskip({origin.module!r}")


def _module_of(node: Import) -> str:
    return _origin(node) or node.names[0].name


def _needs_no_preparing(wanted: Import) -> bool:
    return _module_of(wanted).partition(".")[0] in (*sys.stdlib_module_names, "pytest")


def _refuse_if_put_off(tree: ast.Module, wanted: Import, before_use: list[ast.stmt]) -> None:
    """A file that imports a module only late, or only under a condition, may be unable to do so sooner."""
    module = _module_of(wanted)
    if module.partition(".")[0] in sys.stdlib_module_names:
        return
    imports = [node for node in ast.walk(tree) if isinstance(node, Import) and _imports(node, module)]
    if any(node in before_use for node in imports):
        return
    if module == "pytest":  # importing it does no harm, unless the file is meant to run without it
        tried = [
            node for node, path in statements(tree.body) if any(isinstance(one.statement, ast.Try) for one in path)
        ]
        imports = [node for node in imports if node in tried]
    if imports:
        raise CannotImport(
            f"{module} is imported only late or under a condition, at line {imports[0].lineno}, "
            "and importing it sooner may not work: edit the file by hand"
        )


def _imports(node: Import, module: str) -> bool:
    names = [_origin(node) or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
    return any(f"{name}.".startswith(f"{module}.") for name in names)


def _last_preparation(source: SourceFile, body: list[ast.stmt]) -> ast.stmt | None:
    """The last statement that sets the stage for imports, as one that extends `sys.path` does."""
    last_import = max((node.lineno for node in body if isinstance(node, Import)), default=0)
    for node in reversed(body):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or isinstance(node, Import | Definition):
            continue
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        if _PREPARES.search(source.code(node)) or (is_call and node.lineno < last_import):
            return node
    return None


def _origin(node: Import) -> str | None:
    return "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else None


def _order(node: Import) -> tuple[int, bool, str]:
    module = _module_of(node)
    top = module.partition(".")[0]
    section = 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3
    return section, isinstance(node, ast.ImportFrom), module.lower()


def _into_names(source: SourceFile, node: Import, new: ast.alias) -> Splice:
    names = [alias.name for alias in node.names]
    # Either without regard to case, or as isort has it: CONSTANTS, Classes, functions.
    plain = sorted(names, key=str.lower) == names and sorted(names, key=_by_kind) != names
    key = (lambda name: (0, name.lower())) if plain else _by_kind
    after = next((alias for alias in node.names if key(alias.name) > key(new.name)), None)
    neighbour = after or node.names[-1]
    start, end = source.span(neighbour)
    line_start, line_end = source.line_starts[neighbour.lineno - 1 : neighbour.lineno + 1]
    indent, name = source.text[line_start:start], ast.unparse(new)
    if indent.isspace() and source.text[end:line_end].partition("#")[0].strip() == ",":
        at = line_start if after else line_end
        return Splice(at, at, f"{indent}{name},{source.newline}")
    return Splice(start, start, f"{name}, ") if after else Splice(end, end, f", {name}")


def _by_kind(name: str) -> tuple[int, str]:
    return 0 if name.isupper() else 1 if name[0].isupper() else 2, name.lower()


def _among(source: SourceFile, imports: list[Import], wanted: Import) -> Splice:
    line, order = ast.unparse(wanted) + source.newline, _order(wanted)
    section = [node for node in imports if _order(node)[0] == order[0]]
    if section:
        after = next((node for node in section if _order(node) > order), None)
        at = after.lineno - 1 if after else section[-1].end_lineno or 0
    elif before := [node for node in imports if _order(node) < order]:
        at = before[-1].end_lineno or 0
        line = source.newline + line if _is_blank(source, at) else line
    else:
        at = imports[0].lineno - 1
        line = line + source.newline if at == 0 or _is_blank(source, at - 1) else line
    if at == len(source.lines) and not source.text.endswith(("\n", "\r")):
        line = source.newline + line.rstrip()
    return Splice(source.line_starts[at], source.line_starts[at], line)


def _at_top(source: SourceFile, body: list[ast.stmt], statement: str) -> Splice:
    """After the docstring or the opening comments, and set apart as they are."""
    at = 0
    if body and isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Constant):
        at = body[0].end_lineno or 0
    else:
        while at < len(source.lines) and source.lines[at].startswith("#"):
            at += 1
    blanks = 0
    while _is_blank(source, at + blanks):
        blanks += 1
    offset = source.line_starts[at + blanks]
    return Splice(offset, offset, statement + source.newline * (1 + (blanks if offset else 2)))


def _is_blank(source: SourceFile, index: int) -> bool:
    return index < len(source.lines) and source.lines[index].isspace()
