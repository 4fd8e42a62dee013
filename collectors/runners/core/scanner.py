"""Finds the runs in a stream of output, and gives each to its runner's reader.

One reader at a time has the stream, so nothing that a test prints inside a run can start another.
"""

import re
from collections.abc import Callable

from collectors.lazy_pattern import LazyPattern
from collectors.logs.prefixes import without_stamps
from collectors.runners.core.labels import LABELLED_LINES, labelled_text, split_by_label
from collectors.runners.core.reader import GATE, STEP_END, Emit, Reader, ReaderContext
from collectors.runners.core.session import MemoryBudget
from collectors.runners.registry import RUNNERS

MAX_DEPTH = 4  # of labels and runners inside one another
MAX_STAGES = 200
MAX_PREAMBLE = 4096  # characters

# What a runner, or the CI service, prints after any closing line.
_USUAL_AFTERWORD = (
    rf"{STEP_END}|{GATE}|={{70}}|assertions: | +YOU HAVE \d+ DISABLED|Generating XML reports|Generated XML report"
)
_UNUSUAL_LINE = LazyPattern(rf"\n(?!{_USUAL_AFTERWORD})[^\S\n]*+(\S.{{0,200}})")
_STEP_END_LINE = LazyPattern(rf"\n(?:{STEP_END})", re.M)


def _join_openings() -> tuple[LazyPattern, dict[str, type[Reader]]]:
    """Makes one pattern of all openings. Each ends in an empty group, whose name gives its reader."""
    branches = []
    readers: dict[str, type[Reader]] = {}
    for reader in RUNNERS:
        for opening in reader.openings:
            group = f"opening{len(readers)}"
            readers[group] = reader
            branches.append(f"{opening}(?P<{group}>)")
    return LazyPattern(r"\n(?:" + "|".join(branches) + ")", re.M), readers


_OPENING, _READER_BY_GROUP = _join_openings()


class LogScanner:
    """Takes a log block by block. `emit` gets each run that has ended, and `outside` the text that belongs to none.

    Once a run opens under a label, each label of that kind is a stage, which has a scanner of its own.
    """

    def __init__(self, budget: MemoryBudget, emit: Emit, outside: Callable[[str], None], depth: int = 0) -> None:
        self._budget = budget
        self._emit = emit
        self._outside = outside
        self._depth = depth
        self._reader: Reader | None = None
        self._preamble = ""  # the last text outside a run
        self._labelled_line: LazyPattern | None = None
        self._stages: dict[str, LogScanner] = {}
        self._ending = ""  # what the CI service said at the end of the step, which has no stage's label
        self._expects_silence = False
        self.afterword = ""  # the first unusual line after the last run's closing line

    def feed(self, text: str) -> None:
        if self._labelled_line:
            text = self._feed_stages(self._labelled_line, text)
        position = 0
        while position < len(text):
            if self._reader is None:
                position = self._look_for_run(text, position)
                continue
            position = self._reader.feed(text, position)
            if self._reader.done:
                self._reader = None

    def close(self, ending: str = "") -> None:
        """Ends the runs that are still open. `ending` is what was said from outside about how they ended."""
        for stage in self._stages.values():
            stage.close(ending or self._ending)
        self._stages = {}
        if self._reader:
            self._reader.close(ending)
        self._reader = None

    def _look_for_run(self, text: str, position: int) -> int:
        """Passes over the text up to the next run, and starts to read that. Gives the position that it reached."""
        if self._depth >= MAX_DEPTH:
            self._pass_over(text[position:])
            return len(text)
        opening = _OPENING.search(text, position)
        end = opening.start() if opening else len(text)
        before_run = text[position:end]
        if self._labelled_line is None:
            self._labelled_line = _label_of_a_run(before_run)
            if self._labelled_line:
                self.feed(text[position:])  # again, and now stage by stage
                return len(text)
        self._pass_over(before_run)
        if opening is None:
            return len(text)
        return self._start_run(opening, text)

    def _start_run(self, opening: re.Match[str], text: str) -> int:
        reader_class = _READER_BY_GROUP[str(opening.lastgroup)]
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

    def _feed_stages(self, labelled_line: LazyPattern, text: str) -> str:
        """Gives each labelled line to its own stage, and returns the others."""
        texts, unlabelled = split_by_label(labelled_line, text)
        for label, own_text in texts.items():
            stage = self._stages.get(label) or self._nested(self._emit)
            stage.feed(without_stamps(own_text))
            if label in self._stages or len(self._stages) < MAX_STAGES:
                self._stages[label] = stage
            else:
                stage.close()
        return unlabelled


def _label_of_a_run(text: str) -> LazyPattern | None:
    """Finds the kind of label under which a run opens in this text, perhaps behind a second label."""
    for labelled_line in LABELLED_LINES:
        lines = labelled_text(labelled_line, text)
        if lines and _opens_a_run(without_stamps(lines)):
            return labelled_line
    return None


def _opens_a_run(text: str) -> bool:
    if _OPENING.search(text):
        return True
    return any(_OPENING.search(labelled_text(second_label, text)) for second_label in LABELLED_LINES)
