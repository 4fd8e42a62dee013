"""Finds the runs in a stream of output, and gives each to its runner's reader.

One reader at a time has the stream, so nothing that a test prints inside a run can start another.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from collectors.runners.acl import AclReader
from collectors.runners.bazel import BazelReader
from collectors.runners.catch2 import Catch2Reader
from collectors.runners.ctest import CtestReader
from collectors.runners.gtest import GtestReader
from collectors.runners.pytest.reader import PytestReader
from collectors.runners.reader import STEP_END, Context, Reader
from collectors.runners.run import Budget, Run
from collectors.runners.surefire import SurefireReader
from collectors.runners.unittest import UnittestReader

READERS: tuple[type[Reader], ...] = (
    PytestReader,
    UnittestReader,
    GtestReader,
    Catch2Reader,
    SurefireReader,
    AclReader,
    CtestReader,
    BazelReader,
)

# Labels that tell apart the lines of things that run side by side. Each kind counts only once a run opens under it.
LABELS = (
    r"\[(?!(?:INFO|WARN|WARNING|ERROR|DEBUG|Pipeline|gw\d+)\]|[ =-]|\d+[/%])[^\]\n]{1,120}+\](?: +\|)?",  # Jenkins, act
    r"[\w.-]{1,80}+ {1,60}+\|",  # Docker Compose
    r"\d{1,6}+:",  # ctest
)
_DEEPEST = 4
_MOST_STAGES = 1000
_PREAMBLE = 4096


@cache
def _openings() -> re.Pattern[str]:
    runs = "|".join(f"(?:{reader.opening})(?P<r{number}>)" for number, reader in enumerate(READERS))
    return re.compile(rf"\n(?P<label>(?:(?:{'|'.join(LABELS)}) ){{1,2}})??(?:{runs})", re.M)


class Scanner:
    def __init__(
        self,
        budget: Budget,
        emit: Callable[[Run], None],
        outside: Callable[[str], None] = lambda text: None,
        depth: int = 0,
    ) -> None:
        """`outside` gets the text that belongs to no run."""
        self._budget, self._emit, self._outside, self._depth = budget, emit, outside, depth
        self._reader: Reader | None = None
        self._preamble = ""
        self._label: re.Pattern[str] | None = None
        self._stages: dict[str, Scanner] = {}
        self._ending = ""

    def feed(self, text: str) -> None:
        if self._label:
            text = self._feed_stages(self._label, text)
        position = 0
        while position < len(text):
            if self._reader is None:
                opening = _openings().search(text, position) if self._depth < _DEEPEST else None
                self._pass_over(text[position : opening.start() if opening else len(text)])
                if opening is None:
                    return
                position = opening.start()
                if opening["label"] and not self._label:
                    self._label = _label_pattern(opening["label"])
                    self.feed(text[position:])
                    return
                position = self._open(opening, text)
            else:
                position = self._reader.feed(text, position)
            if self._reader and self._reader.done:
                self._reader = None

    def close(self, ending: str = "") -> None:
        for stage in self._stages.values():
            stage.close(ending or self._ending)
        if self._reader:
            self._reader.close(ending)
        self._reader, self._stages = None, {}

    def _open(self, opening: re.Match[str], text: str) -> int:
        position = opening.start()
        if not opening["label"]:
            context = Context(self._budget, self._emit, self._nested, self._preamble)
            self._reader = READERS[int(str(opening.lastgroup)[1:])](context)
            self._preamble = ""
            position = self._reader.feed(text, position)
        if position == opening.start():  # nobody took the line
            position = text.find("\n", position + 1)
        return position if position >= 0 else len(text)

    def _nested(self, emit: Callable[[Run], None]) -> "Scanner":
        return Scanner(self._budget, emit, self._outside, self._depth + 1)

    def _pass_over(self, text: str) -> None:
        if text:
            self._outside(text)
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
            stage.feed("\n" + "\n".join(own))
            if len(self._stages) < _MOST_STAGES or name in self._stages:
                self._stages[name] = stage
            else:
                stage.close()
        return "".join(parts[::3])


def _label_pattern(example: str) -> re.Pattern[str]:
    kind = next(label for label in LABELS if re.match(f"{label} ", example))
    return re.compile(rf"\n({kind})(?: |$)(.*)", re.M)
