"""Counts the tests that each skip of a Python file holds back, as a runner would count them.

Nothing is imported, so a count is exact only where the source leaves no doubt. Otherwise it is a lower bound.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.skips.analysis.cases import SOME, Cases, cases_from
from bot.skips.analysis.classes import FileClasses, derives_from_test_case
from bot.skips.analysis.exports import module_stem
from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.reach import depends_on_the_case, sure_calls
from bot.skips.analysis.syntax import is_fixture, is_test, last_line, name_or_callee
from bot.skips.model import UNKNOWN_TESTS, Effect, HeldTests, Idiom
from bot.sourcecode.modules import Module, Modules
from bot.sourcecode.python import Definition, Function, names_in, parameter_names
from bot.sourcecode.scopes import statements
from collectors.test_ids import is_test_file

# Any other parameter may be a fixture that has several values.
_PLAIN_PARAMETERS = frozenset(("self", "cls", "request", "tmp_path", "tmpdir", "monkeypatch", "capsys", "caplog"))
# Signs that a file makes further tests while it is imported or collected.
_MAKES_TESTS = re.compile(r"pytest_generate_tests|\bparams=|globals\(\)|load_tests|pytestmark\b.*parametrize")
# Signs that it keeps some from the runner, other than by `__test__` in a class.
_HIDES_TESTS = re.compile(r"^__test__\b|\.__test__\b|@nottest", re.MULTILINE)
_SET_UPS = ("setUp", "setUpClass", "asyncSetUp", "setup_method", "setup_class")


@dataclass(frozen=True)
class _Test:
    """A test function, in one of the classes that have it."""

    function: Function
    owner: ast.ClassDef | None = None


class HeldTestCounter:
    def __init__(self, module: Module, modules: Modules) -> None:
        self.module = module
        self.modules = modules

    def count(self, location: SkipLocation) -> HeldTests:
        if location.idiom in (Idiom.TABLE, Idiom.FLAG, Idiom.DECORATE_INFO):
            return _in_table(location)
        if location.idiom is Idiom.BLOCK_LIST:
            return UNKNOWN_TESTS  # its tests are in other files
        if self._hides_tests:
            return UNKNOWN_TESTS
        functions = [owner for owner in location.owners if isinstance(owner, Function)]
        if any(isinstance(owner, ast.ClassDef) and owner not in self._classes.names for owner in location.owners):
            return UNKNOWN_TESTS  # a function makes the class, perhaps many times
        if functions:
            return self._in_function(location, functions[0])
        if location.idiom is Idiom.PARAM:
            return UNKNOWN_TESTS  # a list of cases, which any test may use
        if _is_for_some_cases(location):
            return UNKNOWN_TESTS
        if location.owners:
            return self._on_class(location.owners[-1])
        return self._on_module(location)

    def _in_function(self, location: SkipLocation, function: Function) -> HeldTests:
        picks_cases = _is_for_some_cases(location) or depends_on_the_case(location, function, self.module)
        holder = location.owners[: location.owners.index(function)]
        if not is_test(function):
            if picks_cases or location.idiom is not Idiom.BODY:  # a mark on a helper does nothing
                return UNKNOWN_TESTS
            if holder and _is_set_up(function):
                return self._on_set_up(holder[-1], function)
            return self._held(self._users_of(function, holder), is_complete=False)

        tests = [_Test(function)] if self._classes.functions.get(function.name) is function else []
        is_complete = True
        if holder and isinstance(holder[-1], ast.ClassDef):
            tests = self._inheriting(holder[-1], function)
            is_complete = not self._may_have_more_subclasses(holder[-1])
        if location.idiom is Idiom.PARAM:
            return self._held(tests, is_complete, one_case_at=location.lines[0])
        held = self._held(tests, is_complete)
        if picks_cases and held.total > 1:
            first_test, _ = held.cases[0]
            return HeldTests(cases=((first_test, 1),))
        return held

    def _on_class(self, owner: Definition) -> HeldTests:
        assert isinstance(owner, ast.ClassDef)
        return self._on_classes(owner, self._classes.family(owner))

    def _on_set_up(self, owner: Definition, set_up: Function) -> HeldTests:
        assert isinstance(owner, ast.ClassDef)
        family = self._classes.family(owner)
        reached = [member for member in family if self._runs_set_up(member, set_up)]
        return self._on_classes(owner, reached)

    def _runs_set_up(self, owner: ast.ClassDef, set_up: Function) -> bool:
        """Whether a class has this set-up, or one of its own that calls it."""
        for ancestor in self._classes.lineage(owner):
            if set_up in ancestor.body:
                return True
            overrides = [node for node in ancestor.body if isinstance(node, Function) and node.name == set_up.name]
            if overrides and set_up.name not in _attributes_in(overrides[-1]):
                return False
        return False

    def _on_classes(self, owner: ast.ClassDef, classes: list[ast.ClassDef]) -> HeldTests:
        is_complete = not self._may_have_more_subclasses(owner) and all(map(self._shows_all_its_tests, classes))
        return self._held(self._tests_in(classes), is_complete)

    def _on_module(self, location: SkipLocation) -> HeldTests:
        if location.effect is Effect.SILENT or not is_test_file(self.module.file):
            return UNKNOWN_TESTS
        is_complete = all(map(self._shows_all_its_tests, filter(self._classes.is_collected, self._classes.names)))
        is_complete = is_complete and _defines_its_tests_plainly(self.module.tree.body)
        return self._held(self._all_tests, is_complete)

    def _inheriting(self, owner: ast.ClassDef, function: Function) -> list[_Test]:
        collected = filter(self._classes.is_collected, self._classes.family(owner))
        return [_Test(function, heir) for heir in collected if self._tests_of(heir).get(function.name) is function]

    def _users_of(self, helper: Function, holder: Sequence[Definition]) -> list[_Test]:
        """Finds the tests of this file that take a fixture, or call a helper whatever happens."""
        if self._definitions[helper.name] > 1:
            return []  # a test may mean its namesake
        tests = self._all_tests
        if holder:
            tests = [test for test in tests if test.owner and holder[-1] in self._classes.lineage(test.owner)]
        if is_fixture(helper):
            return [test for test in tests if helper.name in _fixtures_of(test.function)]
        callee = f"self.{helper.name}" if holder else helper.name
        return [test for test in tests if callee in self._sure_calls[test.function]]

    @cached_property
    def _sure_calls(self) -> dict[Function, set[str]]:
        return {test.function: sure_calls(test.function) for test in self._all_tests}

    @cached_property
    def _definitions(self) -> Counter[str]:
        return Counter(definition.name for definition in self.module.scopes.definitions(self.module.tree))

    def _held(self, tests: Sequence[_Test], is_complete: bool, one_case_at: int | None = None) -> HeldTests:
        """Adds up the cases of some tests. Of the decorator at the line `one_case_at`, only one case counts."""
        counts = {}
        is_exact = is_complete and not self._makes_tests
        for test in tests:
            if test.owner and test.owner not in self._surely_collected:
                is_exact = False
                continue
            cases = self._cases_of(test, one_case_at)
            name = test.function.name
            if test.owner:
                name = f"{self._classes.names[test.owner]}::{name}"
            counts[name] = cases.count
            is_exact = is_exact and cases.is_exact
        return HeldTests(cases=tuple(counts.items()), is_exact=is_exact and bool(counts))

    def _cases_of(self, test: _Test, one_case_at: int | None) -> Cases:
        decorators = list(test.function.decorator_list)
        if test.owner:
            for ancestor in self._classes.lineage(test.owner):
                decorators += ancestor.decorator_list
        chosen = [node for node in decorators if one_case_at and node.lineno <= one_case_at <= last_line(node)]
        if one_case_at and not chosen:
            return SOME
        cases = cases_from(node for node in decorators if node not in chosen)
        given = cases.parameters | cases_from(chosen).parameters | _PLAIN_PARAMETERS
        takes_fixtures = not test.owner or not self._classes.foreign_bases(test.owner)
        if takes_fixtures and not given.issuperset(parameter_names(test.function)):
            return cases.times(SOME)
        if test.owner and test.owner.name in self._handed_on:
            return cases.times(SOME)
        return cases

    def _tests_in(self, classes: Iterable[ast.ClassDef]) -> list[_Test]:
        collected = filter(self._classes.is_collected, classes)
        return [_Test(function, owner) for owner in collected for function in self._tests_of(owner).values()]

    def _tests_of(self, owner: ast.ClassDef) -> dict[str, Function]:
        return self._tests_by_class[owner]

    @cached_property
    def _tests_by_class(self) -> dict[ast.ClassDef, dict[str, Function]]:
        return {owner: self._classes.tests_of(owner) for owner in self._classes.names}

    @cached_property
    def _all_tests(self) -> list[_Test]:
        return [*map(_Test, self._classes.functions.values()), *self._tests_in(self._classes.names)]

    def _shows_all_its_tests(self, owner: ast.ClassDef) -> bool:
        if any(not name.endswith("TestCase") for name in self._classes.foreign_bases(owner)):
            return False
        for ancestor in self._classes.lineage(owner):
            has_inner_class = any(isinstance(member, ast.ClassDef) for member in ancestor.body)
            if has_inner_class or ancestor.keywords or not _defines_its_tests_plainly(ancestor.body):
                return False
        return True

    def _may_have_more_subclasses(self, owner: ast.ClassDef) -> bool:
        names = [member.name for member in self._classes.family(owner)]
        if not self._handed_on.isdisjoint(names):
            return True
        return any(name.encode() in text for name in names for text in self._importers)

    @cached_property
    def _importers(self) -> list[bytes]:
        """The text of each file that may import this one."""
        files = self.modules.mentioning(module_stem(self.module.file))
        return [self.modules.bytes_of(file) for file in files if file != self.module.file]

    @cached_property
    def _handed_on(self) -> set[str]:
        """The names that the module's own statements use, as in `instantiate_tests(TestOps)` or `del TestBase`."""
        names: set[str] = set()
        for statement, _ in statements(self.module.tree.body):
            if isinstance(statement, ast.Expr | ast.Assign | ast.Delete):
                names |= names_in(statement)
        return names | set(re.findall(r"setattr\(\s*(\w+)", self.module.source.text))

    @cached_property
    def _surely_collected(self) -> set[ast.ClassDef]:
        collected = set()
        for owner in self._classes.names:
            is_test_case = derives_from_test_case(owner, self.module, self.modules)
            if self._classes.is_surely_collected(owner, is_test_case=is_test_case):
                collected.add(owner)
        return collected

    @cached_property
    def _hides_tests(self) -> bool:
        return _HIDES_TESTS.search(self.module.source.text) is not None

    @cached_property
    def _makes_tests(self) -> bool:
        return _MAKES_TESTS.search(self.module.source.text) is not None

    @cached_property
    def _classes(self) -> FileClasses:
        return FileClasses(self.module.tree)


