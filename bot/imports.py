"""Adding an import to Python source, where a sorted file would have it."""

import ast
import sys

from bot.edits import Source, Splice, splice
from bot.syntax import Import


def add_import(text: str, statement: str) -> str:
    """`statement` is `import module` or `from module import name`. Nothing changes if the file has it already."""
    source, body = Source(text), ast.parse(text).body
    wanted = ast.parse(statement).body[0]
    assert isinstance(wanted, Import)
    imports = [node for node in body if isinstance(node, Import)]
    same = [node for node in imports if _origin(node) == _origin(wanted)]
    if any(ast.dump(alias) == ast.dump(wanted.names[0]) for node in same for alias in node.names):
        return text
    first_definition = next((node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)), None)
    early = [node for node in imports if not first_definition or node.lineno < first_definition.lineno]
    if isinstance(wanted, ast.ImportFrom):
        for node in early:
            if node in same and node.names[0].name != "*":
                return splice(text, [_into_names(source, node, wanted.names[0])])
    if early:
        return splice(text, [_among(source, early, wanted)])
    return splice(text, [_at_top(source, body, ast.unparse(wanted))])


def _origin(node: Import) -> str | None:
    return "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else None


def _order(node: Import) -> tuple[int, bool, str]:
    module = _origin(node) or node.names[0].name
    top = module.partition(".")[0]
    section = 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3
    return section, isinstance(node, ast.ImportFrom), module.lower()


def _into_names(source: Source, node: Import, new: ast.alias) -> Splice:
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


def _among(source: Source, imports: list[Import], wanted: Import) -> Splice:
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


def _at_top(source: Source, body: list[ast.stmt], statement: str) -> Splice:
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


def _is_blank(source: Source, index: int) -> bool:
    return index < len(source.lines) and source.lines[index].isspace()
