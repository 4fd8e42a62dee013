"""GoogleTest. It prints a tag before and after each test, and then a summary that lists the failed ones again."""

from itertools import compress

from collectors.lazy_pattern import LazyPattern
from collectors.records import Flaw
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import sudden_failure
from collectors.runners.core.reader import FOREIGN, MAX_NAME_LENGTH, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import Relation

# A test that passes and prints nothing. Its groups are the suite and the test.
_PLAIN_PASS = LazyPattern(
    r"\n\[ RUN      \] ([A-Za-z0-9_/]++)\.([A-Za-z0-9_/]++)\n\[       OK \] \1\.\2 \([0-9]++ ms\)(?![^\n])"
)
# A test's output may leave a line open in front of a tag.
_TAG = LazyPattern(r"\[(?P<word> RUN      |       OK |  FAILED  |  SKIPPED )\] (?P<rest>.*)")
_TIME = LazyPattern(r" \((\d{1,12}) ms\) *$")
_FAILURE = LazyPattern(r"(?:: Failure|\): error ?:|unknown file: error:)(?=[\n ]|$)")
_COUNT = r"\[  (?P<word>PASSED|FAILED|SKIPPED) +\] (?P<count>\d{1,9}) tests?[.,]"
_LISTED = r"\[  (?P<listed_word>FAILED|SKIPPED) +\] (?P<test>.+)"


class GtestReader(Reader):
    name = "gtest"
    landmarks = ("[==========] ", " RUN ", "FAIL")
    openings = (r"\[(?:==========\] (?:Running )?\d+ tests? from| RUN      \] |  FAILED  \] [^\s.]++\.\S.* ms\)$)",)

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RUNNING
        self._has_begun = False
        self._test: str | None = None  # the one that is running
        self._output = ClippedText()
        self._tests_run: int | None = None
        self._counts: dict[str, int] = {}  # from the summary
        self._failed_suites = 0  # in their set-up or tear-down, which the summary lists but does not count
        self._failed_between_tests = False  # and no line of the summary has accounted for it yet
        self._planned = 0
        if "\nRepeating all tests (iteration " in context.preamble[-600:]:
            self.run.relation = Relation.REPEAT
        elif _FAILURE.search(context.preamble):  # --gtest_brief prints a failure before its name
            self._output.add(_from_first_failure(context.preamble))

    def between(self, text: str) -> None:
        self._has_begun = True
        if self.rules is not _RUNNING:
            return
        # Nearly every test is a plain pass. For speed, one split takes them all, and no Python code runs for each.
        parts = _PLAIN_PASS.split(text)
        others, suites, tests = parts[::3], parts[1::3], parts[2::3]
        for index in compress(range(len(others)), others):  # those that are not empty
            if index > 0:  # a plain pass came before
                self._test = None
            self._read_tags(others[index])
        if tests and not others[-1]:  # a plain pass came last
            self._test = None
        self.run.passed.add(list(map("::".join, zip(suites, tests, strict=True))))

    def on_start(self, line: Line) -> None:
        if self._has_begun:
            self.on_foreign(line)
            return
        self._has_begun = True
        self._planned = int(line["planned"])
        self._output = ClippedText()

    def on_end_of_tests(self, line: Line) -> None:
        self._look_between_tests()
        self._test = None
        self._tests_run = int(line["total"])
        self.run.seconds = int(line["ms"]) / 1000 if line["ms"] else None
        self.rules = _SUMMARY

    def on_count(self, line: Line) -> None:
        self._counts[line["word"]] = int(line["count"])
        # With --gtest_brief, or with no failure, nothing marks the end of the summary.
        self.rules = _SUMMARY if line["word"] == "FAILED" else _QUIET_SUMMARY

    def on_listed(self, line: Line) -> None:
        printed = line["test"]
        test = _name_of(printed)
        if line["listed_word"] == "SKIPPED":
            if test not in self.run.skipped.counts:
                self.run.skipped.add([test])
        elif "SetUpTestSuite or TearDownTestSuite" in printed:
            suite = printed.partition(":")[0]
            self.run.fail(f"{suite}::SetUpTestSuite", self.budget.failure(printed))
            self._failed_suites += 1
            self._failed_between_tests = False
        elif test not in self.run.failed:
            self.run.fail(test, self.budget.failure(""))
            self._failed_between_tests = False  # its own lines were garbled

    def on_last_line(self, line: Line) -> None:
        failed_tests = line[0].split()[0]
        if failed_tests == "0" or self._failed_between_tests:  # a global environment failed
            self.run.unnamed_failed += 1
        self.rules = _QUIET_SUMMARY

    def finish(self, ending: str) -> None:
        if self._tests_run is not None and "PASSED" in self._counts:
            self._check_counts(self._tests_run)
            return
        if self._test:
            failure = sudden_failure(self.budget, str(self._output), ending)
            if failure:
                self.run.fail(self._test, failure)
        self.run.cut_short(self._test)

    def _read_tags(self, text: str) -> None:
        position = 0
        for tag in _TAG.finditer(text):
            self._output.add(text[position : tag.start()])
            position = tag.end()
            word = tag["word"].strip()
            test = _name_of(tag["rest"])
            if word == "RUN":
                self._look_between_tests()
                # If the last test's verdict was garbled, the closing list will say whether it failed.
                self._test = test
                self._output = ClippedText()
            elif self._is_verdict_of_running_test(word, test):
                self._end_test(self._test or test, word, tag["rest"])
        self._output.add(text[position:])

    def _is_verdict_of_running_test(self, word: str, test: str) -> bool:
        """Tells a real verdict from one that the test printed."""
        if self._test is None:  # --gtest_brief prints no RUN
            return True
        if word == "OK":  # other output may be glued to the name
            return test.startswith(self._test)
        return test == self._test

    def _look_between_tests(self) -> None:
        """Notes a failed check in a global environment. It fails the program, but the summary counts only tests."""
        if self._test is None and _FAILURE.search(str(self._output)):
            self._failed_between_tests = True

    def _end_test(self, test: str, word: str, rest_of_line: str) -> None:
        if word == "OK":
            self.run.passed.add([test])
        elif word == "SKIPPED":
            if self._test:
                self.run.skipped.add([test])
        else:
            time = _TIME.search(rest_of_line[-40:])
            if self._test or time:  # with neither a RUN nor a time, it is a line of a summary
                seconds = int(time[1]) / 1000 if time else None
                self.run.fail(test, self.budget.failure(_from_first_failure(str(self._output))), seconds)
        self._test = None
        self._output = ClippedText()

    def _check_counts(self, tests_run: int) -> None:
        run = self.run
        passed = self._counts["PASSED"]
        skipped = self._counts.get("SKIPPED", 0)
        failed = self._counts.get("FAILED", tests_run - passed - skipped)
        run.check_failures(failed, len(run.failed) - self._failed_suites)
        if run.passed.total > passed:
            run.check_count("passed", passed, run.passed.total)
        run.passed.fill_to(passed)
        run.skipped.fill_to(skipped)
        if tests_run < self._planned:
            run.flag(Flaw.STOPPED_EARLY, f"gtest ran {tests_run} of its {self._planned} tests")
        elif run.failed and skipped and "--gtest_fail_fast" in self.context.preamble:
            run.flag(Flaw.STOPPED_EARLY, "gtest was told to stop at its first failure")