def _in_table(location: SkipLocation) -> HeldTests:
    """Code elsewhere makes tests of an entry, and only a trial shows how many."""
    if location.effect is Effect.SILENT or not location.tests or "*" in location.tests[0]:
        return UNKNOWN_TESTS
    return HeldTests(cases=((location.tests[0], 1),))


def _is_for_some_cases(location: SkipLocation) -> bool:
    """Whether a skip is an argument of another decorator, or is given a function that picks the cases."""
    if location.idiom is not Idiom.DECORATOR:
        return False
    return not location.code.startswith("@") or "lambda" in location.code


def _is_set_up(method: Function) -> bool:
    """Whether a runner calls a method before each test of its class."""
    if not is_fixture(method):
        return method.name in _SET_UPS
    return any("autouse=True" in ast.unparse(decorator) for decorator in method.decorator_list)


def _fixtures_of(test: Function) -> set[str]:
    return set(parameter_names(test)) - cases_from(test.decorator_list).parameters


def _defines_its_tests_plainly(block: list[ast.stmt]) -> bool:
    """Whether no test of a class or module is assigned, imported, made in a loop or defined under a condition."""
    for statement, path in statements(block):
        if isinstance(statement, ast.For):
            return False
        names = []
        if isinstance(statement, ast.Assign):
            names = [name_or_callee(target) for target in statement.targets]
        elif isinstance(statement, ast.ImportFrom):
            names = [alias.asname or alias.name for alias in statement.names if alias.name != "TestCase"]
        elif path and isinstance(statement, Definition):
            names = [statement.name]
        if any(name.startswith(("test_", "Test", "*")) for name in names):
            return False
    return True


def _attributes_in(function: Function) -> set[str]:
    return {node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute)}
