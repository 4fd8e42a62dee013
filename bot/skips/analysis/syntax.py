"""Small questions that skips ask of Python's syntax tree, and the places in the text that the tree leaves out."""

import ast
import re
from collections.abc import Sequence

from bot.sourcecode.cuts import SeparatedItems, Span
from bot.sourcecode.python import Definition, Function, last_name
from bot.sourcecode.text import SourceFile

Elements = ast.List | ast.Tuple | ast.Set
Container = Elements | ast.Dict | ast.Call | ast.BoolOp | ast.Import | ast.ImportFrom
Node = ast.expr | ast.stmt | ast.keyword | ast.alias
Assignment = ast.Assign | ast.AnnAssign | ast.AugAssign

REASON_KEYWORDS = ("reason", "msg", "message")

# Between two nodes there are only these, and white space.
_PUNCTUATION = re.compile(r"#[^\r\n]*|\w+|[^\s\\]")
_COMMENT_OR_STRING = re.compile(r'''#[^\r\n]*|("""|\'\'\'|"|')(?:\\.|.)*?\1''', re.DOTALL)


def last_line(node: Node) -> int:
    return node.end_lineno or node.lineno


def lines_of(node: Node) -> tuple[int, int]:
    return node.lineno, last_line(node)


def without_call(node: ast.expr) -> ast.expr:
    """Gives `a.b` for both `a.b` and `a.b(...)`."""
    return node.func if isinstance(node, ast.Call) else node


def name_or_callee(node: ast.AST | None) -> str:
    """Gives `c` for both `a.b.c` and `a.b.c(...)`, and an empty text for any other kind of node."""
    if node is None:
        return ""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return last_name(node)


def text_of(node: ast.AST | None) -> str | None:
    """Gives the value of a string literal, and None for any other node."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None


def keyword(call: ast.Call, *names: str) -> ast.keyword | None:
    """Finds the first keyword argument that has one of the names."""
    for given in call.keywords:
        if given.arg in names:
            return given
    return None


def keyword_value(call: ast.Call, *names: str) -> ast.expr | None:
    given = keyword(call, *names)
    return given.value if given else None


def argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    """Finds an argument that may be given by one of the names, or by position."""
    if given := keyword(call, *names):
        return given.value
    if position < len(call.args):
        return call.args[position]
    return None


def elements_or_self(node: ast.expr) -> list[ast.expr]:
    """Reads a value such as `marks=`, which is either one thing or a list of them."""
    return node.elts if isinstance(node, Elements) else [node]


def first_target(assignment: Assignment) -> ast.expr:
    return assignment.targets[0] if isinstance(assignment, ast.Assign) else assignment.target


def lone_call(statement: ast.stmt) -> ast.Call | None:
    """Gives the call of a statement that is nothing but a call."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return statement.value
    return None


def has_starred(nodes: Sequence[ast.expr]) -> bool:
    return any(isinstance(node, ast.Starred) for node in nodes)


def functions_in(node: ast.AST) -> list[Function]:
    """Lists the functions at any depth, beginning with the node itself if it is one."""
    return [inner for inner in ast.walk(node) if isinstance(inner, Function)]


def is_test(node: ast.AST) -> bool:
    return isinstance(node, Function) and node.name.lower().startswith("test") and not is_fixture(node)


def is_fixture(function: Function) -> bool:
    return any(name_or_callee(decorator) == "fixture" for decorator in function.decorator_list)


def tests_defined_in(owner: Definition) -> list[Function]:
    return [member for member in owner.body if isinstance(member, Function) and is_test(member)]


def returned_value(function: Function) -> ast.expr | None:
    """Gives the value of a function that does nothing but work it out."""
    *before, last = function.body
    if not isinstance(last, ast.Return):
        return None
    if all(isinstance(statement, ast.Expr | ast.Import | ast.ImportFrom | ast.Assign) for statement in before):
        return last.value
    return None


