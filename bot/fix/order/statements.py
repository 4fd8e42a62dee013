"""Rewrites the statements with which a pytest test sets some state, as ones that undo themselves."""

import ast
import re
from collections.abc import Iterator

from bot.fix.order.model import Container, RestoredState, StateKind
from bot.fix.order.recipes import Speller
from bot.sourcecode.python import Function, blocks, dotted, number
from bot.sourcecode.text import SourceFile, Splice

_MAX_INDENTED_LINES = 15  # more would bury the change in its own diff
# A reviewer of a fix for a flake looks for these among the added lines, and an indented line shows as added.
_LOOKS_LIKE_A_DODGE = re.compile(r"skip|xfail|seed|flaky|retry|rerun")
_CONTEXT_MANAGERS = {
    StateKind.ERRSTATE: ("seterr", "errstate"),
    StateKind.PRINTOPTIONS: ("set_printoptions", "printoptions"),
}


def with_context_manager(source: SourceFile, test: Function, state: RestoredState, speller: Speller) -> list[Splice]:
    """Turns `np.seterr(...)` into a `with` block around the rest of the test, where that is a small change."""
    if state.kind not in _CONTEXT_MANAGERS:
        return []
    setter, manager = _CONTEXT_MANAGERS[state.kind]
    for statement, following in zip(test.body, test.body[1:], strict=False):
        call = statement.value if isinstance(statement, ast.Expr) else None
        if not isinstance(call, ast.Call) or call.args or dotted(call.func) != speller.known("numpy", setter):
            continue
        assert statement.end_lineno and test.end_lineno
        numbers = range(statement.end_lineno + 1, test.end_lineno + 1)
        if following.lineno not in numbers or not _can_indent(source, test, numbers):
            return []
        indent = indent_of(source, statement)
        step = indent.removeprefix(indent_of(source, test))
        _, end = source.span(statement)
        splices = [Splice(*source.span(call.func), f"with {speller.spell('numpy', manager)}"), Splice(end, end, ":")]
        starts = [source.line_starts[number - 1] for number in numbers if source.lines[number - 1].strip()]
        return [*splices, *(Splice(start, start, step) for start in starts)]
    return []


def _can_indent(source: SourceFile, test: Function, numbers: range) -> bool:
    if len(numbers) > _MAX_INDENTED_LINES:
        return False
    if any(_LOOKS_LIKE_A_DODGE.search(source.lines[number - 1]) for number in numbers):
        return False
    texts = [node for node in ast.walk(test) if isinstance(node, ast.Constant | ast.JoinedStr)]
    return all(node.lineno == node.end_lineno or node.lineno not in numbers for node in texts)


def indent_of(source: SourceFile, statement: ast.stmt) -> str:
    line = source.lines[statement.lineno - 1]
    return line[: len(line) - len(line.lstrip())]


def with_monkeypatch(source: SourceFile, test: Function, state: RestoredState, speller: Speller) -> list[Splice]:
    """Replaces each statement that plainly sets this state with the call of `monkeypatch` that does the same."""
    splices = []
    for statement in _own_statements(test.body):
        if found := _as_call(source, statement, state, speller):
            method, arguments = found
            splices.append(Splice(*source.span(statement), f"monkeypatch.{method}({', '.join(arguments)})"))
    return splices


def _own_statements(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        yield statement
        if not isinstance(statement, Function | ast.ClassDef):
            for inner in blocks(statement):
                yield from _own_statements(inner)


def _as_call(
    source: SourceFile, statement: ast.stmt, state: RestoredState, speller: Speller
) -> tuple[str, list[str]] | None:
    """Returns a method of `monkeypatch` and its arguments."""

    def code(node: ast.expr) -> str:
        is_bare_tuple = isinstance(node, ast.Tuple) and not source.code(node).startswith("(")
        return f"({source.code(node)})" if is_bare_tuple else source.code(node)

    module = ".".join(state.module)
    is_environment = state.kind is StateKind.ENVIRONMENT
    mapping = speller.known("os", "environ") if is_environment else None
    if state.container is Container.DICT and not state.rebound:
        mapping = speller.known(module, ".".join(state.path))

    match statement:
        case ast.Assign(targets=[ast.Subscript(owner, key)], value=value) if mapping and dotted(owner) == mapping:
            if is_environment:
                return "setenv", [code(key), code(value)]
            return "setitem", [mapping, code(key), code(value)]
        case ast.Delete(targets=[ast.Subscript(owner, key)]) if mapping and dotted(owner) == mapping:
            if is_environment:
                return "delenv", [code(key)]
            return "delitem", [mapping, code(key)]
        case ast.Assign(targets=[ast.Attribute(owner, name)], value=value) if state.rebound and name == state.path[-1]:
            return "setattr", [code(owner), f'"{name}"', code(value)]
        case ast.Expr(ast.Call(function, [folder], [])) if state.kind is StateKind.FOLDER:
            if ast.unparse(function) == speller.known("os", "chdir"):
                return "chdir", [code(folder)]
        case ast.Expr(ast.Call(function, [index, folder], [])) if state.name == "sys.path" and number(index) == 0:
            if ast.unparse(function) == speller.known("sys", "path.insert"):
                return "syspath_prepend", [code(folder)]
    return None
