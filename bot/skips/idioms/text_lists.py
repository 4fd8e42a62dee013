"""Lists of skipped tests in text, YAML and JSON files. They are edited by line, never loaded and dumped."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.syntax import last_line, members, series_of
from bot.skips.model import EVERYWHERE, Effect, Idiom
from bot.skips.vocabulary import Vocabulary, words_of
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.python import parse
from bot.sourcecode.text import SourceFile

SUFFIXES = (".txt", ".lst", ".list", ".json", ".yaml", ".yml")
_LIST_PATH = re.compile(r"\b(skip(s|ped|list)?|(block|black|deny) ?list|disabled|xfails?|excluded?|known fail\w+)\b")
_TEST_ID = re.compile(r"[\w*/][\w./*:\\-]*(?:\[.*\]\*?| \([\w.]+\))?")
_DISABLED_KEY = re.compile(r"(\S+) \((?:[\w.]+\.)?(\w+)\)")
_TEXT_ENTRY = re.compile(r"\s*([^#\s](?:\[[^\]]*\]|[^#]|(?<=\S)#)*+)")
YAML_ENTRY = re.compile(r"""(\s*-\s+)("[^"]*"|'[^']*'|[^#\s].*?)(?:\s+#.*)?\s*$""")
_YAML_KEY = re.compile(r"""(\s*)["']?([^\s#"'-][^"':]*)["']?:\s*(?:#.*)?$""")


def list_platforms(file: str, vocabulary: Vocabulary) -> list[str] | None:
    """The platforms that a file's path gives its entries. None: it is no skip list."""
    own = vocabulary.settings.platforms.items()
    if listed := [vocabulary.family(key) for key, one in own if any(fnmatchcase(file, glob) for glob in one.lists)]:
        return listed
    near = " ".join(file.split("/")[-3:])
    if not file.lower().endswith(SUFFIXES) or "workflows/" in file or not _LIST_PATH.search(" ".join(words_of(near))):
        return None
    return next(filter(None, map(vocabulary.mentioned, reversed(near.split(" ")))), [])


def list_sites(file: str, source: SourceFile, platforms: list[str], vocabulary: Vocabulary) -> Iterator[SkipLocation]:
    """Raises ValueError or SyntaxError if the file cannot be read."""
    if "\0" in source.text:
        raise ValueError("it is not UTF-8 text: save it in that encoding")
    effect = Effect.XFAIL if "xfail" in file.lower() else Effect.SKIP
    if file.lower().endswith(".json"):
        sites = _json_sites(source, platforms, vocabulary)
    elif file.lower().endswith((".yaml", ".yml")):
        sites = _yaml_sites(source, platforms, vocabulary)
    else:
        sites = _text_sites(source, platforms)
    return (replace(site, effect=effect) for site in sites)


def is_test_id(text: str) -> bool:
    return bool(_TEST_ID.fullmatch(text)) and text.isprintable()


def _entries(test: str, line: int, platforms: list[str], **fields: object) -> Iterator[SkipLocation]:
    if is_test_id(test):
        for platform in platforms or [EVERYWHERE]:
            yield SkipLocation(Idiom.LIST, (line, line), test, (test,), platform=platform, **fields)  # type: ignore[arg-type]


def _text_sites(source: SourceFile, platforms: list[str]) -> Iterator[SkipLocation]:
    for number, line, group in _grouped(source):
        if found := _TEXT_ENTRY.match(line):
            reason = line[found.end() :].strip("# \t\r\n") or group.reason
            yield from _entries(found[1].strip(), number, platforms, reason=reason, cut=partial(group.cut, number))


def _yaml_sites(source: SourceFile, platforms: list[str], vocabulary: Vocabulary) -> Iterator[SkipLocation]:
    keys: list[tuple[int, str, _Group]] = []  # the keys above the line, with their indentation
    top = _Group(source)
    for number, line, group in _grouped(source):
        if key := _YAML_KEY.match(line.rstrip()):
            keys = [one for one in keys if one[0] < len(key[1])]
            keys.append((len(key[1]), key[2], _Group(source, comment=[number])))
            group.lines.remove(number)
        elif entry := YAML_ENTRY.match(line):
            parent = keys[-1][2] if keys else top
            parent.lines.append(number)
            named = [platform for _, name, _ in keys for platform in vocabulary.mentioned(name)]
            reason = line[entry.end(2) :].strip("# \t\r\n") or group.reason
            cut = partial(_cut_yaml, number, group, parent)
            scope = "/".join(name for _, name, _ in keys)
            yield from _entries(entry[2].strip("'\""), number, named or platforms, reason=reason, cut=cut, scope=scope)


