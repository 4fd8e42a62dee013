"""What skips ask of Python's syntax tree, and the places in the text that it leaves out."""

import ast
import re
from collections.abc import Sequence

from bot.sourcecode.cuts import SeparatedItems, Span
from bot.sourcecode.python import Definition, Function
from bot.sourcecode.text import SourceFile

Elements = ast.List | ast.Tuple | ast.Set
Container = Elements | ast.Dict | ast.Call | ast.BoolOp | ast.Import | ast.ImportFrom
Node = ast.expr | ast.stmt | ast.keyword | ast.alias

REASON_KEYWORDS = ("reason", "msg", "message")

# Between two nodes there are only these, and white space.
_PUNCTUATION = re.compile(r"#[^\r\n]*|\w+|[^\s\\]")
_STRING = re.compile(r'''#[^\r\n]*|("""|\'\'\'|"|')(?:\\.|.)*?\1''', re.DOTALL)


def last_line(node: Node) -> int:
    return node.end_lineno or node.lineno


def last_name(node: ast.AST | None) -> str:
    """`c` of `a.b.c`, and of `a.b.c(...)`."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def keyword(call: ast.Call, *names: str) -> ast.keyword | None:
    return next((one for one in call.keywords if one.arg in names), None)


def argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    found = keyword(call, *names)
    return found.value if found else call.args[position] if position < len(call.args) else None


def is_test(node: ast.AST) -> bool:
    return isinstance(node, Function) and node.name.lower().startswith("test")


def is_elif(source: SourceFile, statement: ast.If) -> bool:
    return source.text.startswith("elif", source.offset(statement.lineno, statement.col_offset))


def is_concatenated(source: SourceFile, node: ast.expr) -> bool:
    """Strings that stand side by side, as when a comma is missing."""
    return sum(1 for found in _STRING.finditer(source.code(node)) if found[1]) > 1


def punctuation(source: SourceFile, start: int, end: int) -> list[re.Match[str]]:
    return [found for found in _PUNCTUATION.finditer(source.text, start, end) if found[0][0] != "#"]


def decorator_span(source: SourceFile, owner: Definition, decorator: ast.expr) -> Span:
    """From the `@` to the last parenthesis."""
    start, end = source.span(decorator)
    at = source.text.rindex("@", 0, start)
    opened = len(punctuation(source, at + 1, start))
    return at, punctuation(source, end, source.span(owner)[0])[opened - 1].end() if opened else end


def members(container: Container) -> Sequence[Node]:
    """In the order of the text. A dict's members are its values."""
    if isinstance(container, ast.Call):
        arguments: list[Node] = [*container.args, *container.keywords]
        return sorted(arguments, key=lambda node: (node.lineno, node.col_offset))
    if isinstance(container, ast.Import | ast.ImportFrom):
        return container.names
    return container.elts if isinstance(container, Elements) else container.values


def series_of(source: SourceFile, container: Container) -> SeparatedItems:
    spans = [source.span(member) for member in members(container)]
    if isinstance(container, ast.Dict):
        spans = [
            (source.span(key)[0] if key else source.text.rindex("**", 0, start), end)
            for key, (start, end) in zip(container.keys, spans, strict=True)
        ]
    start, end = source.span(container)
    if isinstance(container, ast.Call):
        start = source.span(container.func)[1]
    limits = [start, *(offset for span in spans for offset in span), end]
    gaps = [punctuation(source, *limits[index : index + 2]) for index in range(0, len(limits), 2)]
    items, separators = [], []
    for index, (item_start, item_end) in enumerate(spans):
        before, after = gaps[index], gaps[index + 1]
        split = next((at for at, found in enumerate(after) if found[0] in (",", "and", "or")), None)
        if split is not None:
            separators.append(after[split].span())
            after = after[:split]
        elif not isinstance(container, ast.BoolOp) and _is_bracketed(container, gaps):
            after = after[:-1]
        if index:
            opening = [found for found in before if found[0] == "("]
        else:  # the container's own bracket is among these
            opening = before[len(before) - len(after) :] if after else []
        items.append((opening[0].start() if opening else item_start, after[-1].end() if after else item_end))
    return SeparatedItems(items, separators, not isinstance(container, ast.BoolOp), isinstance(container, ast.Tuple))


def _is_bracketed(container: Container, gaps: list[list[re.Match[str]]]) -> bool:
    if isinstance(container, ast.Import | ast.ImportFrom):
        return gaps[0][-1][0] == "("
    if isinstance(container, ast.Tuple):
        return len(gaps[0]) > [found[0] for found in gaps[1]].count(")")
    return True


def expression_in(code: str) -> ast.expr:
    """Its names get no line, so that they are looked up in the module, as pytest does with a string condition."""
    try:
        expression = ast.parse(code.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return ast.Name("unknown")
    for node in ast.walk(expression):
        if isinstance(node, ast.Name):
            node.lineno = 0
    return expression
