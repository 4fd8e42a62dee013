"""Skip lists in plain text: a test's id on each line, with its reason in a comment beside it or above its group."""

import re
from collections.abc import Iterator
from functools import partial

from bot.skips.analysis.list_files import comment_text, grouped_lines
from bot.skips.analysis.locations import SkipLocation
from bot.skips.idioms.base import ListIdiom

# A `#` begins a comment only after a space, and outside the brackets of a test's parameters.
_ENTRY = re.compile(r"\s*([^#\s](?:\[[^\]]*\]|[^#]|(?<=\S)#)*+)")


class TextList(ListIdiom):
    SUFFIXES = (".txt", ".lst", ".list")

    def find_entries(self, file_platforms: list[str]) -> Iterator[SkipLocation]:
        for number, line, group in grouped_lines(self.source):
            if found := _ENTRY.match(line):
                test = found[1].strip()
                reason = comment_text(line[found.end() :]) or group.reason
                yield from self.entry(test, number, file_platforms, reason=reason, cut=partial(group.cut, number))
