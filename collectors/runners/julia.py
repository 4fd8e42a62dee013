"""Julia's `Test` library, alone or under `Pkg.test`.

A test is a test set, named `Outer::Inner`. A failure names only its innermost set, and the table at the end of each
outermost set gives the rest. That table leaves out the sets inside one that passed, so their checks are unnamed passes.
"""

import re
from collections import defaultdict

from collectors.lazy_pattern import LazyPattern
from collectors.records import WHOLE_SUITE, Failure, Flaw
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import FOREIGN, MAX_NAME_LENGTH, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import MAX_FAILURES, UNEXPLAINED
from collectors.runners.julia_summary import JuliaSummary

_HEADING = r"(?:(?P<set>.{1,1000}?): )??(?:Test Failed|Error During Test)(?: at (?P<place>\S.{0,1000}:\d++))? *+$"
_HEADING_AT_THE_END = LazyPattern(rf"\n{_HEADING}\Z")
_PKG_START = r" Testing Running tests\.\.\."
_TABLE = r"Test Summary: *+\|"
_COUNTED = r"ERROR: (?:LoadError: )*+Some tests did not pass: "
_PKG_FAILED = r"ERROR: (?:LoadError: )?Packages? .{1,500} errored during testing"
_LOAD_ERROR = r"ERROR: LoadError: "
_KINDS_OF_ERROR = (
    r"  Test threw exception$",
    r"  Test threw an exception of type ",
    r"  Got exception outside of a @test$",
    r"  Got an exception of type \S.{0,200} outside of a @test$",
    r"  Expression evaluated to non-Boolean$",
    r" Unexpected Pass$",
)


