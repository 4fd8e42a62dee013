"""Boost.Test's human-readable log and report, before and since version 1.59.

By default it names only the test cases that fail, and counts failed checks, not cases. `--log_level=test_suite` names
every case. `--report_level` puts a table in place of the closing line.
"""

import re

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Flaw
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import sudden_failure
from collectors.runners.core.reader import FOREIGN_OR_PYTHON, MAX_NAME_LENGTH, Line, LineRules, Reader, ReaderContext

MAX_SUITE_DEPTH = 50

_START = r"Running \d{1,9} test cases?\.\.\.$"
_CLOSING = r"\*\*\* (?:No errors detected|\d{1,9} failures? (?:is |are )?detected|[Ee]rrors (?:were )?detected in )"
_TABLE = r'Test (?:module|suite) ".*" (?:(?:has )?(?:passed|failed)|was aborted)(?: with:)?$'
_PLACE = r".{1,1000}?[:(]\d{1,9}\)?: "
_NAME = rf".{{1,{MAX_NAME_LENGTH}}}?"
_ERROR = rf'{_PLACE}(?P<fatal>fatal )?error ?:? in "(?P<failed>{_NAME})": '
_UNIT = rf'(?P<place>{_PLACE})?(?P<step>Entering|Leaving) test (?P<unit>case|suite|module) "(?P<name>{_NAME})"(?:;|$)'
_SKIPPED = rf'(?:{_PLACE})?Test case "(?P<skipped>{_NAME})" ?is skipped'

_ERROR_LINE = LazyPattern(rf"\n{_ERROR}")
_CHECKPOINT = LazyPattern(r'last checkpoint: "(.{1,1000}?)" (?:test |fixture )?(?:entry|ctor|setup|teardown|dtor)')
_ENDS_THE_RUN = LazyPattern(r'": (?:memory access violation|signal: (?!SIGABRT|SIGALRM))')


