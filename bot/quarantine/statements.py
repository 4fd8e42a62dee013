"""The whole statements by which a test came to its failure, read from the source.

A fingerprint knows only the first line of one statement. That is the same for two calls that break the line after
their bracket, for a check that stands twice in a test, and for all the callers of a helper.
"""

import ast
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import decode_source

from collectors.masking.text import mask
from collectors.records import Signature
from collectors.signatures import STACK_SEPARATOR

ReadFile = Callable[[str], bytes | None]

MAX_FOLDERS = 6  # of a printed path, that are tried against the checkout
_ON_THE_JVM = (".java", ".kt", ".scala", ".groovy")
_NATIVE_CHECK = re.compile(r"EXPECT_|ASSERT_|CHECK|REQUIRE")


@dataclass(frozen=True, slots=True)
class Trail:
    statements: tuple[str, ...]  # from the test down
    has_look_alike: bool  # another statement beside the failing one would give the same fingerprint

    def passes_through(self, known: Sequence[str]) -> bool:
        """In their order. There may be more between them, since some tracebacks leave helpers out."""
        remaining = iter(map(_compact, self.statements))
        return all(_compact(statement) in remaining for statement in known)


def trail_of(signature: Signature, read: ReadFile) -> Trail | None:
    """None if the source is not there, or is not what failed."""
    if not signature.file or not signature.line:
        return None
    if signature.file.endswith(_ON_THE_JVM):  # its traces give no folder and no source, so the line has to serve
        return Trail((f"{signature.file}:{signature.line}",), has_look_alike=False)
    data = _find(signature.file, read)
    if data is None:
        return None
    if not signature.file.endswith(".py"):
        return _native_trail(data.decode(errors="replace").splitlines(), signature.line)
    try:
        return _python_trail(signature, _Module(data), signature.line, read)
    except (SyntaxError, ValueError, RecursionError, LookupError):
        return None


def _python_trail(signature: Signature, own_module: "_Module", own_line: int, read: ReadFile) -> Trail | None:
    printed = _compact(str(signature.details.get("source", "")))
    if not printed or not _compact(mask(own_module.lines[own_line - 1])).startswith(printed):
        return None
    stack = str(signature.details.get("stack", f"{signature.file}:{own_line}"))
    statements = []
    for place in stack.split(STACK_SEPARATOR):
        file, _, line = place.rpartition(":")
        if file == signature.file:
            statements.append(own_module.statement_at(int(line)))
        elif data := _find(file, read):
            statements.append(_Module(data).statement_at(int(line)))
    return Trail(tuple(filter(None, statements)), own_module.has_look_alike(own_line))


class _Module:
    def __init__(self, data: bytes) -> None:
        source = decode_source(data)
        self.lines = source.split("\n")
        with warnings.catch_warnings(action="ignore"):  # an odd escape in the project's code is not our concern
            self._tree = ast.parse(source)

    def statement_at(self, line: int) -> str:
        statement = _innermost(self._tree, line, ast.stmt)
        if statement is None:  # a frame that a decorator made up
            return ""
        text = _spelling(statement)
        others = (node for node in ast.walk(self._function_at(line)) if isinstance(node, type(statement)))
        twins = sorted(node.lineno for node in others if _spelling(node) == text)
        return _numbered(text, twins, statement.lineno)

    def has_look_alike(self, line: int) -> bool:
        function = self._function_at(line)
        lines = self.lines[getattr(function, "lineno", 1) - 1 : getattr(function, "end_lineno", None)]
        return [*map(_compact, lines)].count(_compact(self.lines[line - 1])) > 1

    def _function_at(self, line: int) -> ast.AST:
        return _innermost(self._tree, line, ast.FunctionDef, ast.AsyncFunctionDef) or self._tree


def _innermost(tree: ast.AST, line: int, *kinds: type[ast.stmt]) -> ast.stmt | None:
    found = None
    for node in ast.walk(tree):  # outer nodes come first
        if isinstance(node, kinds) and node.lineno <= line <= (node.end_lineno or 0):
            found = node
    return found


def _spelling(statement: ast.stmt) -> str:
    """On one line, however it is laid out. Of a block such as `with`, only the heading."""
    return mask(ast.unparse(statement).partition("\n")[0])


def _native_trail(lines: list[str], line: int) -> Trail | None:
    """A C++ check's fingerprint holds its expressions, so only its twins in the same function have to be told apart."""
    if line > len(lines) or not _NATIVE_CHECK.search(lines[line - 1]):
        return None
    ends = [number for number, text in enumerate(lines, 1) if text.startswith("}")]
    first = max((end for end in ends if end < line), default=0) + 1
    last = min((end for end in ends if end >= line), default=len(lines))
    text = lines[line - 1].strip()
    twins = [number for number in range(first, last + 1) if lines[number - 1].strip() == text]
    return Trail((_numbered(mask(text), twins, line),), has_look_alike=len(twins) > 1)


def _numbered(text: str, twins: list[int], line: int) -> str:
    if len(twins) == 1:
        return text
    return f"{text}  # {twins.index(line) + 1} of {len(twins)}"


def _find(printed_path: str, read: ReadFile) -> bytes | None:
    """The path may be a CI machine's, so ever shorter ends of it are tried."""
    steps = printed_path.split("/")[-MAX_FOLDERS:]
    tails = ["/".join(steps[start:]) for start in range(len(steps))]
    for path in dict.fromkeys([printed_path, *tails]):
        data = read(path)
        if data is not None:
            return data
    return None


def _compact(statement: str) -> str:
    """Without spaces and quotes, on which versions of Python and formatters disagree."""
    return re.sub(r"""[\s'"]""", "", statement)
