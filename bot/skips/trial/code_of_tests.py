"""Picks out of a file the code that a skip's trial rests on: all of it but for unrelated tests and skips.

Those change every day, and runs have to add up.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from bot.settings.load import Settings
from bot.skips.analysis.classes import FileClasses
from bot.skips.analysis.syntax import is_test
from bot.skips.idioms import gtest
from bot.skips.keys import digest
from bot.skips.model import ELSEWHERE, EVERYWHERE, Idiom, Skip
from bot.skips.trial.without_skips import without_skips
from bot.skips.vocabulary import Vocabulary
from bot.sourcecode.cpp import Layout
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, Import
from bot.sourcecode.scopes import imported
from bot.sourcecode.text import SourceFile
from collectors.test_ids import classes_of, function_name, has_path, holder_of, own_name

# Each of these skips is on one entry of a table or a list, and the other entries are other tests or cases.
_ON_AN_ENTRY = (Idiom.TABLE, Idiom.FLAG, Idiom.PARAM, Idiom.DECORATE_INFO, Idiom.BLOCK_LIST)
# Code elsewhere makes tests of these, so their names need not be those of any function.
_ON_GENERATED_TESTS = (Idiom.TABLE, Idiom.FLAG, Idiom.DECORATE_INFO)


def hash_of_named_tests(skip: Skip, tree: ast.Module | None) -> str:
    """Makes `SkipEvidence.code`, from just the definitions that a skip names. It is stored, and must never change."""
    names = {own_name(test) for test in skip.tests}
    code = ""
    if tree:
        definitions = [node for node in ast.walk(tree) if isinstance(node, Definition)]
        code = "".join(ast.dump(definition) for definition in definitions if definition.name in names)
    return digest(code)[:16]


def gtest_code(source: SourceFile, tests: Collection[str]) -> list[str]:
    """Gives a file's text without the GoogleTest tests that are not named. If none of them is, all stay."""
    code = Layout(source).code
    heads = list(gtest.TEST.finditer(code))
    names = {part for test in tests for part in test.replace("::", "/").replace(".", "/").split("/")}
    unrelated = [head for head in heads if not names.issuperset(gtest.suite_and_name(head))]
    if len(unrelated) == len(heads):
        unrelated = []
    pieces = []
    start = 0
    for head in unrelated:
        pieces.append(source.text[start : head.start()])
        start = _end_of_body(code, head.end()) + 1
    pieces.append(source.text[start:])
    return ["".join("".join(pieces).split())]


def _end_of_body(code: str, start: int) -> int:
    depth = 1
    for position in range(start, len(code)):
        depth += {"{": 1, "}": -1}.get(code[position], 0)
        if depth == 0:
            return position
    return len(code)


class PythonTestCode:
    """One Python file without its skips, comments and layout, taken apart into its tests, its imports and the rest."""

    def __init__(self, original: Module) -> None:
        module, self._skips = without_skips(original)
        self._vocabulary = Vocabulary(Settings())
        self._used_anywhere = _words_in(original.tree)
        self._imports = [statement for statement in module.tree.body if isinstance(statement, Import)]
        self._holders: dict[Function, str] = {}  # each test's class, or "" for none
        self._by_name: dict[str, list[Function]] = defaultdict(list)
        holders: dict[ast.Module | ast.ClassDef, str] = {module.tree: ""}
        holders.update(FileClasses(module.tree).names.items())
        for holder, name in holders.items():
            for member in holder.body:
                if isinstance(member, Function) and is_test(member):
                    self._holders[member] = name
                    self._by_name[member.name].append(member)
            holder.body = [member for member in holder.body if not is_test(member) and member not in self._imports]
        self._rest = digest(ast.unparse(module.tree))
        self._used_by_the_rest = _words_in(module.tree)
        self._used_by = {test: _words_in(test) for test in self._holders}
        self._digests = {test: digest(holder, ast.unparse(test)) for test, holder in self._holders.items()}

    def under_trial(self, skip: Skip, names: Sequence[str]) -> list[str]:
        """Gives the code of a skip's trial. Unless each of the `names` is a test of this file, all its tests count."""
        found = [self._tests_named(name) for name in names]
        named = {test for tests in found for test in tests}
        related = set(self._holders)
        if found and all(found) and skip.idiom not in _ON_GENERATED_TESTS:
            related = self._with_callers_and_callees(named)
        used = self._used_by_the_rest.union(*(self._used_by[test] for test in related))
        if skip.idiom in (Idiom.MODULE, Idiom.PYTESTMARK) and not skip.tests:
            named = related
        return [
            self._rest,
            *self._imports_for(used),
            *sorted(self._digests[test] for test in related),
            *self._skips_on(named, skip),
        ]

    def _tests_named(self, test: str) -> list[Function]:
        """Finds a test in its class. One that is inherited may be any test of that name."""
        namesakes = self._by_name.get(function_name(test), [])
        holder = "::".join(classes_of(test)) if has_path(test) else holder_of(test)
        own = [function for function in namesakes if self._holders[function] == holder]
        return own or namesakes

    def _with_callers_and_callees(self, tests: set[Function]) -> set[Function]:
        """Adds the tests that mention one of these, and those that any code which counts mentions."""
        names = {test.name for test in tests}
        reached = tests | {test for test, used in self._used_by.items() if not names.isdisjoint(used)}
        reached.update(self._mentioned_in(self._used_by_the_rest))
        waiting = list(reached)
        while waiting:
            callees = self._mentioned_in(self._used_by[waiting.pop()]) - reached
            reached |= callees
            waiting += callees
        return reached

    def _mentioned_in(self, words: Iterable[str]) -> set[Function]:
        return {test for word in words for test in self._by_name.get(word, ())}

    def _imports_for(self, used: set[str]) -> Iterator[str]:
        """Leaves out what only unrelated tests and skips use. An import that nothing uses is there for its effect."""
        for statement in self._imports:
            for alias in statement.names:
                name, origin = imported(statement, alias)
                is_for_skips = self._vocabulary.decorator(name) or self._vocabulary.predicate(name)
                is_for_its_effect = name not in self._used_anywhere and not is_for_skips
                if name in used or is_for_its_effect:
                    yield f"{origin.module} {alias.name} {name}"

    def _skips_on(self, tests: set[Function], skip: Skip) -> Iterator[str]:
        """Gives the skips that may have kept some of these tests' cases out of a skip's trial."""
        if not tests:
            return
        used = {word for test in tests for word in self._used_by[test]}
        for other in self._skips:
            if other.platform not in (skip.platform, EVERYWHERE, ELSEWHERE):
                continue
            if other.idiom in _ON_AN_ENTRY and skip.idiom in _ON_AN_ENTRY:
                continue
            is_on_a_test = any(not tests.isdisjoint(self._tests_named(name)) for name in other.tests)
            is_in_a_helper = any(function_name(name) in used for name in other.tests)
            if is_on_a_test or is_in_a_helper or not other.tests:
                yield "".join(f"{other.scope}:{other.code}".split())


def _words_in(code: ast.AST) -> set[str]:
    """Gives the names, attributes and parameters in some code. A parameter may ask for a fixture."""
    words = set()
    for node in ast.walk(code):
        if isinstance(node, ast.Name):
            words.add(node.id)
        elif isinstance(node, ast.Attribute):
            words.add(node.attr)
        elif isinstance(node, ast.arg):
            words.add(node.arg)
    return words
