"""Removes the imports whose last use an edit took away, where that can be shown to change nothing else.

An unused import stays if any of these holds:

- It is in `__all__`, an `__init__.py` or a class body, has `# noqa`, or is reached from another file.
- It is a fixture, a hook or a test, or its name is also a parameter or occurs as code in a string.
- It is the last to load a module of the project that does more than define things.
- It is the last to load an installed module, and either gave more than a skip or a platform's predicate, or is an
  `import NAME` that another follows. The standard library, pytest and NumPy are exempt.
"""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache, partial

from bot.skips.analysis.exports import is_passed_on
from bot.skips.analysis.import_effects import ImportEffects, is_known_to_only_define, loaded_as
from bot.skips.analysis.side_effects import SideEffects
from bot.skips.analysis.steps import Delete, Drop, Step
from bot.skips.analysis.syntax import last_line, name_or_callee
from bot.skips.edit.python_removal import prune
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function, Import, blocks, dotted, parse
from bot.sourcecode.scopes import Imported, imported
from bot.sourcecode.text import SourceFile

MAX_CODE_IN_STRING = 1000  # characters of a string that is parsed

_KEPT_ON_PURPOSE = re.compile(r"#\s*(?:noqa(?!:)|noqa:[^#]*F401|pylint: disable=[^#]*unused-import)", re.IGNORECASE)
# A runner finds these in a module by their names alone.
_COLLECTED = re.compile(r"test|Test|pytest_|pytestmark$|load_tests$|collect_ignore|(set|tear)_?([uU]p|[dD]own)|__")


def without_unused_imports(original: Module, edited_text: str, side_effects: SideEffects) -> str:
    """Gives the edited text without the imports that only the original used. It raises SyntaxError for broken text."""
    module = Module(original.file, SourceFile(edited_text))
    if original.file.endswith("__init__.py"):
        return edited_text
    # An `if` that held only imports goes with them, and its condition may have been a last use in its turn.
    while True:
        unused = _names_used_at_first(original) - _names_used(module.tree)
        if not unused:
            break
        steps = list(_UnusedImports(original, module, unused, side_effects).steps_for(module.tree.body))
        if not steps:
            break
        text = prune(module.source, module.tree, steps, partial(side_effects.can_drop, module=module))
        module = Module(original.file, SourceFile(text))
    return module.source.text


@lru_cache(maxsize=1)  # a trial makes many edits of one file
def _names_used_at_first(original: Module) -> set[str]:
    return _names_used(original.tree)


def _names_used(tree: ast.AST) -> set[str]:
    """Gives the names and dotted names in any scope. A parameter may ask for a fixture, and a string may hold code."""
    used = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            used.add(node.id)
        elif isinstance(node, ast.arg):
            used.add(node.arg)
        elif isinstance(node, ast.Global):
            used.update(node.names)
        elif isinstance(node, ast.Attribute):
            if full_name := dotted(node):
                used.add(full_name)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            used |= _names_in_string(node.value)
    return used