_RUNNING = LineRules(
    (r"\[==========\] Running (?P<planned>\d{1,9}) tests? from", GtestReader.on_start),
    (r"\[==========\] (?P<total>\d{1,9}) tests? from .* ran\.(?: \((?P<ms>\d{1,12}) ms)?", GtestReader.on_end_of_tests),
    (FOREIGN, GtestReader.on_foreign),
    first_characters=r"=R#\[FPTf",
)
_SUMMARY = LineRules(
    (_COUNT, GtestReader.on_count),
    (_LISTED, GtestReader.on_listed),
    (r" *\d+ FAILED TEST", GtestReader.on_last_line),
    (rf"{FOREIGN}|Repeating all tests|Note: Google Test|\[ RUN |Running main", GtestReader.on_foreign),
)
_QUIET_SUMMARY = LineRules(
    (_COUNT, GtestReader.on_count),
    (_LISTED, GtestReader.on_listed),
    (r"(?=.)", GtestReader.on_foreign),  # any other line that is not empty
)


def _from_first_failure(output: str) -> str:
    """Leaves out what a test logged before the line of its first failed assertion."""
    first = _FAILURE.search(output)
    if first is None:
        return output
    start_of_line = output.rfind("\n", 0, first.start()) + 1
    return output[start_of_line:]


def _name_of(printed: str) -> str:
    """`Prefix/Suite.Test/1, where GetParam() = 8 (3 ms)` is `Prefix/Suite::Test/1`."""
    name = printed.partition(", where ")[0].partition(" (")[0].strip()
    suite, _, test = name[:MAX_NAME_LENGTH].rpartition(".")
    return f"{suite}::{test}" if suite else test
