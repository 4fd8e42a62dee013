"""Finds the tests that only pytest can run. unittest passes over them without a word."""

import ast
import re
from collections.abc import Iterator, Sequence

from bot.sourcecode.python import Definition, Function, blocks, last_name, parse
from collectors.test_ids import classes_of, file_of

_PLAIN_DEFINITION = re.compile(rb"^(?:async )?def test|^class Test\w*(?:\(\))?:", re.MULTILINE)


def needs_pytest(source: bytes, listed: Sequence[str]) -> bool:
    """Whether a file has a test that unittest left out. `listed` holds the ids of those that it found there."""
    try:
        definitions = list(_definitions_in(parse(source).body))
    except (SyntaxError, ValueError, RecursionError):  # the tests' Python may be newer than this one
        return _PLAIN_DEFINITION.search(source) is not None
    if any(_is_test_function(definition) for definition in definitions):
        return True
    classes = {node.name: node for node in definitions if isinstance(node, ast.ClassDef)}
    covered = _covered_classes(classes, listed)
    return any(_is_test_class(node) and name not in covered for name, node in classes.items())


def _definitions_in(body: Sequence[ast.stmt]) -> Iterator[Definition]:
    """Yields the functions and classes of one scope, those under an `if` or a `try` too."""
    for statement in body:
        if isinstance(statement, Definition):
            yield statement
        else:
            for block in blocks(statement):
                yield from _definitions_in(block)


def _is_test_function(node: Definition) -> bool:
    return isinstance(node, Function) and node.name.startswith("test")


def _is_test_class(node: Definition) -> bool:
    if not isinstance(node, ast.ClassDef) or not node.name.startswith("Test"):
        return False
    return any(_is_test_function(member) or _is_test_class(member) for member in _definitions_in(node.body))


def _covered_classes(classes: dict[str, ast.ClassDef], listed: Sequence[str]) -> set[str]:
    """Gives the classes whose tests unittest found, and the classes that those inherit from."""
    found = {name for test in listed for name in classes_of(test.removeprefix(file_of(test)))}
    # Decorators make names longer: TestOps is collected as TestOpsCPU. A class with no base is no TestCase.
    waiting = [name for name, node in classes.items() if node.bases and any(one.startswith(name) for one in found)]
    covered = set()
    while waiting:
        name = waiting.pop()
        if name in classes and name not in covered:
            covered.add(name)
            waiting += [last_name(base) for base in classes[name].bases]
    return covered
