"""The base class of the runners' readers. The docstring of `Reader` says how to write one."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

from collectors.runners.core.session import MemoryBudget, RunnerSession

Line = re.Match[str]  # `line[0]` is the whole line, with the newline before it
Rule = tuple[str, Callable[[Any, Line], None]]  # a pattern for the start of a line, and the reader's method for it
Emit = Callable[[RunnerSession], None]  # takes a run that has ended

MAX_NAME_LENGTH = 4096  # characters of a test's name

# What the CI service says when a step is over. No runner's output goes on after it.
STEP_END = (
    r"##\[(?:group\]Run |error\](?:Process completed|The (?:operation|action|job|runner) ))"
    r"|Finished: (?:SUCCESS|FAILURE|UNSTABLE|ABORTED)$|Post job cleanup\.$"
)
# The first lines of the commonest runners, which end any run that was cut short before them. A new runner need not be
# here. If it is added, its first character must be among the `first_characters` of each table that uses this.
BANNERS = r"=+ test session starts =|\[==========\] Running |Running tests under Python |Test project "
GATE = "flakewarden gate: "
# Any line that shows that a run is over, for a runner that starts no others.
FOREIGN = f"{STEP_END}|{GATE}|{BANNERS}"
# The same, for a runner whose first line any script may print. `pytest -q` and unittest have no banner.
FOREIGN_OR_PYTHON = (
    rf"{FOREIGN}|=+ (?:FAILURES|ERRORS|short test summary info) =|"
    rf"[.FEsxX]++ ++\[ *\d+%\]$|={{70}}\n(?=FAIL|ERROR)|Ran \d+ tests? in \d"
)


class LineRules:
    """The lines that matter to a reader. The first rule that matches a line gets it.

    The patterns are joined into one, so no two may use one name for a group. `first_characters` is a character class
    of all that such a line can start with. It is optional, and makes the search quicker where most lines match nothing.
    """

    def __init__(self, *rules: Rule, first_characters: str = "") -> None:
        self._patterns = [pattern for pattern, _ in rules]
        self._handlers = {f"rule{number}": handler for number, (_, handler) in enumerate(rules)}
        self._first_characters = first_characters

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        # The empty group that names a rule comes last, so that a branch is still dismissed by its first character.
        branches = "|".join(f"(?:{pattern})(?P<rule{number}>)" for number, pattern in enumerate(self._patterns))
        guard = f"(?=[{self._first_characters}])" if self._first_characters else ""
        return re.compile(rf"\n{guard}(?:{branches}).*", re.M)

    def handle(self, reader: "Reader", line: Line) -> None:
        """Calls the method of the rule that matched the line."""
        self._handlers[str(line.lastgroup)](reader, line)


class OutputStream(Protocol):
    """Output that may hold runs of any runner."""

    def feed(self, text: str) -> None: ...

    def close(self, ending: str = "") -> None: ...

    @property
    def is_in_a_run(self) -> bool: ...

    @property
    def afterword(self) -> str:
        """The first unusual line after the last run's closing line."""


class ReaderContext(NamedTuple):
    """What the scanner gives to each reader."""

    budget: MemoryBudget
    emit: Emit
    nested: Callable[[Emit], OutputStream]  # for a runner that starts other runners, as CTest and Bazel do
    preamble: str  # the lines just before the run, where the command may be echoed


