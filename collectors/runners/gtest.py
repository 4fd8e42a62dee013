"""GoogleTest."""

import re
from itertools import compress

from collectors.records import Flaw
from collectors.runners.core.crashes import sudden_failure
from collectors.runners.core.reader import BANNERS, GATE, STEP_END, ClippedText, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import Relation

_PLAIN_PASS = re.compile(
    r"\n\[ RUN      \] ([A-Za-z0-9_/]++)\.([A-Za-z0-9_/]++)\n\[       OK \] \1\.\2 \([0-9]++ ms\)(?![^\n])"
)
# A test's output may leave a line open in front of a tag.
_TAG = re.compile(r"\[(?: (RUN)      |       (OK) |  (FAILED)  |  (SKIPPED) )\] (.*)")
_TIME = re.compile(r" \((\d{1,12}) ms\) *$")
_FAILURE = re.compile(r"(?:: Failure|\): error ?:|unknown file: error:)(?=[\n ]|$)")
_RUNNING = LineRules(
    r"=R#\[FPTf",
    start=r"\[==========\] Running (?P<planned>\d{1,9}) tests? from",
    ran=r"\[==========\] (?P<total>\d{1,9}) tests? from .* ran\.(?: \((?P<ms>\d{1,12}) ms)?",
    foreign=f"{STEP_END}|{GATE}|{BANNERS}",
)
_SUMMARY = LineRules(
    counted=r"\[  (?P<word>PASSED|FAILED|SKIPPED) +\] (?P<count>\d{1,9}) tests?[.,]",
    listed=r"\[  (?P<listed_word>FAILED|SKIPPED) +\] (?P<test>.+)",
    last=r" *\d+ FAILED TEST",
    foreign=rf"{STEP_END}|{GATE}|{BANNERS}|Repeating all tests|Note: Google Test|\[ RUN |Running main",
)
_QUIET_SUMMARY = LineRules(
    counted=r"\[  (?P<word>PASSED|FAILED|SKIPPED) +\] (?P<count>\d{1,9}) tests?[.,]",
    listed=r"\[  (?P<listed_word>FAILED|SKIPPED) +\] (?P<test>.+)",
    foreign=r"(?=.)",
)


def name_of(printed: str) -> str:
    """`Prefix/Suite.Test/1, where GetParam() = 8 (3 ms)` is `Prefix/Suite::Test/1`."""
    suite, _, test = printed.partition(", where ")[0].partition(" (")[0].strip()[:4096].rpartition(".")
    return f"{suite}::{test}" if suite else test


