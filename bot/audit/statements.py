"""Knows an assertion by its text and its function, so that one which has only moved is not taken for gone."""

import ast
import hashlib
import warnings
from collections.abc import Iterator
from pathlib import Path

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def digests_by_line(file: Path) -> dict[int, str] | None:
    """Gives for each line the digest of the simple statement that it is part of, or None if the file cannot be read."""
    try:
        source = file.read_bytes()
        with warnings.catch_warnings(action="ignore"):  # of odd escapes in the project's strings
            tree = ast.parse(source)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None
    lines = source.splitlines()
    digests = {}
    for scope, statement in _simple_statements(tree, ""):
        first = statement.lineno
        last = statement.end_lineno or first
        without_spaces = b"".join(word for line in lines[first - 1 : last] for word in line.split())
        digest = hashlib.sha256(scope.encode() + without_spaces).hexdigest()[:16]
        digests.update(dict.fromkeys(range(first, last + 1), digest))
    return digests


def _simple_statements(node: ast.AST, scope: str) -> Iterator[tuple[str, ast.stmt]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _SCOPES):
            yield from _simple_statements(child, f"{scope}{child.name}.")
        elif hasattr(child, "body") or isinstance(child, ast.Match):
            yield from _simple_statements(child, scope)
        elif isinstance(child, ast.stmt):
            yield scope, child
