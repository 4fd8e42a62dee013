"""Removing the imports whose last use an edit took away."""

import ast
import re
from collections.abc import Iterator

from bot.edits import Source
from bot.skips.modules import UNREADABLE, Imported, Module, Modules
from bot.skips.pruning import Delete, Drop, Step, prune
from bot.skips.syntax import blocks, last_line, last_name
from bot.syntax import Import, dotted

_KEPT_ON_PURPOSE = re.compile(r"#\s*(?:noqa(?!:)|noqa:[^#]*F401|pylint: disable=[^#]*unused-import)", re.IGNORECASE)


def without_orphans(before: Module, text: str, modules: Modules) -> str:
    """Raises SyntaxError if `text` is not Python."""
    used = _used(before.tree)
    while True:  # an `if` that held only imports goes with them, and its condition may have been a last use
        module = Module(before.file, Source(text))
        if before.file.endswith("__init__.py"):
            return text
        steps = list(_steps(module, module.tree.body, used - _used(module.tree), modules))
        if not steps:
            return text
        text = prune(module.source, module.tree, steps)


def _used(tree: ast.Module) -> set[str]:
    """Names, and dotted names. A string can be a use too: in `__all__`, an annotation or a pytest condition."""
    used = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            used.add(node.id)
        elif isinstance(node, ast.Attribute) and (full_name := dotted(node)):
            used.add(full_name)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            used.update(re.findall(r"^(\w+)(?:$|[.\[]\w)", node.value))
        elif isinstance(node, ast.Call) and last_name(node) in ("skipif", "xfail") and node.args:
            used.update(re.findall(r"\w+", ast.unparse(node.args[0])) if _is_code(node) else ())
    return used


def _is_code(mark: ast.Call) -> bool:
    return isinstance(mark.args[0], ast.Constant) and "mark" in ast.unparse(mark.func)


def _steps(module: Module, block: list[ast.stmt], unused: set[str], modules: Modules) -> Iterator[Step]:
    for statement in block if unused else ():
        if isinstance(statement, Import):
            doomed = [alias for alias in statement.names if _is_orphan(module, statement, alias, unused, modules)]
            if len(doomed) == len(statement.names):
                yield Delete(statement)
            else:
                yield from (Drop(statement, alias) for alias in doomed)
        for inner in blocks(statement):
            steps = _steps(module, inner, unused, modules)
            # Under `try`, that a module cannot be imported is part of the program.
            yield from (step for step in steps if isinstance(step, Drop) or not isinstance(statement, ast.Try))


def _is_orphan(module: Module, statement: Import, alias: ast.alias, unused: set[str], modules: Modules) -> bool:
    name = alias.asname or alias.name
    if name not in unused or name.partition(".")[0] not in unused or alias.asname == alias.name:
        return False
    lines = module.source.lines
    if any(_KEPT_ON_PURPOSE.search(lines[line - 1]) for line in (statement.lineno, alias.lineno, last_line(statement))):
        return False
    return not _is_passed_on(module.file, name, modules)


def _is_passed_on(file: str, name: str, modules: Modules) -> bool:
    """Whether another module gets the name from this one, as from a shared helper."""
    stem = file.removesuffix(".py").rpartition("/")[2]
    for other in modules.mentioning(stem):
        try:
            module = modules.read(other) if other != file and name.encode() in modules.bytes_of(other) else None
        except UNREADABLE:
            return True
        for node in ast.walk(module.tree) if module else ():
            if isinstance(node, ast.ImportFrom) and (node.module or "").rpartition(".")[2] == stem:
                if any(alias.name in (name, "*") for alias in node.names):
                    return True
            elif isinstance(node, ast.Attribute) and node.attr == name and module:
                owner = module.names.get(last_name(node.value))
                origin = (owner.name or owner.module) if isinstance(owner, Imported) else last_name(node.value)
                if origin.rpartition(".")[2] == stem:
                    return True
    return False
