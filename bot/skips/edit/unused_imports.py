"""Removing the imports whose last use an edit took away, where that can be shown to change nothing else."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from bot.skips.analysis.exports import is_passed_on
from bot.skips.analysis.import_effects import Loading, loaded_as, only_defines
from bot.skips.analysis.syntax import last_line, last_name
from bot.skips.edit.python_removal import Delete, Drop, Step, prune
from bot.skips.project import SkipProject
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function, Import, blocks, dotted, parse
from bot.sourcecode.scopes import Imported, imported
from bot.sourcecode.text import SourceFile

_KEPT_ON_PURPOSE = re.compile(r"#\s*(?:noqa(?!:)|noqa:[^#]*F401|pylint: disable=[^#]*unused-import)", re.IGNORECASE)
# A runner finds these in a module by their names alone.
_COLLECTED = re.compile(r"test|Test|pytest_|pytestmark$|load_tests$|collect_ignore|(set|tear)_?([uU]p|[dD]own)|__")
_MAX_CODE = 1000  # characters of a string that may be evaluated


def without_orphans(before: Module, text: str, tree: SkipProject) -> str:
    """Raises SyntaxError if `text` is not Python."""
    used = _used_before(before)
    while True:  # an `if` that held only imports goes with them, and its condition may have been a last use
        module = Module(before.file, SourceFile(text))
        if before.file.endswith("__init__.py"):
            return text
        unused = used - _used(module.tree)
        orphans = _Orphans(before, module, unused, tree)
        steps = list(orphans.steps(module.tree.body)) if unused else []
        if not steps:
            return text
        text = prune(module.source, module.tree, steps, tree.effects.can_drop_in(module))


@lru_cache(maxsize=1)  # a trial makes many edits of one file
def _used_before(module: Module) -> set[str]:
    return _used(module.tree)


def _used(tree: ast.AST) -> set[str]:
    """Names and dotted names, in any scope. A parameter may ask for a fixture, and a string may hold code."""
    used = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            used.add(node.id)
        elif isinstance(node, ast.arg):
            used.add(node.arg)
        elif isinstance(node, ast.Global):
            used.update(node.names)
        elif isinstance(node, ast.Attribute) and (full_name := dotted(node)):
            used.add(full_name)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            used |= _used_in_string(node.value)
    return used


def _used_in_string(text: str) -> set[str]:
    """As in `__all__`, `usefixtures`, an annotation, a pytest condition, `mock.patch`, `exec` or a doctest."""
    if ">>>" in text or re.fullmatch(r"[\w.]+", text):
        return set(re.findall(r"\w+", text))
    if len(text) > _MAX_CODE or "\n" in text.strip():
        return set(re.findall(r"(\w+)[.(\[]\w", text))
    try:
        return _used(parse(text.strip()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()


class _Orphans:
    def __init__(self, before: Module, module: Module, unused: set[str], tree: SkipProject) -> None:
        self.before = before
        self.module = module
        self.unused = unused
        self.tree = tree
        self.loading = Loading(tree.effects)

    def steps(self, block: list[ast.stmt], is_tried: bool = False) -> Iterator[Step]:
        """`is_tried` holds under `try`, where it is part of the program that an import may fail."""
        for statement in block:
            if isinstance(statement, Import):
                yield from self._of_import(statement, is_tried)
            for inner in blocks(statement):
                # What a class imports is one of its attributes.
                kept = [one for one in inner if not (isinstance(statement, ast.ClassDef) and isinstance(one, Import))]
                yield from self.steps(kept, is_tried or isinstance(statement, ast.Try | ast.TryStar))

    def _of_import(self, statement: Import, is_tried: bool) -> Iterator[Step]:
        doomed = [alias for alias in statement.names if self._is_orphan(statement, alias)]
        doomed = [alias for alias in doomed if self._loads_nothing_needed(statement, alias)]
        if len(doomed) < len(statement.names):
            yield from (Drop(statement, alias) for alias in doomed)
        elif not is_tried:
            yield Delete(statement)

    def _is_orphan(self, statement: Import, alias: ast.alias) -> bool:
        name = alias.asname or alias.name
        if name not in self.unused or name.partition(".")[0] not in self.unused or alias.asname == alias.name:
            return False
        lines = (self.module.source.lines[line - 1] for line in (statement.lineno, alias.lineno, last_line(statement)))
        if any(map(_KEPT_ON_PURPOSE.search, lines)):
            return False
        return not self._serves_the_runner(name) and not is_passed_on(self.module.file, name, self.tree.modules)

    def _serves_the_runner(self, name: str) -> bool:
        """A fixture, a hook or a test works by being in the module, with no use that the source shows."""
        meanings = self.tree.modules.meanings(self.module, ast.Name(name))
        for statement in (meaning.binder.statement for meaning in meanings):
            if isinstance(statement, ast.ClassDef) and any("Test" in ast.unparse(base) for base in statement.bases):
                return True
            makers = statement.decorator_list if isinstance(statement, Function) else [statement]
            if not isinstance(statement, Import) and any("fixture" in ast.unparse(one) for one in makers):
                return True
        is_import = all(isinstance(meaning.binder.value, Imported) for meaning in meanings)
        is_module = is_import and not self.tree.vocabulary.decorator(name) and self._was_only_a_namespace(name)
        return bool(_COLLECTED.match(name)) and not is_module and not self.tree.vocabulary.predicate(name)

    def _was_only_a_namespace(self, name: str) -> bool:
        """As `testing` or `test_util` is: only its attributes were read."""
        nodes = list(ast.walk(self.before.tree))
        owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        reads = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
        return name.islower() and all(node in owners for node in reads)

    def _loads_nothing_needed(self, statement: Import, alias: ast.alias) -> bool:
        name, origin = imported(statement, alias)[0], loaded_as(statement, alias)
        if self.tree.conditions.is_configured_name(name):
            return True
        staying = self.loading.loaded_by(self.module, statement, self.unused)
        is_for_skips = self._only_told_of_skips(name) and not self._may_prepare_for_another(statement)
        return self.loading.is_harmless(self.module, origin, staying, is_for_skips)

    def _may_prepare_for_another(self, statement: Import) -> bool:
        """A compiled extension often loads only after `import framework` has loaded the libraries that it links to."""
        later = [one for one in self.module.tree.body if isinstance(one, ast.Import) and one.lineno > statement.lineno]
        staying = [alias.name for one in later for alias in one.names if imported(one, alias)[0] not in self.unused]
        return isinstance(statement, ast.Import) and not all(map(only_defines, staying))

    def _only_told_of_skips(self, name: str) -> bool:
        """Whether a name was a skip or a platform's predicate, or the way to one, as `torch.version.hip` is."""
        conditions, marks = self.tree.conditions, self.tree.marks
        for node in ast.walk(self.before.tree):
            if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Compare) and _first_name(node) == name:
                is_predicate = any(conditions.fates(node, sign, self.before) for sign in (True, False))
                if is_predicate or marks.read(node, self.before) or last_name(node) in ("DecorateInfo", "SkipTest"):
                    return True
        return False


def _first_name(node: ast.AST) -> str | None:
    while isinstance(node, ast.Attribute | ast.Call | ast.Compare):
        node = node.value if isinstance(node, ast.Attribute) else node.func if isinstance(node, ast.Call) else node.left
    return node.id if isinstance(node, ast.Name) else None
