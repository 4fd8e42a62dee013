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

    @property
    def has_trailing_separator(self) -> bool:
        return len(self.separators) == len(self.items)


class Cuts:
    """Collects the edits of one text. Cuts may overlap, and an edit inside a cut goes with it."""

    def __init__(self, source: SourceFile, comment: str = "#") -> None:
        self.source = source
        self.text = source.text
        self._comment = comment
        self._tidy: list[Span] = []
        self._exact: list[Splice] = []

    def cut(self, start: int, end: int) -> None:
        """Deletes a span. A line that is left empty goes too, with its trailing comment."""
        self._tidy.append((start, end))

    def replace(self, start: int, end: int, new: str = "") -> None:
        """Replaces exactly this span."""
        self._exact.append(Splice(start, end, new))

    def cut_lines(self, first: int, last: int) -> None:
        """Deletes whole lines, which count from 1."""
        self.replace(self.source.line_starts[first - 1], self.source.line_starts[last])

    def drop(self, series: SeparatedItems, doomed: Collection[int]) -> None:
        """Deletes the items at these indices, and the separators that are no longer needed."""
        count = len(series.items)
        last_index = count - 1
        needs_comma = series.lone_comma and len(doomed) == count - 1
        for is_doomed, group in groupby(range(count), key=lambda index: index in doomed):
            if not is_doomed:
                continue
            neighbours = list(group)
            if neighbours[-1] == last_index:
                self._drop_last(series, neighbours[0], needs_comma)
            else:
                self._drop_inner(series, neighbours[0], neighbours[-1])
        if needs_comma and last_index not in doomed and not series.has_trailing_separator:
            end = series.items[-1][1]
            self.replace(end, end, ",")

    def starts_line(self, offset: int) -> bool:
        return not self.text[self._line_start(offset) : offset].strip()

    def ends_line(self, offset: int) -> bool:
        """Whether nothing but a comment follows on the line."""
        rest = self.text[offset : self._next_line_start(offset)].strip()
        return not rest or rest.startswith(self._comment)

    def apply(self) -> str:
        """The text with all the edits made."""
        tidy = _merged([Splice(start, end) for start, end in self._tidy])
        deletions = [self._widen(cut) for cut in tidy]
        deletions += [edit for edit in self._exact if not edit.new]

        cuts: list[Splice] = []
        for cut in _merged(deletions):
            *apart, last = _merged([*cuts[-1:], cut])  # the last cut may have grown to meet this one
            cuts[-1:] = [*apart, self._close_gap(last)]

        insertions = [edit for edit in self._exact if edit.new and not _is_inside_a_cut(edit, cuts)]
        return splice(self.text, [*cuts, *insertions])

    def _drop_inner(self, series: SeparatedItems, first: int, last: int) -> None:
        """Deletes neighbouring items that some other item follows."""
        start = series.items[first][0]
        following = series.items[last + 1][0]
        if first == 0 and not self.starts_line(start) and not self._has_comment(start, following):
            self.replace(start, following)  # the following item moves up to the bracket
            return
        separators = series.separators[first : last + 1]
        if first > 0 and self.starts_line(series.separators[first - 1][0]) and self.starts_line(separators[-1][0]):
            separators = series.separators[first - 1 : last]  # operators lead their lines here
        self._cut_tokens([*series.items[first : last + 1], *separators])

    def _drop_last(self, series: SeparatedItems, first: int, needs_comma: bool) -> None:
        """Deletes the items from `first` to the end."""
        tokens = [*series.items[first:], *series.separators[first:]]
        if first == 0:
            self._cut_tokens(tokens)
            return

        kept_end = series.items[first - 1][1]
        end = max(tokens)[1]
        ends_a_line = self.ends_line(end) and "\\" not in self.text[kept_end:end]
        if not ends_a_line and not self._has_comment(kept_end, end):
            # What follows moves up to the last item that stays.
            adds_comma = needs_comma and not series.has_trailing_separator
            self.replace(kept_end, series.items[-1][1], "," if adds_comma else "")
            return

        looks_right_trailing = series.has_trailing_separator or self.starts_line(series.items[first][0])
        keeps_separator = needs_comma or (series.may_trail and looks_right_trailing)
        if not keeps_separator:
            tokens.insert(0, series.separators[first - 1])
        self._cut_tokens(tokens)

    def _cut_tokens(self, tokens: Sequence[Span]) -> None:
        for start, end in tokens:
            spaces = _SPACES.match(self.text, end)
            assert spaces
            self.cut(start, end if self.ends_line(end) else spaces.end())

    def _has_comment(self, start: int, end: int) -> bool:
        ended_lines = self.text[start:end].splitlines()[:-1]
        return any(self._comment in line for line in ended_lines)

    def _line_start(self, offset: int) -> int:
        return self.source.line_starts[self.source.line_at(offset) - 1]

    def _next_line_start(self, offset: int) -> int:
        return self.source.line_starts[self.source.line_at(offset)]

    def _widen(self, cut: Splice) -> Splice:
        """Makes a cut at the end of a line take the spaces before it, or the whole line if nothing else is on it."""
        if not self.ends_line(cut.end):
            return cut
        line_start = self._line_start(cut.start)
        if self.starts_line(cut.start):
            return Splice(line_start, self._next_line_start(cut.end))
        kept = self.text[line_start : cut.start].rstrip()
        return Splice(line_start + len(kept), cut.end)

    def _close_gap(self, cut: Splice) -> Splice:
        """Makes a cut of whole lines take blank ones too, or those on its two sides would add up."""
        lines = self.source.lines
        starts = self.source.line_starts
        first = bisect_right(starts, cut.start) - 1
        after = bisect_right(starts, cut.end) - 1
        is_whole_lines = first != after and starts[first] == cut.start and starts[after] == cut.end
        if not is_whole_lines:
            return cut
        if after == len(lines) and not self.text.endswith(("\n", "\r")):
            # The file had no line end at its end, and gets none.
            return Splice(len(self.text[: cut.start].rstrip("\r\n")), cut.end)

        blank_above = 0
        while blank_above < first and lines[first - blank_above - 1].isspace():
            blank_above += 1
        blank_below = 0
        while after + blank_below < len(lines) and lines[after + blank_below].isspace():
            blank_below += 1

        opens_block = first == 0 or lines[first - 1].rstrip().endswith((":", "{"))
        surplus = blank_below if opens_block else min(blank_above, blank_below)
        return Splice(cut.start, starts[after + surplus])


def _is_inside_a_cut(edit: Splice, cuts: Sequence[Splice]) -> bool:
    """Whether an edit goes with one of the sorted cuts. An insertion just before a cut does not."""
    index = bisect_right(cuts, edit.start, key=lambda cut: cut.start) - 1
    if index < 0:
        return False
    cut = cuts[index]
    is_just_before = edit.start == edit.end == cut.start
    return edit.start < cut.end and not is_just_before


def _merged(cuts: list[Splice]) -> list[Splice]:
    """The cuts in order, with those that touch or overlap made into one."""
    merged: list[Splice] = []
    for cut in sorted(cuts):
        if merged and cut.start <= merged[-1].end:
            merged[-1] = Splice(merged[-1].start, max(merged[-1].end, cut.end))
        else:
            merged.append(cut)
    return merged