class Reader:
    """Reads one run of one runner, from a line that opens it to the line that ends it.

    To add a runner, write a subclass in a module of `collectors/runners`, list it in `registry.py`, and test it in
    `tests/collectors/runners`. `acl.py` is a short real one. This is a whole reader:

        class TapReader(Reader):
            name = "tap"
            openings = (r"TAP version 1",)
            landmarks = ("TAP version",)

            def __init__(self, context: ReaderContext) -> None:
                super().__init__(context)
                self.rules = _RULES
                self._has_ended = False

            def on_result(self, line: Line) -> None:
                if line["failed"]:
                    self.run.fail(line["test"], self.budget.failure(line[0]))
                else:
                    self.run.passed.add([line["test"]])

            def on_plan(self, line: Line) -> None:
                self._has_ended = True
                self.close()

            def finish(self, ending: str) -> None:
                if not self._has_ended:
                    self.run.cut_short()


        _RULES = LineRules(
            (r"(?P<failed>not )?ok [0-9]+ - (?P<test>.+)", TapReader.on_result),
            (r"1[.][.][0-9]+$", TapReader.on_plan),
            (FOREIGN, TapReader.on_foreign),
        )

    - The scanner makes a reader when a line outside any run matches one of its `openings`, and feeds it from that line
      on. A log may start anywhere in a run, so list each line that is sure to be this runner's.
    - Text comes in blocks of whole lines, without prefixes or colours, and each line *begins* with its newline.
    - A line that matches a rule goes to that rule's method. All other text goes to `between` in bulk, cut at any line
      end. A runner whose output has several parts sets `self.rules` anew for each.
    - Results go into `self.run`, a `RunnerSession`. Name a test `Suite::test`. `self.budget.failure` turns a failure's
      text into a signature. Keep output in a `ClippedText`, since a log may be of any size.
    - Call `close` at the closing line. It calls `finish`, as does the end of the log or a foreign line. A run that
      did not end well must never look green: there, call `cut_short`, or `check_failures` with the runner's own count.
      `sudden_failure` blames a crash on the test that was running.
    - Set `has_epilogue` if the runner prints more after its closing line. Otherwise such text keeps `gate` red.
      `gate` excuses only the runners that `bot/quarantine/accounts.py` lists, which also has their exit statuses.
    - A failure's message and place come from its assertion family, in `collectors/signatures/families`. With none,
      they are taken from the first lines of its text.
    - `parse` imports every reader, so use `LazyPattern` in place of `re.compile` at the top of the module.
    """

    name: ClassVar[str]
    # Patterns for the start of a line, with no named groups. Every line outside a run is tried against all of them.
    # The engine dismisses a pattern at once only if it starts with a single character or class, hence `==*` for `=+`.
    openings: ClassVar[tuple[str, ...]]
    # Plain words, one in each of the chief openings. Where a line holds one, its prefix is learnt from it. Every byte
    # outside a run is searched for each, so they are few, and shared with other readers where that can be.
    landmarks: ClassVar[tuple[str, ...]] = ()
    has_epilogue: ClassVar[bool] = False  # whether the runner itself prints more after its closing line
    rules: LineRules  # set by the subclass's `__init__`

    def __init__(self, context: ReaderContext) -> None:
        self.context = context
        self.budget = context.budget
        self.run = RunnerSession(self.name, context.budget)
        self.done = False
        self._hands_back = False

    def feed(self, text: str, position: int) -> int:
        """Reads on until the run or the text ends, and gives the position there."""
        while not self.done and position < len(text):
            line = self.rules.pattern.search(text, self.skip_plain_lines(text, position))
            if line is None:
                self.between(text[position:])
                return len(text)
            if line.start() > position:
                self.between(text[position : line.start()])
            self._hands_back = False
            self.rules.handle(self, line)
            position = line.start() if self._hands_back else line.end()
        return position

    def skip_plain_lines(self, text: str, position: int) -> int:
        """Gives the position of the first line that may match a rule, where a reader can tell that without a search."""
        return position

    def between(self, text: str) -> None:
        """Takes lines that match no rule. It must not change `self.rules`."""

    def finish(self, ending: str) -> None:
        """Completes `self.run`. `ending` is what was said from outside about how the run ended."""

    def close(self, ending: str = "") -> None:
        """Ends the run, and hands it on."""
        self.done = True
        self.finish(ending)
        self.context.emit(self.run)

    def hand_back(self) -> None:
        """Has the current line read again: by this reader's new rules, or by the scanner if the run is closed."""
        self._hands_back = True

    def on_foreign(self, line: Line) -> None:
        """Ends the run at a line that is no part of it."""
        self.hand_back()
        self.close(line[0])
