"""CppUnit's text outputter and compiler outputter.

Both list the failures after the last test: the first below its counts, and the second above them. Passes are named
only by the brief progress listener.
"""

import re

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import FOREIGN, MAX_NAME_LENGTH, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import MAX_FAILURES, UNEXPLAINED

_PROGRESS = r"[A-Za-z_]\w*+(?:::\w++)++ : (?:OK|assertion|error)$"
_ALL_PASSED = r"OK \(\d{1,9}(?: tests?)?\)$"
_TEXT_COUNTS = r"Run:  \d{1,9}   Failures: \d{1,9}   Errors: \d{1,9}$"
_COMPILER_COUNTS = r"Run: \d{1,9}   Failure total: \d{1,9}   Failures: \d{1,9}   Errors: \d{1,9}$"
_TEXT_ENTRY = r"\d{1,9}\) test: (?P<numbered>.*?) \([FE]\)(?: |$)"
_COMPILER_PLACE = r"(?:\S.{0,500}?[:(]\d{1,9}\)?(?: : error )?:|##Failure Location unknown## :) ?(?:Assertion|Error)$"
_PLACE_AT_END = LazyPattern(rf"\n{_COMPILER_PLACE}")
_USUAL_TITLE = r"(?:[a-z ]*assertion failed|forced failure|uncaught exception|(?:un)?expected exception|setUp\(\))"


class CppUnitReader(Reader):
    name = "cppunit"
    landmarks = (" Failures: ",)
    openings = (
        _PROGRESS,
        _TEXT_COUNTS,
        _COMPILER_COUNTS,
        rf"Test name: \S.*+\n{_USUAL_TITLE}",
        rf"\..*+\n\n\n?{_ALL_PASSED}",  # with the dots, since JUnit's own console ends in the same words
    )

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        place = _PLACE_AT_END.search(context.preamble[-600:])
        self._place = place[0] if place else ""  # the compiler outputter prints it before the test's name
        self._test: str | None = None  # whose failure is being read
        self._text = ClippedText()
        self._failures: dict[str, list[Failure]] = {}
        self._entries = 0  # a test whose tear-down fails too has two
        self._counts: dict[str, int] | None = None

    def between(self, text: str) -> None:
        if self._test is not None:
            self._text.add(text)

    def on_progress(self, line: Line) -> None:
        if self._entries:  # of the next program
            self.on_foreign(line)
            return
        test, _, word = line[0].strip().rpartition(" : ")
        if word == "OK":
            self.run.passed.add([test[:MAX_NAME_LENGTH]])
        elif len(self._failures) < MAX_FAILURES:
            self._failures.setdefault(test[:MAX_NAME_LENGTH], [])

    def on_place(self, line: Line) -> None:
        self._end_entry()
        self._place = line[0]

    def on_name(self, line: Line) -> None:
        self._start_entry(line["named"], self._place + line[0])
        self._place = ""

    def on_numbered_entry(self, line: Line) -> None:
        self._start_entry(line["numbered"], line[0])
        if self._counts and self._entries >= _failures_in(self._counts):
            self.rules = _LAST_ENTRY

    def on_text_counts(self, line: Line) -> None:
        if self._counts:  # of the next program
            self.on_foreign(line)
        else:
            self._counts = _counts_in(line[0])

    def on_compiler_counts(self, line: Line) -> None:
        if self._counts:
            self.on_foreign(line)
            return
        self._counts = _counts_in(line[0])
        self.close()

    def on_all_passed(self, line: Line) -> None:
        if self._counts or self._failures:
            self.on_foreign(line)
            return
        self._counts = {"Run": int(re.findall(r"\d+", line[0])[0])}
        self.close()

    def on_end_of_last_entry(self, line: Line) -> None:
        self.close()

    def finish(self, ending: str) -> None:
        self._end_entry()
        run = self.run
        for test, failures in self._failures.items():
            run.fail_once(test, failures or [UNEXPLAINED])
        if self._counts is None:
            run.cut_short()
            return
        counted = _failures_in(self._counts)
        read = sum(len(failures) or 1 for failures in self._failures.values())
        run.check_failures(counted, read)
        run.passed.fill_to(self._counts["Run"] - len(run.failed) - run.unnamed_failed)
        run.cover_whole_suite()

    def _start_entry(self, test: str, heading: str) -> None:
        self._end_entry()
        self._entries += 1
        self._test = test.strip()[:MAX_NAME_LENGTH]
        self._text.add(heading)

    def _end_entry(self) -> None:
        if self._test and self.budget.has_room_for_failures:
            text = str(self._text).partition("\nFailures !!!")[0]
            self._failures.setdefault(self._test, []).append(self.budget.failure(text))
        self._test = None
        self._text = ClippedText()


_RULES = LineRules(
    (_PROGRESS, CppUnitReader.on_progress),
    (_COMPILER_PLACE, CppUnitReader.on_place),
    (r"Test name: (?P<named>.*)", CppUnitReader.on_name),
    (_TEXT_ENTRY, CppUnitReader.on_numbered_entry),
    (_TEXT_COUNTS, CppUnitReader.on_text_counts),
    (_COMPILER_COUNTS, CppUnitReader.on_compiler_counts),
    (_ALL_PASSED, CppUnitReader.on_all_passed),
    (FOREIGN, CppUnitReader.on_foreign),
)
_LAST_ENTRY = LineRules(
    (r"$", CppUnitReader.on_end_of_last_entry),
    (FOREIGN, CppUnitReader.on_foreign),
)


def _counts_in(line: str) -> dict[str, int]:
    return {word: int(number) for word, number in re.findall(r"(\w+): +(\d+)", line)}


def _failures_in(counts: dict[str, int]) -> int:
    return counts.get("Failures", 0) + counts.get("Errors", 0)
