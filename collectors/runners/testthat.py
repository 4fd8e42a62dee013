"""R's testthat 2 and 3: its check and progress reporters, also indented in the output of `R CMD check`.

A test is named `test-file.R::description`. The counts are of expectations, and the passes are not named. A log often
shows one run several times, whole or only its tail, so the reader lasts until the step ends and takes each
failure once.
"""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from collectors.records import Failure, Flaw
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import FOREIGN, Line, LineRules, Reader, ReaderContext

MAX_RUNS = 1000  # in one step

_RULE = "(?:──|--)"
_DOUBLE_RULE = "(?:══|==)"
_FILE = r"[^\s'():#][^'():#\n]{0,300}\.[Rr]"
_PLACE = rf"\((?:'|\"|)(?P<file>{_FILE}):(?P<line>\d{{1,9}})(?::\d+)?['\"]?\)"
_HEADING = (
    rf"(?:{_RULE} )?(?:\d+\. )?(?P<word>Failure|Error|FAILURE|ERROR|Warning|Skip) {_PLACE}: (?P<test>.{{1,2000}})"
)
# testthat 2 has the place last in its check reporter, whose list at the end has no rules, and first in the other.
_OLD_HEADING = (
    rf"(?P<rule>{_RULE} )?\d+\. (?:Failure|Error): (?P<old_test>.{{1,2000}}) "
    rf"\(@(?P<old_file>{_FILE})#(?P<old_line>\d{{1,9}})\)"
)
_OLD_PROGRESS = (
    r"(?P<first_file>test[^\s:]{0,300}\.[Rr]):(?P<first_line>\d{1,9}): "
    r"(?P<old_word>failure|error|warning|skip): (?P<last_test>.{1,2000})"
)
_COUNTS = r"\[ FAIL \d{1,9} \| WARN \d+ \| SKIP \d{1,9} \| PASS \d{1,9} \]"
_OLD_COUNTS = r"OK: \d{1,9} (?:\| )?SKIPPED: \d{1,9} (?:\| WARNINGS: \d+ \| |WARNINGS: \d+ )?FAILED: \d"
_START = r"> test_check\(\"[\w.]+\""
_PROGRESS_HEADER = r" \| (?:F W +S +OK| ?OK F W S) \| Context"
_SCRIPT_FAILED = r"Running the tests in .tests/\S{1,200} failed\."  # R's own words
_OUTSIDE_TESTS = ("(code run outside of `test_that()`)", "(unknown)")


class _Expectation(NamedTuple):
    file: str
    line: str
    test: str


class _Counts(NamedTuple):
    failed: int
    skipped: int
    passed: int


