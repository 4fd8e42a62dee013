"""Arm Compute Library's test framework. It prints no verdicts: a test failed if an error follows its name."""

import re
from dataclasses import replace

from collectors.records import Failure, Flaw
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import sudden_failure
from collectors.runners.core.reader import FOREIGN, MAX_NAME_LENGTH, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import OutcomeCounts


class AclReader(Reader):
    name = "acl"
    landmarks = ("Running [", "Executed ")
    openings = (r"Running \[\d+\] '", r"Executed \d+ test\(s\) \(")

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._test: str | None = None  # the one that is running
        self._output = ClippedText()
        self._has_error = False
        self._has_expected_error = False
        self._failures_read = 0
        self._counts: dict[str, int] | None = None  # from the closing line
        seeds = re.findall(r"\nSeed = (\d{1,10})\b", context.preamble)
        self._seed = int(seeds[-1]) if seeds else None

    def between(self, text: str) -> None:
        self._output.add(text)
        if "\nERROR: " in text:
            self._has_error = True
        if "\nEXPECTED ERROR: " in text:
            self._has_expected_error = True

    def on_test(self, line: Line) -> None:
        self._end_test()
        self._test = _name_of(line["name"])
        self._output = ClippedText()
        self._output.add(line[0])

    def on_closing(self, line: Line) -> None:
        pairs = re.findall(r"(\d{1,9}) ([a-z ]+)", line["counts"])
        self._counts = {word: int(number) for number, word in pairs}
        self.run.seconds = float(line["seconds"])
        self.close()

    def finish(self, ending: str) -> None:
        if self._counts is None:
            self._finish_cut_short(ending)
        else:
            self._end_test()
            self._check_counts(self._counts)

    def _end_test(self) -> None:
        if self._test:
            self._record(self._test)
        self._test = None
        self._has_error = False
        self._has_expected_error = False

    def _record(self, test: str) -> None:
        if self._has_error:
            self._failures_read += 1
            self._fail(test, self.budget.failure(str(self._output)))
        elif self._has_expected_error:
            self.run.skipped.add([test])
        else:
            self.run.passed.add([test])

    def _fail(self, test: str, failure: Failure) -> None:
        self.run.fail(test, replace(failure, seed=self._seed))

    def _finish_cut_short(self, ending: str) -> None:
        test = self._test
        output = str(self._output)
        if "Abort on first error." in output:
            self.run.flag(Flaw.STOPPED_EARLY, "acl was told to stop at its first failure")
        if self._has_error:
            self._end_test()
        elif test:
            failure = sudden_failure(self.budget, output, ending)
            if failure:
                self._fail(test, failure)
        self.run.cut_short(test)

    def _check_counts(self, counts: dict[str, int]) -> None:
        run = self.run
        passed = counts.get("passed", 0)
        run.check_failures(counts.get("failed", 0) + counts.get("crashed", 0), self._failures_read)
        if run.passed.total > passed:
            # Some did not run for want of their data, or failed below the log level, and the log does not say which.
            run.passed = OutcomeCounts(self.budget)
        run.passed.fill_to(passed)
        run.skipped.fill_to(counts.get("expected failures", 0) + counts.get("disabled", 0))


_RULES = LineRules(
    (r"Running \[\d+\] '(?P<name>.*)'", AclReader.on_test),
    (r"Executed \d+ test\(s\) \((?P<counts>[^)\n]{1,200})\) in (?P<seconds>\d{1,9}) second", AclReader.on_closing),
    (f"{FOREIGN}|Version = arm_compute", AclReader.on_foreign),
)


def _name_of(printed: str) -> str:
    """`CL/GEMM/FP32/RunSmall@A=1x2` is `CL/GEMM/FP32::RunSmall@A=1x2`. A parameter may hold slashes."""
    path, at_sign, parameters = printed[:MAX_NAME_LENGTH].partition("@")
    suite, _, test = path.rpartition("/")
    name = f"{suite}::{test}" if suite else test
    return name + at_sign + parameters
