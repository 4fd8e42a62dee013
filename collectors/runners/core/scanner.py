"""Finds the runs in a stream of output, and gives each to its runner's reader.

One reader at a time has the stream, so nothing that a test prints inside a run can start another.
"""

import re
from collections.abc import Callable, Iterator

from collectors.lazy_pattern import LazyPattern
from collectors.logs.framing import without_annotations
from collectors.logs.prefixes import Prefix, Stream
from collectors.logs.stamps import Stamps
from collectors.runners.core.margin import Margin
from collectors.runners.core.openings import OpeningFinder, PrefixedOpening, prefix_of, reader_of
from collectors.runners.core.reader import GATE, STEP_END, Emit, Reader, ReaderContext
from collectors.runners.core.session import MemoryBudget, RunnerSession
from collectors.runners.core.stages import Stages

MAX_DEPTH = 4  # of prefixes and runners inside one another
MAX_PREAMBLE = 4096  # characters
# So much is held back at the end of a block, until the next shows whether a line's prefix is real.
_MAX_DOUBTED_LINES = 70
_MAX_DOUBTED = 16_384  # characters

# What a runner, or the CI service, prints after any closing line.
_USUAL_AFTERWORD = (
    rf"{STEP_END}|{GATE}|={{70}}|assertions: | +YOU HAVE \d+ DISABLED|Generating XML reports|Generated XML report"
)
_UNUSUAL_LINE = LazyPattern(rf"\n(?!{_USUAL_AFTERWORD})[^\S\n]*+(\S.{{0,200}})")
_HEAD_OF_A_COMMIT = LazyPattern(r"\n(?:Author|Date|CommitDate): .*+\s*+\Z")
_STEP_END_LINE = LazyPattern(rf"\n(?:{STEP_END})", re.M)


