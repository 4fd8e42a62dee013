"""Compares two versions of a file of tests, to say which of its tests have changed.

Syntax trees are compared, so comments and layout count for nothing. A test has also changed when something that it
uses in its own file has: a helper, a fixture, a constant, an import, its class's set-up. Uses are matched by name.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.sourcecode.python import parse
from collectors.test_ids import classes_of, file_of, function_name

_SET_UP = re.compile(r"(?:async)?(?:set_?up|tear_?down)|pytestmark$|pytest_generate_tests$|__init__$", re.IGNORECASE)

_TOP_LEVEL = ""  # the owner of all that is in no class
_SHARED = ""  # the name of the code that every test of a module or a class depends on


class Unit(NamedTuple):
    """A named part of a file: a function, a variable, an import, or the shared code of the module or a class."""

    owner: str  # the outermost class that it is in
    name: str


_SHARED_BY_MODULE = Unit(_TOP_LEVEL, _SHARED)


@dataclass(frozen=True, slots=True)
class FileChange:
    """What has changed in one file of tests."""

    changed: frozenset[Unit] | None = None  # None: all of it, as in a new file
    defined: frozenset[Unit] = frozenset()

    @property
    def is_empty(self) -> bool:
        return self.changed is not None and not self.changed

    def touches(self, test: str) -> bool:
        """Says whether the change affects a test that was collected from this file."""
        if self.changed is None or _SHARED_BY_MODULE in self.changed:
            return True
        in_file = test.removeprefix(file_of(test))  # a folder's name may have a `[` in it
        # Decorators make names longer: TestOps::test_sum is collected as TestOpsCPU::test_sum_cpu_float32.
        owner = _TOP_LEVEL
        if classes := classes_of(in_file):
            owner = _longest_prefix(classes[0], {unit.owner for unit in self.defined})
        if Unit(owner, _SHARED) in self.changed:
            return True
        return not self.changed.isdisjoint(self._definitions_of(function_name(in_file), owner))

    def _definitions_of(self, function: str, owner: str) -> set[Unit]:
        """Returns the definitions that a collected test may have come from."""
        anywhere = {unit for unit in self.defined if unit.name != _SHARED and function.startswith(unit.name)}
        in_owner = {unit for unit in anywhere if unit.owner == owner}
        candidates = in_owner or anywhere  # or else it is inherited
        name = _longest_prefix(function, {unit.name for unit in candidates})
        return {unit for unit in candidates if unit.name == name}


def compare(old: bytes, new: bytes) -> FileChange:
    """Finds what differs between two versions of a file, and all in it that depends on that."""
    try:
        before = _units_of(old)
        after = _units_of(new)
    except (SyntaxError, ValueError, RecursionError):  # perhaps only too new for this Python: the tests' own will say
        return FileChange()
    changed = {unit for unit in before | after if _dump(before.get(unit, ())) != _dump(after.get(unit, ()))}
    uses = {unit: set(_names_used(nodes)) for unit, nodes in after.items()}
    # A module's closing `instantiate(TestOps)` or `main()` would otherwise tie every test to every other.
    uses.pop(_SHARED_BY_MODULE, None)

    _add_users(changed, uses)
    for unit in list(changed):
        if _SET_UP.match(unit.name) or "autouse" in uses.get(unit, ()):
            changed.add(Unit(unit.owner, _SHARED))
    _add_subclasses(changed, uses)
    return FileChange(changed=frozenset(changed), defined=frozenset(after))


def _add_users(changed: set[Unit], uses: dict[Unit, set[str]]) -> None:
    """Adds every unit that uses a changed one, directly or not."""
    while True:
        # A class's shared code is used by the name of the class.
        changed_names = {unit.owner if unit.name == _SHARED else unit.name for unit in changed}
        users = {unit for unit, names in uses.items() if names & changed_names}
        if users <= changed:
            return
        changed.update(users)


def _add_subclasses(changed: set[Unit], uses: dict[Unit, set[str]]) -> None:
    """Adds the shared code of every class whose base's set-up has changed, directly or not."""
    while True:
        bases = {unit.owner for unit in changed if unit.name == _SHARED and unit.owner != _TOP_LEVEL}
        subclasses = {unit for unit, names in uses.items() if unit.name == _SHARED and names & bases}
        if subclasses <= changed:
            return
        changed.update(subclasses)


def _units_of(source: bytes) -> dict[Unit, list[ast.AST]]:
    units = defaultdict(list)
    for unit, node in _split(parse(source).body, _TOP_LEVEL):
        units[unit].append(node)
    return dict(units)


def _split(body: Sequence[ast.stmt], owner: str) -> Iterator[tuple[Unit, ast.AST]]:
    """Yields each node of a module's or a class's body, with the unit that it belongs to."""
    for node in body:
        match node:
            case ast.ClassDef():
                outermost = owner or node.name
                # The `pass` makes a unit even of a class that has no bases or decorators.
                for part in (*node.bases, *node.keywords, *node.decorator_list, ast.Pass()):
                    yield Unit(outermost, _SHARED), part
                yield from _split(node.body, outermost)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield Unit(owner, name), node
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield Unit(owner, name), node
            case ast.Import() | ast.ImportFrom():
                # Each name is a unit, so that one more on the same line changes none of the others.
                for alias in node.names:
                    bound_name = alias.asname or alias.name.partition(".")[0]
                    origin = f"{getattr(node, 'module', '')} {alias.name}"
                    yield Unit(owner, bound_name), ast.Constant(origin)
            case ast.Expr(ast.Constant()) | ast.If(ast.Compare(ast.Name("__name__"))):
                pass  # a docstring, or `if __name__ == "__main__":`
            case _:
                yield Unit(owner, _SHARED), node


def _dump(nodes: Sequence[ast.AST]) -> list[str]:
    return [ast.dump(node) for node in nodes]


def _names_used(nodes: Sequence[ast.AST]) -> Iterator[str]:
    for outer in nodes:
        for node in ast.walk(outer):
            match node:
                case ast.Name(name) | ast.Attribute(attr=name) | ast.arg(name):
                    yield name
                case ast.keyword(str(text)) | ast.Constant(str(text)) if text:
                    yield text  # for `autouse=`, and for fixtures that are asked for by name


def _longest_prefix(text: str, candidates: set[str]) -> str:
    prefixes = [candidate for candidate in candidates if text.startswith(candidate)]
    return max(prefixes, key=len, default="")
