"""Tests that one platform never collects: defined under `if not ROCM:`, deleted again, or in `collect_ignore`.

No skip is reported for them, so they are listed, and left to a person.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.skips.analysis.condition_edits import Platforms
from bot.skips.analysis.locations import Scope, SkipLocation
from bot.skips.analysis.syntax import is_test, name_or_callee, tests_defined_in
from bot.skips.idioms.base import PythonIdiom
from bot.skips.model import Effect
from bot.sourcecode.python import Definition, names_in
from bot.sourcecode.scopes import Turn, statements

_UNCOLLECTED = "it keeps tests from being collected there, so no skip is reported: make it a real skip, or delete it"


class UncollectedTests(PythonIdiom):
    def find(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        """Reads any statement that is not in a function."""
        platforms = self._platforms_losing_tests(statement, path)
        if not platforms:
            return
        if isinstance(statement, Definition):
            scope = scope.inside(statement)
        line = statement.lineno
        location = scope.location(scope.statement_idiom, (line, line), self.source.lines[line - 1].strip())
        location = replace(location, effect=Effect.SILENT, refusal=_UNCOLLECTED)
        for platform, edit in platforms.items():
            yield replace(location, platform=platform, is_capability=edit.is_capability)

    def _platforms_losing_tests(self, statement: ast.stmt, path: Sequence[Turn]) -> Platforms:
        if isinstance(statement, ast.Assign) and name_or_callee(statement.targets[0]) == "__test__":
            if isinstance(statement.value, ast.Constant) and not statement.value.value:  # `if ROCM: __test__ = False`
                return self.conditions.platforms_along(path, self.module)
            return self.conditions.platforms_in(statement.value, False, self.module)
        if not path:
            return {}
        if isinstance(statement, Definition):
            return self._platforms_not_defining(statement, path) if _defines_tests(statement) else {}
        if _leaves_tests_out(statement):
            return self.conditions.platforms_along(path, self.module)
        return {}

    def _platforms_not_defining(self, definition: Definition, path: Sequence[Turn]) -> Platforms:
        platforms: Platforms = {}
        for turn in path:
            if not isinstance(turn.statement, ast.If):
                continue
            other_branch = turn.statement.orelse if turn.sign else turn.statement.body
            if not _has_definition(other_branch, definition.name):
                platforms |= self.conditions.platforms_in(turn.statement.test, not turn.sign, self.module)
        return platforms


def _defines_tests(definition: Definition) -> bool:
    return is_test(definition) or definition.name.startswith("Test") or bool(tests_defined_in(definition))


def _has_definition(block: list[ast.stmt], name: str) -> bool:
    return any(isinstance(statement, Definition) and statement.name == name for statement, _ in statements(block))


def _leaves_tests_out(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Delete):
        return any(name_or_callee(target).lower().startswith("test") for target in statement.targets)
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
        return not names_in(statement).isdisjoint(("collect_ignore", "collect_ignore_glob"))
    return False
