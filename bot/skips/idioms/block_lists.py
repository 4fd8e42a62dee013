"""Python lists of test files: `ROCM_BLOCKLIST = [...]`."""

import ast
import re
from collections.abc import Iterator

from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.syntax import Elements, is_concatenated, last_line, last_name, text_of
from bot.skips.edit.python_removal import Delete, Drop, Step
from bot.skips.idioms.table_rows import JOINED
from bot.skips.model import Idiom
from bot.skips.vocabulary import Vocabulary, words_of
from bot.sourcecode.text import SourceFile, Splice

_LIST_NAME = re.compile(
    r"(block|black|deny|skip|ignore|exclude|exclusion|disabled?|xfail)_?lists?\b|blocklist|blacklist"
    r"|(skip|skips|skipped|excluded?|disabled|blocked)_(\w+_)?(tests|files|modules)|tests_to_skip"
    r"|\bskips_[a-z]+$|_skips$"
)
_ABOUT_AN_ENTRY = re.compile(r"https?://|#\s*\d|#.*#\d|flakewarden|fail|flak|crash|hang|broken|bug|issue|todo", re.I)


def block_list_sites(statement: ast.stmt, source: SourceFile, vocabulary: Vocabulary) -> Iterator[SkipLocation]:
    name, value = _assigned(statement)
    platforms = [key for key, own in vocabulary.settings.platforms.items() if name in own.block_lists]
    if value is None or not (platforms or _LIST_NAME.search("_".join(words_of(name)))):
        return
    named = vocabulary.decorator(f"skip_{name}")
    platforms = [vocabulary.family(key) for key in platforms] or list(named.platforms if named else ())
    if isinstance(statement, ast.Expr) and text_of(value):
        for platform in platforms:
            yield _entry(value, name, platform, False, [Delete(statement)], source)
        return
    groups = zip(map(text_of, value.keys), value.values, strict=True) if isinstance(value, ast.Dict) else [("", value)]
    for key, group in groups:
        if isinstance(group, ast.Call) and last_name(group) in ("set", "frozenset") and group.args:
            group = group.args[0]
        if not isinstance(group, Elements):
            continue
        # A key names either the platform, or one of its architectures.
        for platform in platforms or vocabulary.mentioned(key or ""):
            for entry in filter(text_of, group.elts):
                steps = [Drop(group, entry), *_own_comment(entry, source)]
                yield _entry(entry, f"{name}[{key}]", platform, bool(platforms and key), steps, source)


def _assigned(statement: ast.stmt) -> tuple[str, ast.expr | None]:
    if isinstance(statement, ast.Assign):
        return last_name(statement.targets[0]), statement.value
    if isinstance(statement, ast.AnnAssign | ast.AugAssign):
        return last_name(statement.target), statement.value
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.args:
        return last_name(call.func.value), call.args[0] if call.func.attr in ("append", "add", "extend") else None
    return "", None


def _entry(
    node: ast.expr, scope: str, platform: str, gate: bool, steps: list[Step], source: SourceFile
) -> SkipLocation:
    return SkipLocation(
        Idiom.BLOCK_LIST,
        (node.lineno, last_line(node)),
        source.code(node),
        tests=(text_of(node) or "",),
        scope=scope,
        platform=platform,
        gate=gate,
        refusal=JOINED if is_concatenated(source, node) else None,
        steps=tuple(steps),
    )


def _own_comment(entry: ast.expr, source: SourceFile) -> list[Step]:
    """The comment above an entry, if it tells of a fault and no other entry stands under it."""
    first = last = entry.lineno - 1
    while first and source.lines[first - 1].lstrip().startswith("#"):
        first -= 1
    if first == last or source.lines[last].partition("#")[0].strip().rstrip(",") != source.code(entry):
        return []
    start, end = source.line_starts[first], source.line_starts[last]
    shared = source.lines[last + 1].lstrip().startswith(("'", '"'))
    return [Splice(start, end)] if not shared and _ABOUT_AN_ENTRY.search(source.text[start:end]) else []