class GtestReader(Reader):
    name = "gtest"

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RUNNING
        self._planned: int | None = None
        self._fresh = True
        self._test: str | None = None
        self._output = ClippedText()
        self._counts: dict[str, int] = {}
        self._ran: int | None = None
        self._failed_between_tests = False  # and no line of the summary has accounted for it yet
        if "\nRepeating all tests (iteration " in context.preamble[-600:]:
            self.run.relation = Relation.REPEAT
        elif brief := _FAILURE.search(context.preamble):  # --gtest_brief prints a failure before its name
            self._output.add(context.preamble[context.preamble.rfind("\n", 0, brief.start()) + 1 :])

    def between(self, text: str) -> None:
        self._fresh = False
        if self.rules is not _RUNNING:
            return
        parts = _PLAIN_PASS.split(text)
        gaps = parts[::3]
        for at in compress(range(len(gaps)), gaps):
            self._test = None if at else self._test
            self._read_tags(gaps[at])
        if len(gaps) > 1 and not gaps[-1]:
            self._test = None
        self.run.passed.add(list(map("::".join, zip(parts[1::3], parts[2::3], strict=True))))

    def _read_tags(self, text: str) -> None:
        position = 0
        for tag in _TAG.finditer(text):
            self._output.add(text[position : tag.start()])
            position = tag.end()
            test = name_of(tag[5])
            if tag[1]:
                self._look_between_tests()
                # If the last test's verdict was garbled, the closing list will say whether it failed.
                self._test, self._output = test, ClippedText()
            elif self._test is None or test == self._test or (tag[2] and test.startswith(self._test)):
                self._end_test(self._test or test, tag)
        self._output.add(text[position:])

    def _look_between_tests(self) -> None:
        """A check in a global environment fails the program, but the summary counts only the tests that failed."""
        if self._test is None and _FAILURE.search(str(self._output)):
            self._failed_between_tests = True

    def _end_test(self, test: str, tag: re.Match[str]) -> None:
        if tag[3] and (self._test or _TIME.search(tag[5][-40:])):
            time = _TIME.search(tag[5][-40:])
            self.run.fail(test, self.budget.failure(self._failure_text()), int(time[1]) / 1000 if time else None)
        elif tag[2] or (tag[4] and self._test):
            (self.run.passed if tag[2] else self.run.skipped).add([test])
        self._test, self._output = None, ClippedText()

    def _failure_text(self) -> str:
        """What the test logged before its first failed assertion is no part of the failure."""
        text = str(self._output)
        first = _FAILURE.search(text)
        return text[text.rfind("\n", 0, first.start()) + 1 :] if first else text

    def on_start(self, line: Line) -> None:
        if not self._fresh:
            self.on_foreign(line)
            return
        self._fresh, self._planned, self._output = False, int(line["planned"]), ClippedText()

    def on_ran(self, line: Line) -> None:
        self._look_between_tests()
        self._ran, self._test = int(line["total"]), None
        self.run.seconds = int(line["ms"]) / 1000 if line["ms"] else None
        self.rules = _SUMMARY

    def on_counted(self, line: Line) -> None:
        self._counts[line["word"]] = int(line["count"])
        # With --gtest_brief, or with no failure, nothing marks the end of the summary.
        self.rules = _SUMMARY if line["word"] == "FAILED" else _QUIET_SUMMARY

    def on_listed(self, line: Line) -> None:
        test = name_of(line["test"])
        if line["listed_word"] == "SKIPPED":
            self.run.skipped.add([] if test in self.run.skipped.counts else [test])
        elif "SetUpTestSuite or TearDownTestSuite" in line["test"]:
            self.run.fail(line["test"].partition(":")[0] + "::SetUpTestSuite", self.budget.failure(line["test"]))
            self._counts["suites"] = self._counts.get("suites", 0) + 1
            self._failed_between_tests = False
        elif test not in self.run.failed:
            self.run.fail(test, self.budget.failure(""))
            self._failed_between_tests = False  # its own lines were garbled

    def on_last(self, line: Line) -> None:
        if line[0].split()[0] == "0" or self._failed_between_tests:  # a global environment failed
            self.run.unnamed_failed += 1
        self.rules = _QUIET_SUMMARY

    def finish(self, ending: str) -> None:
        run = self.run
        if self._ran is None or "PASSED" not in self._counts:
            if self._test and (failure := sudden_failure(self.budget, str(self._output), ending)):
                run.fail(self._test, failure)
            run.cut_short(self._test)
            return
        passed, skipped = self._counts["PASSED"], self._counts.get("SKIPPED", 0)
        failed = self._counts.get("FAILED", self._ran - passed - skipped)
        run.check_failures(failed, len(run.failed) - self._counts.get("suites", 0))
        if run.passed.total > passed:
            run.check_count("passed", passed, run.passed.total)
        run.passed.fill_to(passed)
        run.skipped.fill_to(skipped)
        if self._planned and self._ran < self._planned:
            run.flag(Flaw.STOPPED_EARLY, f"gtest ran {self._ran} of its {self._planned} tests")
        elif run.failed and skipped and "--gtest_fail_fast" in self.context.preamble:
            run.flag(Flaw.STOPPED_EARLY, "gtest was told to stop at its first failure")
