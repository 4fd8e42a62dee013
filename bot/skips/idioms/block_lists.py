"""Python lists of test files: `ROCM_BLOCKLIST = ["test_x"]`, a dict of such lists, or a call that adds to one."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from bot.skips.analysis.locations import JOINED, Scope, SkipLocation
from bot.skips.analysis.steps import Delete, Drop, Step
from bot.skips.analysis.syntax import (
    Assignment,
    Elements,
    first_target,
    is_concatenated,
    lines_of,
    lone_call,
    name_or_callee,
    text_of,
)
from bot.skips.idioms.base import StatementIdiom
from bot.skips.model import Idiom
from bot.skips.vocabulary import words_of
from bot.sourcecode.scopes import Turn
from bot.sourcecode.text import Splice

_LIST_NAME = re.compile(
    r"(block|black|deny|skip|ignore|exclude|exclusion|disabled?|xfail)_?lists?\b|blocklist|blacklist"
    r"|(skip|skips|skipped|excluded?|disabled|blocked)_(\w+_)?(tests|files|modules)|tests_to_skip"
    r"|\bskips_[a-z]+$|_skips$"
)
_ABOUT_A_FAULT = re.compile(r"https?://|#\s*\d|#.*#\d|flakewarden|fail|flak|crash|hang|broken|bug|issue|todo", re.I)


class BlockLists(StatementIdiom):
    def triggers(self) -> Iterable[str]:
        yield from ("LIST", "List", "_list", "klist", "ylist", "EXCLU", "DISABLE", "BLOCKED", "blocked")
        for spellings in self.vocabulary.settings.platforms.values():
            yield from spellings.block_lists

    def find(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        name, value = _name_and_value(statement)
        if value is None:
            return
        platforms = self._configured_platforms(name)
        if not platforms:
            if not _LIST_NAME.search("_".join(words_of(name))):
                return
            platforms = self._platforms_in_name(name)

        if isinstance(statement, ast.Expr) and text_of(value):  # `ROCM_BLOCKLIST.append("test_x")`
            for platform in platforms:
                yield self._entry(value, name, platform, [Delete(statement)], is_capability=False)
        elif isinstance(value, ast.Dict):
            for key, entries in zip(value.keys, value.values, strict=True):
                yield from self._in_list(entries, name, text_of(key), platforms)
        else:
            yield from self._in_list(value, name, "", platforms)

    def _configured_platforms(self, name: str) -> list[str]:
        settings = self.vocabulary.settings.platforms
        return [self.vocabulary.family(key) for key, spellings in settings.items() if name in spellings.block_lists]

    def _platforms_in_name(self, name: str) -> list[str]:
        # It is read as a decorator's name would be, so that `NON_ROCM_BLOCKLIST` is not taken for ROCm's.
        named = self.vocabulary.decorator(f"skip_{name}")
        return list(named.platforms) if named else []

    def _in_list(self, entries: ast.expr, name: str, key: str | None, platforms: list[str]) -> Iterator[SkipLocation]:
        if isinstance(entries, ast.Call) and name_or_callee(entries) in ("set", "frozenset") and entries.args:
            entries = entries.args[0]
        if not isinstance(entries, Elements):
            return
        # A key names the platform, or else one of the architectures of the platform in the list's name.
        is_architecture = bool(platforms and key)
        for platform in platforms or self.vocabulary.mentioned(key or ""):
            for entry in entries.elts:
                if text_of(entry):
                    steps = [Drop(entries, entry), *self._own_comment(entry)]
                    yield self._entry(entry, f"{name}[{key}]", platform, steps, is_capability=is_architecture)

    def _entry(self, node: ast.expr, scope: str, platform: str, steps: list[Step], is_capability: bool) -> SkipLocation:
        return SkipLocation(
            idiom=Idiom.BLOCK_LIST,
            lines=lines_of(node),
            code=self.source.code(node),
            tests=(text_of(node) or "",),
            scope=scope,
            platform=platform,
            is_capability=is_capability,
            refusal=JOINED if is_concatenated(self.source, node) else None,
            steps=tuple(steps),
        )

    def _own_comment(self, entry: ast.expr) -> list[Step]:
        """Cuts the comment above an entry, if it tells of a fault and no other entry stands under it."""
        lines = self.source.lines
        entry_index = entry.lineno - 1
        comment_index = entry_index
        while comment_index and lines[comment_index - 1].lstrip().startswith("#"):
            comment_index -= 1
        if comment_index == entry_index:
            return []
        code_on_line, _, _ = lines[entry_index].partition("#")
        if code_on_line.strip().rstrip(",") != self.source.code(entry):
            return []
        if lines[entry_index + 1].lstrip().startswith(("'", '"')):
            return []
        start = self.source.line_starts[comment_index]
        end = self.source.line_starts[entry_index]
        return [Splice(start, end)] if _ABOUT_A_FAULT.search(self.source.text[start:end]) else []


def _name_and_value(statement: ast.stmt) -> tuple[str, ast.expr | None]:
    """Gives the name that a statement assigns to or adds to, and the value. Any other statement has no value."""
    if isinstance(statement, Assignment):
        return name_or_callee(first_target(statement)), statement.value
    call = lone_call(statement)
    if call is None or not call.args:
        return "", None
    if isinstance(call.func, ast.Attribute) and call.func.attr in ("append", "add", "extend"):
        return name_or_callee(call.func.value), call.args[0]
    return "", None