class _Group:
    """The lines under one comment."""

    def __init__(self, source: SourceFile, comment: list[int] | None = None) -> None:
        self.source = source
        self.comment = comment or []
        self.lines: list[int] = []

    @property
    def reason(self) -> str:
        return " ".join(self.source.lines[number - 1].strip("# \t\r\n") for number in self.comment)

    def empties_at(self, number: int, going: Sequence[SkipLocation]) -> bool:
        return number == self.lines[-1] and set(self.lines) <= {site.lines[0] for site in going}

    def cut(self, number: int, cuts: Cuts, going: Sequence[SkipLocation]) -> None:
        cuts.cut_lines(number, number)
        if self.comment and self.empties_at(number, going):
            cuts.cut_lines(self.comment[0], self.comment[-1])


def _grouped(source: SourceFile) -> Iterator[tuple[int, str, _Group]]:
    group = _Group(source)
    for number, line in enumerate(source.lines, 1):
        is_comment = line.lstrip().startswith("#")
        if line.isspace() or (is_comment and group.lines) or _YAML_KEY.match(line.rstrip()):
            group = _Group(source)
        if is_comment:
            group.comment.append(number)
        elif not line.isspace():
            group.lines.append(number)
            yield number, line, group


def _cut_yaml(number: int, group: _Group, parent: _Group, cuts: Cuts, going: Sequence[SkipLocation]) -> None:
    group.cut(number, cuts, going)
    if parent.empties_at(number, going):  # with no entries it would be null, not a list
        if parent.comment:
            line = parent.comment[0]
            at = cuts.source.line_starts[line - 1] + cuts.source.lines[line - 1].index(":") + 1
            cuts.replace(at, at, " []")
        else:
            cuts.replace(len(cuts.text), len(cuts.text), f"[]{cuts.source.newline}")


def json_tree(source: SourceFile) -> ast.expr | None:
    """JSON is Python too, as far as the places of its values go."""
    json.loads(source.text)
    statement = parse(source.text).body[0]
    return statement.value if isinstance(statement, ast.Expr) else None


def _json_sites(source: SourceFile, platforms: list[str], vocabulary: Vocabulary) -> Iterator[SkipLocation]:
    cutter = _JsonCutter(source)

    def search(node: ast.expr | None, platforms: list[str], scope: str) -> Iterator[SkipLocation]:
        if isinstance(node, ast.List):
            for one in node.elts:
                if isinstance(test := json.loads(source.code(one)), str):
                    yield from cutter.sites(node, one, _entries(test, one.lineno, platforms, scope=scope))
        elif isinstance(node, ast.Dict):
            for key, one in zip(node.keys, node.values, strict=True):
                assert key
                name, value = json.loads(source.code(key)), json.loads(source.code(one))
                if _is_disabled_entry(name, value):
                    yield from _disabled(name, value, (key.lineno, last_line(one)), vocabulary)
                elif isinstance(value, str) and "test" in name.lower():
                    yield from cutter.sites(node, one, _entries(name, key.lineno, platforms, scope=scope, reason=value))
                else:
                    yield from search(one, vocabulary.mentioned(name) or platforms, f"{scope}/{name}")

    return search(json_tree(source), platforms, "")


class _JsonCutter:
    """The commas depend on all that go from a list, so the first of them cuts for the rest."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.places: dict[int, tuple[ast.List | ast.Dict, ast.expr]] = {}

    def sites(
        self, container: ast.List | ast.Dict, member: ast.expr, sites: Iterator[SkipLocation]
    ) -> Iterator[SkipLocation]:
        for site in sites:
            site = replace(site, cut=partial(self._cut, member))
            self.places[id(site.cut)] = (container, member)
            yield site

    def _cut(self, member: ast.expr, cuts: Cuts, going: Sequence[SkipLocation]) -> None:
        if self.places[id(going[0].cut)][1] is not member:
            return
        doomed = dict(self.places[id(site.cut)][::-1] for site in going)
        for container in set(doomed.values()):
            assert isinstance(container, ast.List | ast.Dict)
            series = replace(series_of(self.source, container), may_trail=False)
            cuts.drop(series, {at for at, one in enumerate(members(container)) if one in doomed})


def _is_disabled_entry(name: str, value: object) -> bool:
    return bool(_DISABLED_KEY.fullmatch(name)) and isinstance(value, list) and len(value) in (2, 3)


def _disabled(name: str, value: list[object], lines: tuple[int, int], vocabulary: Vocabulary) -> Iterator[SkipLocation]:
    """PyTorch's: `[issue number, url, platforms]` or `[url, platforms]`. No platforms means all."""
    found, url, listed = _DISABLED_KEY.fullmatch(name), str(value[-2]), value[-1]
    assert found
    words = [str(word) for word in listed] if isinstance(listed, list) else []
    for platform in dict.fromkeys(vocabulary.of_value(word) or word for word in words or [EVERYWHERE]):
        step = "close that issue (with no platform left, it would skip on all)"
        if len(words) > 1:
            step = f"take {platform} out of the `Platforms:` line there"
        yield SkipLocation(
            Idiom.DISABLED_JSON,
            lines,
            name,
            (f"{found[2]}::{found[1]}",),
            platform=platform,
            issue=url,
            refusal=f"this file is generated from {url}: {step}",
        )
