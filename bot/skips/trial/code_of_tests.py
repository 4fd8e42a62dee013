"""Picks the code of some tests out of their file. The rest of it may change every day, and runs have to add up."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from bot.skips.analysis.classes import FileClasses
from bot.skips.analysis.syntax import is_test
from bot.skips.idioms import gtest
from bot.skips.keys import digest
from bot.skips.model import Skip
from bot.sourcecode.cpp import Layout
from bot.sourcecode.python import Definition, Function, Import, names_in, parameter_names
from bot.sourcecode.scopes import bindings, statements
from bot.sourcecode.text import SourceFile
from collectors.test_ids import function_name, holder_of, own_name


def hash_of_named_tests(skip: Skip, tree: ast.Module | None) -> str:
    """Makes `SkipEvidence.code`, from just the definitions that a skip names. It is stored, and must never change."""
    names = {own_name(test) for test in skip.tests}
    code = ""
    if tree:
        definitions = [node for node in ast.walk(tree) if isinstance(node, Definition)]
        code = "".join(ast.dump(definition) for definition in definitions if definition.name in names)
    return digest(code)[:16]


def gtest_code(source: SourceFile, tests: Collection[str]) -> list[str]:
    """Gives the text of the GoogleTest tests with these names, or of all if there are no names."""
    code = Layout(source).code
    heads = list(gtest.TEST.finditer(code))
    names = {part for test in tests for part in test.replace("::", "/").replace(".", "/").split("/")}
    texts = []
    for head in heads:
        if not tests or names.issuperset(gtest.suite_and_name(head)):
            texts.append("".join(source.text[head.start() : _end_of_body(code, head.end())].split()))
    return texts


def _end_of_body(code: str, start: int) -> int:
    depth = 1
    for position in range(start, len(code)):
        depth += {"{": 1, "}": -1}.get(code[position], 0)
        if depth == 0:
            return position
    return len(code)


class PythonTestCode:
    """The code that the tests of one Python file run, as far as it is in that file."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self._classes = FileClasses(tree)
        self._module_level: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement, _ in statements(tree.body):
            if not isinstance(statement, Import):
                for name, _ in bindings(statement):
                    self._module_level[name].append(statement)
        self._functions: dict[str, list[ast.AST]] = defaultdict(list)
        for block in (tree.body, *(owner.body for owner in self._classes.names)):
            for statement, _ in statements(block):
                if isinstance(statement, Function):
                    self._functions[statement.name].append(statement)

    def of_test(self, test: str) -> list[ast.AST]:
        """Finds a test's function and the rest of its class but for other tests. A generated test may have none."""
        name = function_name(test)
        defined = _longest_start(name, self._functions)
        if defined is None:
            return []
        functions = self._functions[defined]
        class_name = _longest_start(holder_of(test).rpartition("::")[2], {owner.name for owner in self._classes.names})
        owners = [owner for owner in self._classes.names if owner.name == class_name]
        lineage = [ancestor for owner in owners for ancestor in self._classes.lineage(owner)]
        members = [member for ancestor in lineage for member, _ in statements(ancestor.body)]
        own_functions = [function for function in functions if function in members]
        decorators = [decorator for ancestor in lineage for decorator in ancestor.decorator_list]
        return [*(own_functions or functions), *decorators, *(member for member in members if not is_test(member))]

    def helpers(self) -> list[ast.AST]:
        """Gives the functions that are no tests. One of them may be what generates a test."""
        return [function for functions in self._functions.values() for function in functions if not is_test(function)]

    def text_of(self, nodes: Iterable[ast.AST], *, with_variables: bool) -> list[str]:
        """Gives the code of some nodes and of the module's names that they use, without comments or layout."""
        reached = dict.fromkeys(nodes)
        waiting = list(reached)
        while waiting:
            for statement in self._used_by(waiting.pop()):
                is_wanted = with_variables or isinstance(statement, Definition)
                if is_wanted and statement not in reached:
                    reached[statement] = None
                    waiting.append(statement)
        return sorted(ast.unparse(node) for node in reached)

    def _used_by(self, node: ast.AST) -> Iterator[ast.stmt]:
        names = names_in(node)
        if isinstance(node, Function):
            names.update(parameter_names(node))  # which may be fixtures
        for name in names:
            for statement in self._module_level.get(name, ()):
                # `super(TestOps, self)` would bring in every test of the class.
                if not isinstance(statement, ast.ClassDef) or not self._classes.tests_of(statement):
                    yield statement


def _longest_start(name: str, defined: Collection[str]) -> str | None:
    """Generated tests and classes add to the name in the source: `test_add_cuda_float16`, `TestOpsCUDA`."""
    for length in range(len(name), 0, -1):
        if name[:length] in defined:
            return name[:length]
    return None