class TestthatReader(Reader):
    __test__ = False  # pytest would take the name for that of a class of tests

    name = "testthat"
    landmarks = ("FAIL",)
    openings = (
        _START,
        _COUNTS,
        rf"\[ {_OLD_COUNTS}",
        _OLD_COUNTS,
        rf"[✔✓v]{_PROGRESS_HEADER}",
        _SCRIPT_FAILED,
        rf"[─-][─-] (?:Failure|Error) \(['\"]?{_FILE}:\d",
        rf"[─-][─-] \d+\. (?:Failure|Error): .{{1,2000}} \(@{_FILE}#\d",
        rf"Failure \(['\"]?{_FILE}:\d",
        rf"Error \(['\"]?test{_FILE}:\d",
        # `R CMD check` indents the output of a test script, and so does rcmdcheck once more.
        rf"   *+(?:{_START}|{_COUNTS}|(?:\[ )?{_OLD_COUNTS}|{_SCRIPT_FAILED}|{_RULE} (?:Failure|Error) \('{_FILE}:\d)",
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._expectation: _Expectation | None = None  # the failed one whose text follows
        self._indent = ""
        self._text = ClippedText()
        self._failures: dict[_Expectation, list[Failure]] = defaultdict(list)  # several, if it is in a loop
        self._times_in_this_list: Counter[_Expectation] = Counter()
        self._counts: dict[_Counts, None] = {}
        self._last_counts: _Counts | None = None  # of the run that is being shown
        self._old_totals: dict[str, int] = {}  # testthat 2's progress reporter gives each a line
        self._awaits_counts = False
        self._has_said_failed = False
        self._has_stopped_early = False
        self._other_output = context.nested(context.emit)  # where another runner may follow

    def between(self, text: str) -> None:
        if self._expectation:
            self._text.add(text.replace(f"\n{self._indent}", "\n"))
        elif not self._awaits_counts:
            self._other_output.feed(text)

    def on_start(self, line: Line) -> None:
        self.on_new_list(line)
        self._last_counts = None
        self._awaits_counts = True

    def on_new_list(self, line: Line) -> None:
        """Takes a line after which failures that were shown already may be shown again."""
        self._end_failure()
        self._times_in_this_list.clear()

    def on_heading(self, line: Line) -> None:
        self._end_failure()
        if line["word"] not in ("Warning", "Skip"):
            test = re.sub(r" (?:─++|--++)$", "", line["test"].rstrip())
            self._begin_failure(line, _Expectation(line["file"], line["line"], test))
            self._awaits_counts = True

    def on_old_heading(self, line: Line) -> None:
        self._end_failure()
        self._begin_failure(line, _Expectation(line["old_file"], line["old_line"], line["old_test"]))
        if line["rule"]:  # else it may be in the list after the counts
            self._awaits_counts = True

    def on_old_progress(self, line: Line) -> None:
        self._end_failure()
        if line["old_word"] in ("failure", "error"):
            self._begin_failure(line, _Expectation(line["first_file"], line["first_line"], line["last_test"].rstrip()))
            self._awaits_counts = True

    def on_rule(self, line: Line) -> None:
        self._end_failure()
        self.between(line[0])  # it may be another runner's

    def on_broken_line(self, line: Line) -> None:
        """Takes a line that starts as one of testthat's, and does not end so."""
        self._end_failure()
        self._awaits_counts = True

    def on_old_total(self, line: Line) -> None:
        self._old_totals[line["total"]] = int(line["number"])
        if line["total"] == "Skipped" and len(self._old_totals) == len(_Counts._fields):
            totals, self._old_totals = self._old_totals, {}
            self.on_new_list(line)
            self._add_counts(_Counts(totals["Failed"], totals["Skipped"], totals["OK"]))

    def on_counts(self, line: Line) -> None:
        self.on_new_list(line)
        numbers = {word: int(number) for word, number in re.findall(r"(FAIL|SKIP|PASS|OK)[A-Z]*:? (\d{1,9})", line[0])}
        self._add_counts(_Counts(numbers["FAIL"], numbers["SKIP"], numbers.get("PASS") or numbers.get("OK", 0)))

    def on_said_failed(self, line: Line) -> None:
        self.on_new_list(line)
        self._last_counts = None
        self._has_said_failed = True

    def on_early_stop(self, line: Line) -> None:
        self._end_failure()
        self._has_stopped_early = True

    def finish(self, ending: str) -> None:
        self._end_failure()
        self._other_output.close(ending)
        run = self.run
        self._add_failures()
        if self._has_stopped_early:
            run.flag(Flaw.STOPPED_EARLY, "testthat stopped at its limit of failures")
        if self._awaits_counts:
            run.cut_short()
        if self._counts:
            failures_read = sum(map(len, self._failures.values()))
            run.check_failures(sum(counts.failed for counts in self._counts), failures_read)
        run.passed.fill_to(sum(counts.passed for counts in self._counts))
        run.skipped.fill_to(sum(counts.skipped for counts in self._counts))
        if self._has_said_failed and not run.has_failures:
            run.flag(Flaw.CUT_SHORT, "R says that a script of tests failed, but the log shows no test that did")
        elif run.failed and not self._counts and not self._awaits_counts:
            run.cut_short()
        run.cover_whole_suite()

    def _add_counts(self, counts: _Counts) -> None:
        """Counts that come again are of the same run. So are those that have only grown, as a progress line's do."""
        self._awaits_counts = False
        last, self._last_counts = self._last_counts, counts
        if last and all(now >= before for now, before in zip(counts, last, strict=True)):
            self._counts.pop(last, None)
        if len(self._counts) >= MAX_RUNS:
            self._awaits_counts = True
        else:
            self._counts[counts] = None

    def _add_failures(self) -> None:
        by_test: dict[str, list[Failure]] = defaultdict(list)
        stopped_file = None
        for (file, _, test), failures in self._failures.items():
            by_test[f"{file}::{test}"] += failures
            if test in _OUTSIDE_TESTS:
                stopped_file = file
        for test, failures in by_test.items():
            self.run.fail_once(test, failures)
        if stopped_file:
            self.run.flag(Flaw.COLLECTION_ERROR, f"{stopped_file} failed outside its tests")

    def _begin_failure(self, line: Line, expectation: _Expectation) -> None:
        heading = line[0].removeprefix("\n")
        self._expectation = expectation
        self._indent = heading[: len(heading) - len(heading.lstrip())]
        self._text.add(heading.lstrip())

    def _end_failure(self) -> None:
        expectation, text = self._expectation, str(self._text)
        self._expectation = None
        self._text = ClippedText()
        if expectation is None:
            return
        if not self.budget.has_room_for_failures:
            self.run.unnamed_failed += 1
            return
        failures = self._failures[expectation]
        position = self._times_in_this_list[expectation]
        self._times_in_this_list[expectation] += 1
        if position >= len(failures):
            failures.append(self.budget.failure(text))
        elif not failures[position].signature.message:  # a list only named it
            failures[position] = self.budget.failure(text)


_RULES = LineRules(
    (rf" *+(?:{_START}|.{_PROGRESS_HEADER})", TestthatReader.on_start),
    (rf" *+{_HEADING}", TestthatReader.on_heading),
    (rf" *+{_OLD_HEADING}", TestthatReader.on_old_heading),
    (_OLD_PROGRESS, TestthatReader.on_old_progress),
    (rf" *+(?:{_COUNTS}|(?:\[ )?{_OLD_COUNTS})", TestthatReader.on_counts),
    (
        rf" *+(?:{_SCRIPT_FAILED}|(?:Error: |! )(?:Test failures|testthat unit tests failed))",
        TestthatReader.on_said_failed,
    ),
    (rf" *+(?:{_DOUBLE_RULE} Terminated early|Maximum number of failures exceeded)", TestthatReader.on_early_stop),
    (
        rf" *+(?:{_DOUBLE_RULE}|{_RULE}) (?:Failed|Results|testthat results|Warnings|Skipped)\b",
        TestthatReader.on_new_list,
    ),
    (r" *+(?:─{20}|-{20}|Execution halted$|(?:1\. )?\.\.\.$)", TestthatReader.on_rule),
    (r"(?P<total>OK|Failed|Skipped): {2,8}(?P<number>\d{1,9})$", TestthatReader.on_old_total),
    (FOREIGN, TestthatReader.on_foreign),
    ("|".join(TestthatReader.openings), TestthatReader.on_broken_line),
)