def _names_in_string(text: str) -> set[str]:
    """Gives the names that a string may use: in `__all__`, `usefixtures`, `mock.patch`, a condition or a doctest."""
    if ">>>" in text or re.fullmatch(r"[\w.]+", text):
        return set(re.findall(r"\w+", text))
    if len(text) > MAX_CODE_IN_STRING or "\n" in text.strip():
        # It may be prose or a program, so only the words that are written like code count.
        return set(re.findall(r"(\w+)[.(\[]\w", text))
    try:
        return _names_used(parse(text.strip()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()


class _UnusedImports:
    """Decides which imports of an edited module can go, given the names that the edit left unused."""

    def __init__(self, original: Module, edited: Module, unused: set[str], side_effects: SideEffects) -> None:
        self.original = original
        self.edited = edited
        self.unused = unused
        self.marks = side_effects.marks
        self.conditions = side_effects.marks.conditions
        self.modules = side_effects.modules
        self.vocabulary = side_effects.vocabulary
        self.import_effects = ImportEffects(side_effects)

    def steps_for(self, block: list[ast.stmt], is_under_try: bool = False) -> Iterator[Step]:
        for statement in block:
            if isinstance(statement, Import):
                yield from self._steps_for_import(statement, is_under_try)
            is_try = isinstance(statement, ast.Try | ast.TryStar)
            for inner in blocks(statement):
                if isinstance(statement, ast.ClassDef):
                    # What a class imports is one of its attributes.
                    inner = [member for member in inner if not isinstance(member, Import)]
                yield from self.steps_for(inner, is_under_try or is_try)

    def _steps_for_import(self, statement: Import, is_under_try: bool) -> list[Step]:
        going = [alias for alias in statement.names if self._can_go(statement, alias)]
        if len(going) < len(statement.names):
            return [Drop(statement, alias) for alias in going]
        if is_under_try:
            # It is part of the program that this import may fail.
            return []
        return [Delete(statement)]

    def _can_go(self, statement: Import, alias: ast.alias) -> bool:
        name = alias.asname or alias.name
        top_name, _, _ = name.partition(".")
        if name not in self.unused or top_name not in self.unused:
            return False
        if self._is_kept_on_purpose(statement, alias) or self._serves_the_runner(name):
            return False
        if is_passed_on(self.edited.file, name, self.modules):
            return False
        return self._loads_nothing_needed(statement, alias)

    def _is_kept_on_purpose(self, statement: Import, alias: ast.alias) -> bool:
        if alias.asname == alias.name:  # `import x as x` marks an export
            return True
        numbers = (statement.lineno, alias.lineno, last_line(statement))
        return any(_KEPT_ON_PURPOSE.search(self.edited.source.lines[number - 1]) for number in numbers)

    def _serves_the_runner(self, name: str) -> bool:
        """Whether a name is a fixture, a hook or a test. Those work by being in the module, with no use that shows."""
        meanings = self.modules.meanings(self.edited, ast.Name(name))
        if any(_defines_test_class_or_fixture(meaning.binder.statement) for meaning in meanings):
            return True
        if not _COLLECTED.match(name) or self.vocabulary.predicate(name):
            return False
        # It is named like a test, but so are modules of helpers, such as `testing` and `test_util`.
        if self.vocabulary.decorator(name):
            return True
        if not all(isinstance(meaning.binder.value, Imported) for meaning in meanings):
            return True
        return not self._was_only_a_namespace(name)

    def _was_only_a_namespace(self, name: str) -> bool:
        """Whether a name is written like a module's, and the original read nothing but its attributes."""
        if not name.islower():
            return False
        nodes = list(ast.walk(self.original.tree))
        owners_of_attributes = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        reads = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
        return owners_of_attributes.issuperset(reads)

    def _loads_nothing_needed(self, statement: Import, alias: ast.alias) -> bool:
        name, _ = imported(statement, alias)
        if self.conditions.is_configured_name(name):
            return True
        origin = loaded_as(statement, alias)
        still_loaded = self.import_effects.loaded_by(self.edited, also=statement, without=self.unused)
        if self.import_effects.is_harmless(self.edited, origin, still_loaded):
            return True
        if self.import_effects.is_in_project(self.edited, origin):
            return False
        # Nothing is known of this installed module, so it can go only if it was there for skips alone.
        return not self._may_prepare_for_another(statement) and self._only_told_of_skips(name)

    def _may_prepare_for_another(self, statement: Import) -> bool:
        """Whether a later `import NAME` may depend on this one.

        A compiled extension often loads only after `import framework` has loaded the libraries that it links to.
        """
        if not isinstance(statement, ast.Import):
            return False
        for later in self.edited.tree.body:
            if not isinstance(later, ast.Import) or later.lineno <= statement.lineno:
                continue
            for alias in later.names:
                name, _ = imported(later, alias)
                if name not in self.unused and not is_known_to_only_define(alias.name):
                    return True
        return False

    def _only_told_of_skips(self, name: str) -> bool:
        """Whether a name was a skip or a platform's predicate, or the way to one, as in `torch.version.hip`."""
        for node in ast.walk(self.original.tree):
            if isinstance(node, ast.expr) and _leftmost_name(node) == name and self._is_about_skips(node):
                return True
        return False

    def _is_about_skips(self, node: ast.expr) -> bool:
        if any(self.conditions.platforms_in(node, value, self.original) for value in (True, False)):
            return True
        if self.marks.read(node, self.original):
            return True
        return name_or_callee(node) in ("DecorateInfo", "SkipTest")


def _defines_test_class_or_fixture(statement: ast.stmt) -> bool:
    if isinstance(statement, Import):
        return False
    if isinstance(statement, Function):
        return any("fixture" in ast.unparse(decorator) for decorator in statement.decorator_list)
    if isinstance(statement, ast.ClassDef) and any("Test" in ast.unparse(base) for base in statement.bases):
        return True
    return "fixture" in ast.unparse(statement)


def _leftmost_name(node: ast.expr) -> str | None:
    """Gives `a` for `a`, `a.b`, `a.b()` and `a.b == c`."""
    if isinstance(node, ast.Attribute):
        return _leftmost_name(node.value)
    if isinstance(node, ast.Call):
        return _leftmost_name(node.func)
    if isinstance(node, ast.Compare):
        return _leftmost_name(node.left)
    return node.id if isinstance(node, ast.Name) else None