class JuliaReader(Reader):
    name = "julia"
    landmarks = ("Test Summary:",)
    openings = (
        f"    {_PKG_START}",
        _TABLE,
        _COUNTED,
        _PKG_FAILED,
        _LOAD_ERROR,
        r"Test Failed at \S.{0,1000}:\d++$",
        r"Error During Test at \S.{0,1000}:\d++$",
        r"Error in testset \S.{0,1000}:$",
        # A failure's heading starts with its set's name, which may be anything. These are the lines under it.
        r"  Expression: (?:.*+\n){1,20}?(?:   Evaluated: |    Expected: |Stacktrace:$|ERROR: )",
        *_KINDS_OF_ERROR,
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._has_begun = False
        self._awaits_pkg = False  # whether `Pkg.test` has yet to say how the tests ended
        self._table: JuliaSummary | None = None
        self._set: str | None = None  # of the failure whose text follows
        self._text = ClippedText()
        self._recalled_set: str | None = None  # from a line that repeats a failure, after the table
        self._places: set[str] = set()
        self._unplaced: dict[str, list[Failure]] = defaultdict(list)  # by their innermost set, until a table comes
        self._failures_read = 0
        self._counted_in_tables = 0
        self._counted_in_errors = 0
        self._error = ""  # the first that stopped the tests, other than the count of their failures
        self._other_output = context.nested(context.emit)  # where another runner may follow
        if heading := _HEADING_AT_THE_END.search(context.preamble):
            self.on_heading(heading)

    def between(self, text: str) -> None:
        if self._set is not None:
            self._text.add(text)
        elif not self._awaits_pkg:
            self._other_output.feed(text)

    def on_first_line_of_failure(self, line: Line) -> None:
        if self._set is not None:
            self._text.add(line[0])

    def on_pkg_start(self, line: Line) -> None:
        if self._has_begun:
            self.on_foreign(line)
            return
        self._has_begun = self._awaits_pkg = True

    def on_heading(self, line: Line) -> None:
        self._end_part()
        place = line["place"] or ""
        recalled_set, self._recalled_set = self._recalled_set, None
        if recalled_set and not line["set"] and place in self._places:
            return
        if not recalled_set and len(self._places) < MAX_FAILURES:
            self._places.add(place)
        file_name = re.split(r"[/\\]", place.rpartition(":")[0])[-1]
        self._set = (line["set"] or recalled_set or file_name)[:MAX_NAME_LENGTH]  # outside any set, its file names it
        self._text.add(line[0])

    def on_recall(self, line: Line) -> None:
        self._end_part()
        self._recalled_set = line["recalled"]

    def on_table(self, line: Line) -> None:
        self._end_part()
        self._table = JuliaSummary(line[0])
        self.rules = _TABLE_RULES

    def on_row(self, line: Line) -> None:
        if self._table:
            self._table.add_row(line[0])

    def on_end_of_table(self, line: Line) -> None:
        self._end_part()
        self.hand_back()
        if not (self._awaits_pkg or self._failures_read or self._counted_in_errors or self._error):
            self.close()

    def on_counted(self, line: Line) -> None:
        """Takes a line on standard error, which may come before the output that it counts, or in its middle."""
        self._has_begun = True
        self._counted_in_errors += sum(map(int, re.findall(r"(\d{1,9}) (?:failed|errored)", line[0])))

    def on_error(self, line: Line) -> None:
        self._has_begun = True
        self._end_failure()
        self._error = self._error or line[0].strip().removeprefix("ERROR: ")

    def on_aside(self, line: Line) -> None:
        """Passes over a line that says nothing new."""

    def on_pkg_passed(self, line: Line) -> None:
        self._awaits_pkg = False
        self._error = ""  # it was only printed, by a program that a test started
        self._counted_in_errors = 0
        self.close()

    def on_pkg_failed(self, line: Line) -> None:
        self._awaits_pkg = False
        self._end_part()
        is_explained = self._failures_read or self._counted_in_errors
        if not is_explained or "(" in line[0].rpartition("testing")[2]:  # a signal or an exit code
            self.on_error(line)
        self.close()

    def finish(self, ending: str) -> None:
        self._end_part()
        self._other_output.close(ending)
        run = self.run
        has_no_table = bool(self._unplaced)
        self._fail_unplaced()
        counted = max(self._counted_in_tables, self._counted_in_errors)
        if self._error:
            run.flag(Flaw.STOPPED_EARLY, f"julia stopped at an error: {self._error}")
        elif not self._counted_in_errors and (has_no_table or self._awaits_pkg):
            run.cut_short()
        if counted or not has_no_table:
            run.check_failures(counted, self._failures_read)
        # No set runs after an outermost one that failed.
        if run.passed.unnamed and not run.has_failures and not run.problems:
            run.covered = [WHOLE_SUITE]

    def _end_part(self) -> None:
        self._has_begun = True
        self._end_failure()
        if self._table:
            self._add_table(self._table)
        self._table = None
        self.rules = _RULES

    def _end_failure(self) -> None:
        test_set, text = self._set, str(self._text)
        self._set = None
        self._text = ClippedText()
        if test_set is None:
            return
        self._failures_read += 1
        if test_set and self.budget.has_room_for_failures:
            self._unplaced[test_set].append(self.budget.failure(text))
        else:
            self.run.unnamed_failed += 1

    def _add_table(self, table: JuliaSummary) -> None:
        run = self.run
        if not table.is_readable and not run.problems:
            run.flag(Flaw.CUT_SHORT, "julia's table of results is not whole")
        self._counted_in_tables += table.failed
        for test_set in table.failed_sets():
            waiting = self._unplaced.get(test_set.own_name, [])
            shown = waiting[: test_set.own_failures]
            del waiting[: len(shown)]
            not_shown = test_set.own_failures - len(shown)
            self._failures_read += not_shown
            run.fail_once(test_set.name, shown + [UNEXPLAINED] * min(not_shown, 1))
        self._fail_unplaced()
        passed_sets = table.passed_sets()
        run.passed.add(passed_sets)
        run.passed.unnamed += max(0, table.passed - len(passed_sets))
        run.skipped.unnamed += table.broken

    def _fail_unplaced(self) -> None:
        for test_set, failures in self._unplaced.items():
            self.run.fail_once(test_set, failures)
        self._unplaced.clear()


_RULES = LineRules(
    (f" *{_PKG_START}", JuliaReader.on_pkg_start),
    (_TABLE, JuliaReader.on_table),
    (r"Error in testset (?P<recalled>\S.{0,1000}):$", JuliaReader.on_recall),
    (_COUNTED, JuliaReader.on_counted),
    (_PKG_FAILED, JuliaReader.on_pkg_failed),
    (_LOAD_ERROR, JuliaReader.on_error),
    (r" *+Testing \S++ tests passed", JuliaReader.on_pkg_passed),
    (FOREIGN, JuliaReader.on_foreign),
    ("|".join(("  Expression: ", *_KINDS_OF_ERROR)), JuliaReader.on_first_line_of_failure),
    (_HEADING, JuliaReader.on_heading),
)
_TABLE_RULES = LineRules(
    (_COUNTED, JuliaReader.on_counted),
    (r"in expression starting at ", JuliaReader.on_aside),
    (r"(?!Test Summary:).{1,2000} \| ++(?:\d[\d .ms]*+|No tests.*|None.*)$", JuliaReader.on_row),
    (r"", JuliaReader.on_end_of_table),
)
