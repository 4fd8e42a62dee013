"""Cutting pieces out of a text, along with the separators, spaces and lines that only they needed."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.sourcecode.text import SourceFile, Splice, splice

Span = tuple[int, int]

_SPACES = re.compile(r"[ \t]*")


@dataclass(frozen=True)
class SeparatedItems:
    """Items with separators between them: elements, arguments, operands."""

    items: Sequence[Span]  # each with its own parentheses
    separators: Sequence[Span]  # the one after each item; the last item may have none
    may_trail: bool = True  # a separator may follow the last item
    lone_comma: bool = False  # a tuple: a single item needs one


class Cuts:
    """Collects the edits of one text. Cuts may overlap, and an edit inside a cut goes with it."""

    def __init__(self, source: SourceFile, comment: str = "#") -> None:
        self.source = source
        self.text = source.text
        self._comment = comment
        self._tidy: list[Span] = []
        self._exact: list[Splice] = []

    def cut(self, start: int, end: int) -> None:
        """A line that is left empty goes too, with its trailing comment."""
        self._tidy.append((start, end))

    def replace(self, start: int, end: int, new: str = "") -> None:
        self._exact.append(Splice(start, end, new))

    def cut_lines(self, first: int, last: int) -> None:
        """Lines count from 1."""
        self.replace(self.source.line_starts[first - 1], self.source.line_starts[last])

    def drop(self, series: SeparatedItems, doomed: Collection[int]) -> None:
        count = len(series.items)
        needs_comma = series.lone_comma and len(doomed) == count - 1
        for is_doomed, group in groupby(range(count), key=doomed.__contains__):
            run = list(group)
            if is_doomed and run[-1] == count - 1:
                self._drop_last(series, run[0], needs_comma)
            elif is_doomed:
                self._drop_inner(series, run[0], run[-1])
        if needs_comma and count - 1 not in doomed and len(series.separators) < count:
            self.replace(series.items[-1][1], series.items[-1][1], ",")

    def _drop_inner(self, series: SeparatedItems, first: int, last: int) -> None:
        start, following = series.items[first][0], series.items[last + 1][0]
        if first == 0 and not self.starts_line(start) and not self._has_comment(start, following):
            self.replace(start, following)
            return
        separators = series.separators[first : last + 1]
        if first and self.starts_line(series.separators[first - 1][0]) and self.starts_line(separators[-1][0]):
            separators = series.separators[first - 1 : last]  # operators lead their lines here
        self._cut_tokens([*series.items[first : last + 1], *separators])

    def _drop_last(self, series: SeparatedItems, first: int, needs_comma: bool) -> None:
        tokens = [*series.items[first:], *series.separators[first:]]
        trails = len(series.separators) == len(series.items)
        end = max(tokens)[1]
        if first == 0:
            self._cut_tokens(tokens)
            return
        kept_end = series.items[first - 1][1]
        if (self.ends_line(end) and "\\" not in self.text[kept_end:end]) or self._has_comment(kept_end, end):
            keeps = needs_comma or (series.may_trail and (trails or self.starts_line(series.items[first][0])))
            self._cut_tokens(tokens if keeps else [series.separators[first - 1], *tokens])
        else:
            self.replace(kept_end, series.items[-1][1], "," if needs_comma and not trails else "")

    def _cut_tokens(self, tokens: Sequence[Span]) -> None:
        for start, end in tokens:
            spaces = _SPACES.match(self.text, end)
            assert spaces
            self.cut(start, end if self.ends_line(end) else spaces.end())

    def _has_comment(self, start: int, end: int) -> bool:
        between = self.text[start:end]
        return any(self._comment in line for line in between.splitlines()[:-1]) if between else False

    def line_of(self, offset: int) -> int:
        return self.source.line_at(offset)

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.source.line_starts[self.line_of(offset) - 1] : offset].strip()

    def ends_line(self, offset: int) -> bool:
        rest = self.text[offset : self.source.line_starts[self.line_of(offset)]].strip()
        return not rest or rest.startswith(self._comment)

    def apply(self) -> str:
        tidied = [self._widen(cut) for cut in _merged([Splice(*span) for span in self._tidy])]
        cuts: list[Splice] = []
        for cut in _merged([*tidied, *(one for one in self._exact if not one.new)]):
            *apart, last = _merged([*cuts[-1:], cut])  # the last cut may have grown to meet this one
            cuts[-1:] = [*apart, self._close_gap(last)]
        starts = [cut.start for cut in cuts]

        def is_cut(one: Splice) -> bool:
            index = bisect_right(starts, one.start) - 1
            return index >= 0 and one.start < cuts[index].end and (one.start, one.end) != (starts[index],) * 2

        return splice(self.text, [*cuts, *(one for one in self._exact if one.new and not is_cut(one))])

    def _widen(self, cut: Splice) -> Splice:
        if not self.ends_line(cut.end):
            return cut
        line_start = self.source.line_starts[self.line_of(cut.start) - 1]
        if self.starts_line(cut.start):
            return Splice(line_start, self.source.line_starts[self.line_of(cut.end)])
        return Splice(line_start + len(self.text[line_start : cut.start].rstrip()), cut.end)

    def _close_gap(self, cut: Splice) -> Splice:
        """Where whole lines go, the blank lines on both sides would add up."""
        lines, starts = self.source.lines, self.source.line_starts
        first, after = bisect_right(starts, cut.start) - 1, bisect_right(starts, cut.end) - 1
        if (starts[first], starts[after]) != (cut.start, cut.end) or first == after:
            return cut
        above = below = 0
        while above < first and lines[first - above - 1].isspace():
            above += 1
        while after + below < len(lines) and lines[after + below].isspace():
            below += 1
        if after == len(lines) and not self.text.endswith(("\n", "\r")):
            return Splice(len(self.text[: cut.start].rstrip("\r\n")), cut.end)
        opens_block = first == 0 or lines[first - 1].rstrip().endswith((":", "{"))
        return Splice(cut.start, starts[after + (below if opens_block else min(above, below))])


def _merged(cuts: list[Splice]) -> list[Splice]:
    merged: list[Splice] = []
    for cut in sorted(cuts):
        if merged and cut.start <= merged[-1].end:
            merged[-1] = Splice(merged[-1].start, max(merged[-1].end, cut.end))
        else:
            merged.append(cut)
    return merged
