"""What the readers share: each gives a table of the lines that matter, and gets the text between them in bulk."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

from collectors.runners.core.session import MemoryBudget, RunnerSession

Line = re.Match[str]

# What the CI service says when a step is over. No runner's output goes on after it.
STEP_END = (
    r"##\[(?:group\]Run |error\](?:Process completed|The (?:operation|action|job|runner) ))"
    r"|Finished: (?:SUCCESS|FAILURE|UNSTABLE|ABORTED)$|Post job cleanup\.$"
)
# The first lines of the runners that announce themselves.
BANNERS = r"=+ test session starts =|\[==========\] Running |Running tests under Python |Test project "
GATE = "flakewarden gate: "


class LineRules:
    """Patterns for the start of a line, by name. A line that matches `x` goes to the reader's `on_x`.

    `first` holds every character that such a line can start with, for speed where most lines match nothing.
    """

    def __init__(self, first: str = "", /, **patterns: str) -> None:
        self._guard = f"(?=[{first}])" if first else ""
        self._patterns = patterns

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        # The naming group comes last, so that a branch is still dismissed by its first character.
        branches = "|".join(f"(?:{pattern})(?P<{name}>)" for name, pattern in self._patterns.items())
        return re.compile(rf"\n{self._guard}(?:{branches}).*", re.M)


class ClippedText:
    """The start and the end of a text of any length."""

    def __init__(self, head: int = 32_000, tail: int = 96_000) -> None:
        self._head, self._head_room = "", head
        self._tail: deque[str] = deque()
        self._tail_size, self._tail_room = 0, tail

    def add(self, text: str) -> None:
        if (room := self._head_room - len(self._head)) > 0:
            self._head += text[:room]
            text = text[room:]
        if text:
            self._tail.append(text[-self._tail_room :])
            self._tail_size += len(self._tail[-1])
            while self._tail_size - len(self._tail[0]) >= self._tail_room:
                self._tail_size -= len(self._tail.popleft())

    def __str__(self) -> str:
        tail = "".join(self._tail)
        if len(tail) >= self._tail_room:  # something was left out, so the first line is not whole
            tail = "\n[...]" + tail[max(tail.find("\n"), 0) :]
        return self._head + tail


class OutputStream(Protocol):
    """Output that may hold runs of any runner."""

    def feed(self, text: str) -> None: ...

    def close(self, ending: str = "") -> None: ...

    @property
    def afterword(self) -> str: ...


@dataclass(frozen=True, slots=True)
class ReaderContext:
    budget: MemoryBudget
    emit: Callable[[RunnerSession], None]
    nested: Callable[[Callable[[RunnerSession], None]], OutputStream]  # for a runner that starts other runners
    preamble: str  # the lines just before the run, where the command may be echoed


class Reader:
    """Reads one run, from one of its runner's openings to the line that ends it."""

    name: ClassVar[str]
    has_epilogue: ClassVar[bool] = False  # whether the runner itself prints more after its closing line
    rules: LineRules

    def __init__(self, context: ReaderContext) -> None:
        self.context = context
        self.budget = context.budget
        self.run = RunnerSession(self.name, context.budget)
        self.done = False
        self._hands_back = False

    def feed(self, text: str, position: int) -> int:
        """Reads on until the run or the text ends, and gives the position there."""
        while not self.done and position < len(text):
            line = self.rules.pattern.search(text, position)
            start = line.start() if line else len(text)
            if start > position:
                self.between(text[position:start])
            if line is None:
                return start
            self._hands_back = False
            getattr(self, f"on_{line.lastgroup}")(line)
            position = start if self._hands_back else line.end()
        return position

    def between(self, text: str) -> None:
        """Lines that match no rule."""

    def finish(self, ending: str) -> None:
        """Completes `self.run`. `ending` is what was said from outside about how it ended."""

    def close(self, ending: str = "") -> None:
        self.done = True
        self.finish(ending)
        self.context.emit(self.run)

    def on_foreign(self, line: Line) -> None:
        """The line is no part of this run, which is therefore over."""
        self._hands_back = True
        self.close(line[0])