def expression_in(code: str) -> ast.expr:
    """Parses a condition that is written as a string. Text that is no expression gives the name `unknown`.

    The names get no line, so that they are looked up in the module, as pytest does with such a condition.
    """
    try:
        expression = ast.parse(code.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return ast.Name("unknown")
    for node in ast.walk(expression):
        if isinstance(node, ast.Name):
            node.lineno = 0
    return expression


def indent_of(source: SourceFile, statement: ast.stmt) -> str:
    """Gives what stands before a statement on its line."""
    return source.lines[statement.lineno - 1][: statement.col_offset]


def is_elif(source: SourceFile, statement: ast.If) -> bool:
    return source.text.startswith("elif", source.offset(statement.lineno, statement.col_offset))


def is_concatenated(source: SourceFile, node: ast.expr) -> bool:
    """Whether a literal is several strings side by side, as when a comma is missing."""
    strings = [found for found in _COMMENT_OR_STRING.finditer(source.code(node)) if found[1]]
    return len(strings) > 1


def punctuation(source: SourceFile, start: int, end: int) -> list[re.Match[str]]:
    """Lists the brackets, separators and keywords between two nodes, without the comments."""
    tokens = _PUNCTUATION.finditer(source.text, start, end)
    return [token for token in tokens if not token[0].startswith("#")]


def decorator_span(source: SourceFile, owner: Definition, decorator: ast.expr) -> Span:
    """Gives the offsets of a decorator from its `@` to the last of any parentheses around it."""
    start, end = source.span(decorator)
    at_sign = source.text.rindex("@", 0, start)
    opened = len(punctuation(source, at_sign + 1, start))
    if opened:
        following = punctuation(source, end, source.span(owner)[0])
        end = following[opened - 1].end()
    return at_sign, end


def members(container: Container) -> Sequence[Node]:
    """Lists what a container holds, in the order of the text. The members of a dict are its values."""
    if isinstance(container, ast.Call):
        arguments: list[Node] = [*container.args, *container.keywords]
        return sorted(arguments, key=lambda node: (node.lineno, node.col_offset))
    if isinstance(container, ast.Import | ast.ImportFrom):
        return container.names
    if isinstance(container, Elements):
        return container.elts
    return container.values


def separated_items(source: SourceFile, container: Container) -> SeparatedItems:
    """Finds the members of a container in the text, each with its own parentheses, and the separators between them."""
    spans = _member_spans(source, container)
    gaps = _gaps(source, container, spans)
    items = []
    separators = []
    for index, (start, end) in enumerate(spans):
        before = gaps[index]
        after = gaps[index + 1]

        # What stands between a member and its separator, or the container's own bracket, closes its parentheses.
        closing = after
        separator = _separator_index(after)
        if separator is not None:
            separators.append(after[separator].span())
            closing = after[:separator]
        elif _is_bracketed(container, gaps):
            closing = after[:-1]

        opening = [token for token in before if token[0] == "("]
        if index == 0:
            # The container's own bracket stands here too, so the member's are told by their number.
            opening = before[len(before) - len(closing) :]

        if opening:
            start = opening[0].start()
        if closing:
            end = closing[-1].end()
        items.append((start, end))
    return SeparatedItems(
        items,
        separators,
        may_trail=not isinstance(container, ast.BoolOp),
        lone_comma=isinstance(container, ast.Tuple),
    )


def _member_spans(source: SourceFile, container: Container) -> list[Span]:
    spans = [source.span(member) for member in members(container)]
    if not isinstance(container, ast.Dict):
        return spans
    with_keys = []
    for key, (value_start, end) in zip(container.keys, spans, strict=True):
        start = source.span(key)[0] if key else source.text.rindex("**", 0, value_start)
        with_keys.append((start, end))
    return with_keys


def _gaps(source: SourceFile, container: Container, spans: list[Span]) -> list[list[re.Match[str]]]:
    """Lists the punctuation before each member, and then that after the last."""
    position, container_end = source.span(container)
    if isinstance(container, ast.Call):
        position = source.span(container.func)[1]
    gaps = []
    for start, end in spans:
        gaps.append(punctuation(source, position, start))
        position = end
    gaps.append(punctuation(source, position, container_end))
    return gaps


def _separator_index(tokens: list[re.Match[str]]) -> int | None:
    for index, token in enumerate(tokens):
        if token[0] in (",", "and", "or"):
            return index
    return None


def _is_bracketed(container: Container, gaps: list[list[re.Match[str]]]) -> bool:
    if isinstance(container, ast.BoolOp):
        return False
    if isinstance(container, ast.Import | ast.ImportFrom):
        return gaps[0][-1][0] == "("
    if isinstance(container, ast.Tuple):
        # A tuple has brackets of its own if more open before its first member than close after that.
        closed = [token for token in gaps[1] if token[0] == ")"]
        return len(gaps[0]) > len(closed)
    return True