class LogScanner:
    """Takes a log block by block. `emit` gets each run that has ended, and `outside` the text that belongs to none.

    Where a run opens behind a prefix, the lines that have this prefix get a scanner of their own.
    """

    def __init__(self, budget: MemoryBudget, emit: Emit, outside: Callable[[str], None], depth: int = 0) -> None:
        self._budget = budget
        self._emit = emit
        self._outside = outside
        self._depth = depth
        self._reader: Reader | Margin | None = None
        self._preamble = ""  # the last text outside a run
        self._doubted = ""  # the end of that, from a prefixed opening that later lines may yet confirm
        self._finder = OpeningFinder()
        self._stamps = Stamps()
        self._stages = Stages()
        self._ending = ""  # what the CI service said at the end of the step, which has no stage's label
        self._expects_silence = False
        self.afterword = ""  # the first unusual line after the last run's closing line

    @property
    def is_in_a_run(self) -> bool:
        return self._reader is not None

    def feed(self, text: str) -> None:
        text = without_annotations(self._stamps.strip(text))
        text = self._doubted + self._stages.feed(text)
        self._doubted = ""
        self._read(text, is_last=False)

    def close(self, ending: str = "") -> None:
        """Ends the runs that are still open. `ending` is what was said from outside about how they ended."""
        self._read(self._doubted, is_last=True)
        self._doubted = ""
        self._stages.close(ending or self._ending)
        if self._reader:
            self._reader.close(ending)
        self._reader = None

    def _read(self, text: str, is_last: bool) -> None:
        position = 0
        while position < len(text):
            if self._reader is None:
                text, position = self._look_for_run(text, position, is_last)
                continue
            position = self._reader.feed(text, position)
            if self._reader.done:
                self._end_reader()
        self._finder.forget()

    def _end_reader(self) -> None:
        if isinstance(self._reader, Margin):
            self.afterword = self._reader.afterword
        self._reader = None

    def _look_for_run(self, text: str, position: int, is_last: bool) -> tuple[str, int]:
        """Passes over the text up to the next run, and starts to read that.

        Gives the text to go on with, which lacks the lines of any new stages, and the position in it.
        """
        if self._depth >= MAX_DEPTH:
            self._pass_over(text[position:])
            return text, len(text)
        opening = self._finder.next_opening(text, position)
        end = opening.start() if opening else len(text)
        prefixed_lines = self._finder.prefixed_openings(text, position, end)
        for prefixed in prefixed_lines:
            prefix = self._learn(prefixed, text)
            if prefix:
                return self._follow(prefix, prefixed, prefixed_lines, text, position)
            if not is_last and not opening and _is_near_the_end(text, prefixed.position):
                self._pass_over(text[position : prefixed.position])
                self._doubted = text[prefixed.position :]
                return text, len(text)
        self._pass_over(text[position:end])
        if opening is None:
            return text, len(text)
        return text, self._start_run(opening, text)

    def _follow(
        self, prefix: Prefix, first: PrefixedOpening, later: Iterator[PrefixedOpening], text: str, position: int
    ) -> tuple[str, int]:
        """Starts to read the lines that have a new prefix. Gives what `_look_for_run` does."""
        stamp = self._stamps.learn(first.line, text)
        if stamp:  # what stands behind it is learnt next
            self._preamble = stamp.strip(self._preamble)
            return self._stages.feed(stamp.strip(text[position:])), 0
        if not prefix.has_labels:
            return text, self._start_margin(prefix, text, position, first.position)
        self._add_stage(prefix, first.line)
        for prefixed in later:  # all at once, since each split is a pass over the text
            if not self._stages.has(prefixed.line) and self._learn(prefixed, text) == prefix:
                self._add_stage(prefix, prefixed.line)
        return self._stages.feed(text[position:]), 0

    def _learn(self, prefixed: PrefixedOpening, text: str) -> Prefix | None:
        if not self._budget.allows_a_prefix():
            return None
        if prefixed.position > MAX_PREAMBLE:
            return prefix_of(prefixed, text)
        # Its neighbours may be in the block before.
        moved = prefixed._replace(position=prefixed.position + len(self._preamble))
        return prefix_of(moved, self._preamble + text)

    def _add_stage(self, prefix: Prefix, line: str) -> None:
        stream = prefix.stream_of(line) or ()
        if self._stages.has_room_for(prefix):
            self._stages.add(prefix, stream, self._behind_a_prefix(prefix, stream), self._preamble)
        else:
            self._budget.has_too_many_prefixes = True  # and so no more are learnt

    def _start_margin(self, prefix: Prefix, text: str, position: int, opening: int) -> int:
        start = prefix.start_of_lines(text, opening, earliest=position)
        self._pass_over(text[position:start])
        if _HEAD_OF_A_COMMIT.search(self._preamble[-300:]):  # a message of `git log`, which may quote a failure
            return prefix.end_of_lines(text, start)
        inner = self._behind_a_prefix(prefix, ())
        inner._preamble = prefix.strip(self._preamble)
        self._reader = Margin(prefix, inner)
        self._preamble = ""
        self._expects_silence = False
        return start

    def _start_run(self, opening: re.Match[str], text: str) -> int:
        reader_class = reader_of(opening)
        reader = reader_class(ReaderContext(self._budget, self._emit, self._nested, self._preamble))
        self._preamble = ""
        self.afterword = ""
        self._expects_silence = not reader_class.has_epilogue
        position = reader.feed(text, opening.start())
        if not reader.done:
            self._reader = reader
        if position != opening.start():
            return position
        # The reader did not take the line. It is skipped, or it would open a run again and again.
        next_line = text.find("\n", position + 1)
        return next_line if next_line >= 0 else len(text)

    def _nested(self, emit: Emit) -> "LogScanner":
        return LogScanner(self._budget, emit, self._outside, self._depth + 1)

    def _behind_a_prefix(self, prefix: Prefix, stream: Stream) -> "LogScanner":
        def emit(run: RunnerSession) -> None:
            run.prefix = f"{prefix.source}{stream}{run.prefix}"
            run.rank = run.rank or prefix.rank_of(stream)
            self._emit(run)

        return self._nested(emit)

    def _pass_over(self, text: str) -> None:
        if not text:
            return
        self._outside(text)
        if self._expects_silence and not self.afterword:
            unusual = _UNUSUAL_LINE.search(text)
            self.afterword = unusual[1] if unusual else ""
        self._preamble = (self._preamble + text[-MAX_PREAMBLE:])[-MAX_PREAMBLE:]
        if self._stages and _STEP_END_LINE.search(self._preamble):
            self._ending = self._preamble


def _is_near_the_end(text: str, position: int) -> bool:
    return len(text) - position < _MAX_DOUBTED and text.count("\n", position) <= _MAX_DOUBTED_LINES
