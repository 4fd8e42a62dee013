"""Skip lists in YAML: a line `- test` for each entry, under keys that may name a platform."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from bot.skips.analysis.list_files import YAML_KEY, LineGroup, comment_text, grouped_lines
from bot.skips.analysis.locations import SkipLocation
from bot.skips.idioms.base import ListIdiom
from bot.sourcecode.cuts import Cuts

YAML_ENTRY = re.compile(r"""(?P<dash>\s*-\s+)(?P<value>"[^"]*"|'[^']*'|[^#\s].*?)(?:\s+#.*)?\s*$""")


@dataclass(frozen=True)
class _Key:
    indent: int
    name: str
    entries: LineGroup  # whose heading is the key's own line


class YamlList(ListIdiom):
    SUFFIXES = (".yaml", ".yml")

    def find_entries(self, file_platforms: list[str]) -> Iterator[SkipLocation]:
        keys: list[_Key] = []  # those that the current line is under, outermost first
        top_level = LineGroup(self.source)
        for number, line, group in grouped_lines(self.source):
            if found := YAML_KEY.match(line.rstrip()):
                indent = len(found["indent"])
                keys = [key for key in keys if key.indent < indent]
                keys.append(_Key(indent, found["name"], LineGroup(self.source, heading=[number])))
                group.lines.remove(number)
            elif found := YAML_ENTRY.match(line):
                siblings = keys[-1].entries if keys else top_level
                siblings.lines.append(number)
                key_platforms = [platform for key in keys for platform in self.vocabulary.mentioned(key.name)]
                yield from self.entry(
                    found["value"].strip("'\""),
                    number,
                    key_platforms or file_platforms,
                    reason=comment_text(line[found.end("value") :]) or group.reason,
                    scope="/".join(key.name for key in keys),
                    cut=partial(_cut_entry, number, group, siblings),
                )


def _cut_entry(number: int, group: LineGroup, siblings: LineGroup, cuts: Cuts, going: Sequence[SkipLocation]) -> None:
    group.cut(number, cuts, going)
    if not siblings.empties_at(number, going):
        return
    # With no entries, the list would become null.
    source = siblings.source
    if siblings.heading:
        key_index = siblings.heading[0] - 1
        after_colon = source.line_starts[key_index] + source.lines[key_index].index(":") + 1
        cuts.replace(after_colon, after_colon, " []")
    else:
        end = len(source.text)
        cuts.replace(end, end, f"[]{source.newline}")
