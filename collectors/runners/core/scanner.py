"""Finds the runs in a stream of output, and gives each to its runner's reader.

One reader at a time has the stream, so nothing that a test prints inside a run can start another.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib import import_module

from collectors.logs.prefixes import without_stamps
from collectors.runners.core.reader import GATE, STEP_END, Reader, ReaderContext
from collectors.runners.core.session import MemoryBudget, RunnerSession
from collectors.runners.registry import LABELS, RUNNERS

_DEEPEST = 4
_MAX_STAGES = 200
_PREAMBLE = 4096
# What a runner, or the CI service, prints after any closing line.
_USUAL_AFTERWORD = (
    rf"{STEP_END}|{GATE}|={{70}}|assertions: | +YOU HAVE \d+ DISABLED|Generating XML reports|Generated XML report"
)


@cache
def _openings() -> re.Pattern[str]:
    branches = [
        f"{opening}(?P<r{runner}_{at}>)"
        for runner, each in enumerate(RUNNERS)
        for at, opening in enumerate(each.openings)
    ]
    return re.compile("\\n(?:" + "|".join(branches) + ")", re.M)


@cache
def _labels() -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(rf"\n({label})(?: |$)(.*)", re.M) for label in LABELS)


class LogScanner:
    def __init__(
        self,
        budget: MemoryBudget,
        emit: Callable[[RunnerSession], None],
        outside: Callable[[str], None] = lambda text: None,
        depth: int = 0,
    ) -> None:
        """`outside` gets the text that belongs to no run."""
        self._budget, self._emit, self._outside, self._depth = budget, emit, outside, depth
        self._reader: Reader | None = None
        self._preamble = ""
        self._label: re.Pattern[str] | None = None
        self._stages: dict[str, LogScanner] = {}
        self._ending = ""
        self._expects_silence = False
        self.afterword = ""  # the first unusual line after the last run's closing line

    def feed(self, text: str) -> None:
        if self._label:
            text = self._feed_stages(self._label, text)
        position = 0
        while position < len(text):
            if self._reader:
                position = self._reader.feed(text, position)
            else:
                opening = _openings().search(text, position) if self._depth < _DEEPEST else None
                idle = text[position : opening.start() if opening else len(text)]
                if not self._label and self._depth < _DEEPEST and (label := _label_of_a_run(idle)):
                    self._label = label
                    self.feed(text[position:])
                    return
                self._pass_over(idle)
                position = self._open(opening, text) if opening else len(text)
            if self._reader and self._reader.done:
                self._reader = None

    def close(self, ending: str = "") -> None:
        for stage in self._stages.values():
            stage.close(ending or self._ending)
        if self._reader:
            self._reader.close(ending)
        self._reader, self._stages = None, {}

    def _open(self, opening: re.Match[str], text: str) -> int:
        runner = RUNNERS[int(str(opening.lastgroup)[1:].partition("_")[0])]
        reader: type[Reader] = getattr(import_module(f"collectors.runners.{runner.module}"), runner.reader)
        self._reader = reader(ReaderContext(self._budget, self._emit, self._nested, self._preamble))
        self._preamble, self.afterword = "", ""
        self._expects_silence = not reader.has_epilogue
        position = self._reader.feed(text, opening.start())
        if position == opening.start():  # nobody took the line
            position = text.find("\n", position + 1)
        return position if position >= 0 else len(text)

    def _nested(self, emit: Callable[[RunnerSession], None]) -> "LogScanner":
        return LogScanner(self._budget, emit, self._outside, self._depth + 1)

    def _pass_over(self, text: str) -> None:
        if text:
            self._outside(text)
            if self._expects_silence and not self.afterword:
                unusual = re.search(rf"\n(?!{_USUAL_AFTERWORD})[^\S\n]*+(\S.{{0,200}})", text)
                self.afterword = unusual[1] if unusual else ""
            self._preamble = (self._preamble + text[-_PREAMBLE:])[-_PREAMBLE:]
            if self._stages and re.search(rf"(?m)\n(?:{STEP_END})", self._preamble):
                self._ending = self._preamble

    def _feed_stages(self, label: re.Pattern[str], text: str) -> str:
        """Gives each labelled line to its own stage, and returns the others."""
        parts = label.split(text)
        lines = defaultdict(list)
        for name, line in zip(parts[1::3], parts[2::3], strict=True):
            lines[name].append(line)
        for name, own in lines.items():
            stage = self._stages.get(name) or self._nested(self._emit)
            stage.feed(without_stamps("\n" + "\n".join(own)))
            if len(self._stages) < _MAX_STAGES or name in self._stages:
                self._stages[name] = stage
            else:
                stage.close()
        return "".join(parts[::3])


def _label_of_a_run(text: str) -> re.Pattern[str] | None:
    """The kind of label under which a run opens in this text, if one does, perhaps behind a second label."""
    for label in _labels():
        if own := label.findall(text):
            lines = without_stamps("".join("\n" + line for _, line in own))
            inner = ("".join("\n" + line for _, line in second.findall(lines)) for second in _labels())
            if _openings().search(lines) or any(map(_openings().search, inner)):
                return label
    return None
