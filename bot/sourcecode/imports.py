"""Adding an import to Python source: before its first use, after what it may need, or not at all if that is unsafe."""

import ast
import re
import sys
from copy import copy

from bot.sourcecode import import_layout
from bot.sourcecode.flow import is_surely_bound
from bot.sourcecode.import_layout import module_of, origin_of
from bot.sourcecode.python import Definition, Import, first_line, is_docstring, parse
from bot.sourcecode.scopes import Binder, Imported, Scopes, imported, statements
from bot.sourcecode.text import SourceFile, Splice, splice
from collectors.errors import UserError

_PREPARES = re.compile(r"\bsys\.(path|modules)\b|\benviron\b|\bimportorskip\b|\ballow_module_level\b|\bSkipTest\b")


class CannotImport(UserError):
    """Adding the import could change what the file does."""


def add_import(text: str, statement: str) -> str:
    """Adds `import module` or `from module import name` to a text that already has the code that needs it.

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
    source = SourceFile(text)
    tree = parse(text)
    name, origin = imported(wanted, wanted.names[0])
    first_use = _line_of_first_use(tree, name) or len(source.lines) + 1
    binders = Scopes(tree, text).binders(tree).get(name, [])

    is_there = _is_imported_by(first_use, tree, wanted, binders)
    _refuse_other_meanings(name, origin, binders, is_there)
    if is_there:
        return text
    return splice(text, [_insertion(source, tree, wanted, first_use)])


def _insertion(source: SourceFile, tree: ast.Module, wanted: Import, first_use: int) -> Splice:
    before_use = [node for node in tree.body if node.lineno < first_use]
    first_definition = next((node.lineno for node in tree.body if isinstance(node, Definition)), first_use)
    at_the_top = [node for node in before_use if isinstance(node, Import) and node.lineno < first_definition]

    if isinstance(wanted, ast.ImportFrom):
        for node in at_the_top:
            if origin_of(node) == origin_of(wanted) and node.names[0].name != "*":
                return import_layout.into_names(source, node, wanted.names[0])

    _refuse_if_put_off(tree, wanted, before_use)
    preparation = _last_preparation(source, before_use) if _may_need_preparing(wanted) else None
    if preparation:
        at_the_top = [node for node in at_the_top if node.lineno > preparation.lineno]
    if at_the_top:
        return import_layout.among_imports(source, at_the_top, wanted)
    if preparation:
        return import_layout.after_statement(source, preparation, wanted)
    return import_layout.at_top(source, tree.body, wanted)


def _line_of_first_use(tree: ast.Module, name: str) -> int | None:
    """Where the first top-level statement that reads a name begins."""
    for statement in tree.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
                return first_line(statement)
    return None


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
            return any(_is_within(alias.name, wanted.names[0].name) for alias in statement.names)
    return False


def _refuse_other_meanings(name: str, origin: Imported, binders: list[Binder], is_there: bool) -> None:
    for binder in binders:
        if binder.value == origin or _is_importorskip(binder.statement, name, origin):
            continue
        # A name that is sure to have a value may have a fallback. A module's stand-in, such as None, is of no use.
        if is_there and origin.name is not None and binder.path:
            continue
        raise CannotImport(f"{name} means something else at line {binder.statement.lineno}: edit the file by hand")


def _is_importorskip(statement: ast.stmt, name: str, origin: Imported) -> bool:
    if not isinstance(statement, ast.Assign) or origin.name is not None:
        return False
    return ast.unparse(statement).startswith(f"{name} = pytest.importorskip({origin.module!r}")


def _refuse_if_put_off(tree: ast.Module, wanted: Import, before_use: list[ast.stmt]) -> None:
    """Refuses a module that the file imports only late or under a condition: it may be unable to do so sooner."""
    module = module_of(wanted)
    if module.partition(".")[0] in sys.stdlib_module_names:
        return
    imports = [node for node in ast.walk(tree) if isinstance(node, Import) and _imports(node, module)]
    if any(node in before_use for node in imports):
        return
    if module == "pytest":  # importing it does no harm, unless the file is meant to run without it
        tried = _statements_under_try(tree)
        imports = [node for node in imports if node in tried]
    if imports:
        raise CannotImport(
            f"{module} is imported only late or under a condition, at line {imports[0].lineno}, "
            "and importing it sooner may not work: edit the file by hand"
        )


def _statements_under_try(tree: ast.Module) -> list[ast.stmt]:
    tried = []
    for statement, path in statements(tree.body):
        if any(isinstance(turn.statement, ast.Try) for turn in path):
            tried.append(statement)
    return tried


def _imports(node: Import, module: str) -> bool:
    if isinstance(node, ast.ImportFrom):
        return _is_within(module_of(node), module)
    return any(_is_within(alias.name, module) for alias in node.names)


def _is_within(name: str, module: str) -> bool:
    """Whether a dotted name is this module or one of its submodules."""
    return f"{name}.".startswith(f"{module}.")


def _may_need_preparing(wanted: Import) -> bool:
    package = module_of(wanted).partition(".")[0]
    return package != "pytest" and package not in sys.stdlib_module_names


def _last_preparation(source: SourceFile, body: list[ast.stmt]) -> ast.stmt | None:
    """The last statement that sets the stage for imports, as one that extends `sys.path` does."""
    last_import = max((node.lineno for node in body if isinstance(node, Import)), default=0)
    for node in reversed(body):
        if is_docstring(node) or isinstance(node, Import | Definition):
            continue
        if _PREPARES.search(source.code(node)):
            return node
        # Whatever a call between imports does, the author had a reason to put it before the rest.
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        if is_call and node.lineno < last_import:
            return node
    return None
