"""Skip lists in JSON: arrays of tests, or objects from test to reason, under keys that may name a platform.

PyTorch's file of disabled tests is one too. It is generated from issues, so its entries are left to a person.
"""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.syntax import last_line, members, separated_items
from bot.skips.idioms.base import ListIdiom
from bot.skips.model import EVERYWHERE, Idiom
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.python import parse
from bot.sourcecode.text import SourceFile

_DISABLED_KEY = re.compile(r"(?P<test>\S+) \((?:[\w.]+\.)?(?P<suite>\w+)\)")


def json_tree(source: SourceFile) -> ast.expr | None:
    """Parses JSON as Python, which gives the place of each value. It raises ValueError if the text is not JSON."""
    json.loads(source.text)
    statement = parse(source.text).body[0]
    return statement.value if isinstance(statement, ast.Expr) else None


class JsonList(ListIdiom):
    SUFFIXES = (".json",)

    def find_entries(self, file_platforms: list[str]) -> Iterator[SkipLocation]:
        return self._search(json_tree(self.source), file_platforms, scope="")

    def _search(self, node: ast.expr | None, platforms: list[str], scope: str) -> Iterator[SkipLocation]:
        if isinstance(node, ast.List):
            yield from self._in_array(node, platforms, scope)
        elif isinstance(node, ast.Dict):
            yield from self._in_object(node, platforms, scope)

    def _in_array(self, array: ast.List, platforms: list[str], scope: str) -> Iterator[SkipLocation]:
        for element in array.elts:
            test = json.loads(self.source.code(element))
            if isinstance(test, str):
                yield from self.entry(test, element.lineno, platforms, scope=scope, cut=_MemberCut(array, element))

    def _in_object(self, node: ast.Dict, platforms: list[str], scope: str) -> Iterator[SkipLocation]:
        for key, member in zip(node.keys, node.values, strict=True):
            assert key
            name = json.loads(self.source.code(key))
            value = json.loads(self.source.code(member))
            disabled = _DISABLED_KEY.fullmatch(name)
            if disabled and isinstance(value, list) and len(value) in (2, 3):
                yield from self._disabled_test(disabled, value, (key.lineno, last_line(member)))
            elif isinstance(value, str) and "test" in name.lower():
                cut = _MemberCut(node, member)
                yield from self.entry(name, key.lineno, platforms, scope=scope, reason=value, cut=cut)
            else:
                yield from self._search(member, self.vocabulary.mentioned(name) or platforms, f"{scope}/{name}")

    def _disabled_test(self, key: re.Match[str], value: list[object], lines: tuple[int, int]) -> Iterator[SkipLocation]:
        """Reads one of PyTorch's entries: `[issue number, url, platforms]` or `[url, platforms]`."""
        url = str(value[-2])
        words = [str(word) for word in value[-1]] if isinstance(value[-1], list) else []
        platforms = [self.vocabulary.platform_of_value(word) or word for word in words or [EVERYWHERE]]
        for platform in dict.fromkeys(platforms):
            if len(words) > 1:
                advice = f"take {platform} out of the `Platforms:` line there"
            else:
                advice = "close that issue (with no platform left, it would skip on all)"
            yield SkipLocation(
                idiom=Idiom.DISABLED_JSON,
                lines=lines,
                code=key[0],
                tests=(f"{key['suite']}::{key['test']}",),
                platform=platform,
                issue=url,
                refusal=f"this file is generated from {url}: {advice}",
            )


@dataclass(frozen=True)
class _MemberCut:
    """Takes a member out of its array or object."""

    container: ast.List | ast.Dict
    member: ast.expr

    def __call__(self, cuts: Cuts, going: Sequence[SkipLocation]) -> None:
        if going[0].cut != self:
            # Which commas stay depends on all that go, so the first of them cuts for the rest.
            return
        going_by_container = defaultdict(set)
        for location in going:
            assert isinstance(location.cut, _MemberCut)
            going_by_container[location.cut.container].add(location.cut.member)
        for container, going_members in going_by_container.items():
            items = replace(separated_items(cuts.source, container), may_trail=False)
            cuts.drop(items, {index for index, member in enumerate(members(container)) if member in going_members})
