"""Arm Compute Library's test framework. It prints no verdicts: a test failed if an error follows its name."""

import re
from dataclasses import replace

from collectors.records import Flaw
from collectors.runners.core.crashes import sudden_failure
from collectors.runners.core.reader import BANNERS, GATE, STEP_END, ClippedText, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import OutcomeCounts

_RULES = LineRules(
    test=r"Running \[\d+\] '(?P<name>.*)'",
    closing=r"Executed \d+ test\(s\) \((?P<counts>[^)\n]{1,200})\) in (?P<seconds>\d{1,9}) second",
    foreign=f"{STEP_END}|{GATE}|{BANNERS}|Version = arm_compute",
)


def name_of(printed: str) -> str:
    """`CL/GEMM/FP32/RunSmall@A=1x2` is `CL/GEMM/FP32::RunSmall@A=1x2`. A parameter may hold slashes."""
    path, at, parameters = printed[:4096].partition("@")
    suite, _, test = path.rpartition("/")
    return (f"{suite}::{test}" if suite else test) + at + parameters


class AclReader(Reader):
    name = "acl"
    rules = _RULES

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self._test: str | None = None
        self._output = ClippedText()
        self._error = self._expected_error = False
        self._failed = 0
        self._counts: dict[str, int] | None = None
        seeds = re.findall(r"\nSeed = (\d{1,10})\b", context.preamble)
        self._seed = int(seeds[-1]) if seeds else None

    def between(self, text: str) -> None:
        self._output.add(text)
        self._error |= "\nERROR: " in text
        self._expected_error |= "\nEXPECTED ERROR: " in text

    def on_test(self, line: Line) -> None:
        self._end_test()
        self._test, self._output = name_of(line["name"]), ClippedText()
        self._output.add(line[0])

    def _end_test(self) -> None:
        if self._test and self._error:
            self._failed += 1
            self.run.fail(self._test, replace(self.budget.failure(str(self._output)), seed=self._seed))
        elif self._test:
            (self.run.skipped if self._expected_error else self.run.passed).add([self._test])
        self._test, self._error, self._expected_error = None, False, False

    def on_closing(self, line: Line) -> None:
        self._counts = {word: int(number) for number, word in re.findall(r"(\d{1,9}) ([a-z ]+)", line["counts"])}
        self.run.seconds = float(line["seconds"])
        self.close()

    def finish(self, ending: str) -> None:
        run, counts, test = self.run, self._counts, self._test
        if counts is None:
            output = str(self._output)
            if "Abort on first error." in output:
                run.flag(Flaw.STOPPED_EARLY, "acl was told to stop at its first failure")
            if self._error:
                self._end_test()
            elif test and (failure := sudden_failure(self.budget, output, ending)):
                run.fail(test, replace(failure, seed=self._seed))
            run.cut_short(test)
            return
        self._end_test()
        run.check_failures(counts.get("failed", 0) + counts.get("crashed", 0), self._failed)
        if run.passed.total > counts.get("passed", 0):
            # Some did not run for want of their data, or failed below the log level, and the log does not say which.
            run.passed = OutcomeCounts(self.budget)
        run.passed.fill_to(counts.get("passed", 0))
        run.skipped.fill_to(counts.get("expected failures", 0) + counts.get("disabled", 0))