class BoostReader(Reader):
    name = "boost"
    landmarks = ("test case",)
    openings = (_START, _CLOSING, _TABLE, r'Entering test module "')

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._has_begun = False
        self._planned: int | None = None
        self._suites: list[str] = []
        self._running: str | None = None  # known only from `--log_level=test_suite` on
        self._error: Line | None = None  # the last one, whose message may go on
        self._text = ClippedText(head=8000, tail=8000)  # since the last line that matched a rule
        self._failures: dict[str, list[Failure]] = {}
        self._failed_checks = 0
        self._unowned_checks = 0  # that failed in no known test case
        self._had_fatal_signal = False
        self._has_ended = False
        self._counted_checks = 0
        self._has_passed = False  # by the runner's own word
        self._table: dict[str, int] = {}  # how many test cases had each outcome

    def between(self, text: str) -> None:
        self._text.add(text)

    def on_start(self, line: Line) -> None:
        if self._has_begun:
            self.on_foreign(line)
            return
        self._has_begun = True
        self._planned = int(line[0].split()[1])

    def on_error(self, line: Line) -> None:
        self._end_error()
        self._error = line
        self._text.add(line[0])

    def on_unit(self, line: Line) -> None:
        self._end_error()
        is_entering = line["step"] == "Entering"
        if line["unit"] == "module":
            self._has_ended = not is_entering  # with `--report_level=no`, nothing follows
        elif line["unit"] == "case":
            self._enter_or_leave_case(line["name"], is_entering)
        elif not line["place"]:
            return  # old versions print no place here, and name a failed case without its suites
        elif is_entering:
            self._suites = [*self._suites[-MAX_SUITE_DEPTH:], line["name"]]
        else:
            del self._suites[-1:]

    def on_skipped(self, line: Line) -> None:
        self._end_error()
        self.run.skipped.add([_name_of(line["skipped"])])

    def on_closing(self, line: Line) -> None:
        self._read_verdict(has_passed="No errors" in line[0])
        if counted := re.match(r"\n\*\*\* (\d{1,9})", line[0]):
            self._counted_checks = int(counted[1])
        self.close()

    def on_table(self, line: Line) -> None:
        self._read_verdict(has_passed=line[0].removesuffix(" with:").endswith("passed"))
        self.rules = _TABLE_RULES

    def on_count_in_table(self, line: Line) -> None:
        if line["counted"].startswith("test case"):
            self._table[line["outcome"]] = int(line["count"])
        elif line["outcome"] == "failed":
            self._counted_checks = int(line["count"])

    def on_case_in_table(self, line: Line) -> None:
        test = _name_of(line["listed"])
        if line["verdict"].endswith("passed"):
            if self._failures.pop(test, None):  # it was expected to fail
                self.run.skipped.add([test])
            elif test not in self.run.passed.counts:
                self.run.passed.add([test])
        elif line["verdict"].endswith("skipped"):
            if test not in self.run.skipped.counts:
                self.run.skipped.add([test])
        elif test not in self._failures and self.budget.has_room_for_failures:
            self._failures[test] = [self.budget.failure("")]

    def on_other_line_of_table(self, line: Line) -> None:
        """The counts of each suite and case add nothing."""

    def finish(self, ending: str) -> None:
        output = str(self._text)
        self._end_error()
        if self._has_passed:  # every failed check was expected
            self.run.skipped.add(list(self._failures))
        else:
            for test, failures in self._failures.items():
                self.run.fail_once(test, failures)
            self.run.unnamed_failed += min(self._unowned_checks, 1)
        if self._has_ended:
            self._check_counts()
            return
        if self._running and (failure := sudden_failure(self.budget, output, ending)):
            self.run.fail(self._running, failure)
        self.run.cut_short(self._running)

    def _enter_or_leave_case(self, name: str, is_entering: bool) -> None:
        test = "::".join([*self._suites, name])
        if is_entering:
            self._running = test
            return
        if test == self._running and test not in self._failures:
            self.run.passed.add([test])
        self._running = None

    def _read_verdict(self, has_passed: bool) -> None:
        if not self._has_begun:  # the log starts after the run did, so its last errors are in the lines before
            self.feed(_errors_in(self.context.preamble), 0)
        self._end_error()
        self._has_ended = True
        self._has_passed = has_passed
        self._counted_checks = 0 if has_passed else 1  # at least; the line may give no number

    def _end_error(self) -> None:
        self._has_begun = True
        error, text = self._error, str(self._text)
        self._error = None
        self._text = ClippedText(head=8000, tail=8000)
        if error is None:
            return
        self._failed_checks += 1
        if error["fatal"] and _ENDS_THE_RUN.search(error[0]):
            self._had_fatal_signal = True
        test = self._owner_of(error, text)
        if test is None or not self.budget.has_room_for_failures:
            self._unowned_checks += 1
        else:
            self._failures.setdefault(test, []).append(self.budget.failure(text))

    def _owner_of(self, error: Line, text: str) -> str | None:
        """The test case in which an error happened, if the log shows it."""
        if self._running:
            return self._running
        printed = error["failed"]
        if printed == "Test setup":  # a global fixture
            return None
        if error["fatal"] and _is_function(printed):  # where an exception was thrown
            checkpoint = _CHECKPOINT.search(text)
            return checkpoint[1] if checkpoint else None
        return _name_of(printed)

    def _check_counts(self) -> None:
        run = self.run
        if self._counted_checks > self._failed_checks and not self._is_listed_whole():
            run.unnamed_failed = max(run.unnamed_failed, 1, self._table.get("failed", 0) - len(run.failed))
            run.check_count("failed checks", self._counted_checks, self._failed_checks)
        if self._had_fatal_signal:
            run.flag(Flaw.STOPPED_EARLY, "boost stopped at a fatal signal")
        run.skipped.fill_to(self._table.get("skipped", 0))
        if self._planned is None:
            run.passed.fill_to(self._table.get("passed", 0))
        elif not (run.problems or run.unnamed_failed or run.passed.counts):
            run.passed.fill_to(self._planned - len(run.failed) - run.skipped.total - run.skipped.unnamed)
            is_filtered = re.search(r" (?:--run_test|-t)[ =]|BOOST_TEST_RUN_FILTERS", self.context.preamble)
            if not is_filtered and not run.failed:  # a case that depends on a failed one is skipped without a word
                run.cover_whole_suite()

    def _is_listed_whole(self) -> bool:
        """Whether a log that shows no errors at all has a table that names every failed case."""
        return not self._failed_checks and 0 < self._table.get("failed", 0) <= len(self.run.failed)


_RULES = LineRules(
    (_START, BoostReader.on_start),
    (_CLOSING, BoostReader.on_closing),
    (_TABLE, BoostReader.on_table),
    (_ERROR, BoostReader.on_error),
    (_UNIT, BoostReader.on_unit),
    (_SKIPPED, BoostReader.on_skipped),
    (FOREIGN_OR_PYTHON, BoostReader.on_foreign),
)
_TABLE_RULES = LineRules(
    (
        r"  (?P<count>\d{1,9}) (?P<counted>test case|assertion)s? out of \d+ (?P<outcome>\w+)",
        BoostReader.on_count_in_table,
    ),
    (
        rf' ++Test case "(?P<listed>{_NAME})" (?P<verdict>(?:has |was )?(?:passed|failed|skipped|aborted|timed out))',
        BoostReader.on_case_in_table,
    ),
    (r" ++(?:\d++ [a-z]|Test (?:suite|case) )", BoostReader.on_other_line_of_table),
    (r"(?=.)", BoostReader.on_foreign),  # any other line that is not empty
)


def _errors_in(preamble: str) -> str:
    """The lines of the preamble that are errors."""
    return "".join("\n" + line for line in preamble.split("\n")[1:] if _ERROR_LINE.match("\n" + line))


def _is_function(printed: str) -> bool:
    """Tells `void solve(int)` from a test case's name, which may end in `<void (*)(int)>`."""
    before_arguments, bracket, _ = printed.partition("(")
    return bool(bracket) and " " in before_arguments and not printed.endswith(">")


def _name_of(printed: str) -> str:
    """`suite/case<T>` is `suite::case<T>`."""
    path, bracket, types = printed.partition("<")
    return path.replace("/", "::") + bracket + types
