"""cargo-nextest. It prints one status line for each try of a test, and the failed ones again after its summary.

A test is named `binary::module::test`, as in its JUnit XML.
"""

import re
from typing import NamedTuple

from collectors.lazy_pattern import LazyPattern
from collectors.records import Flaw, Kind, Outcome
from collectors.runners.cargo_binary import section_heading
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import GATE, STEP_END, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import UNEXPLAINED, Tries

_PASSES = ("PASS", "LEAK", "SLOW", "SLOW + LEAK", "TIMEOUT-PASS", "TMPASS", "SLOW+TMPASS", "FLAKY")
_TIMEOUTS = ("TIMEOUT", "TMT")
_CRASH = LazyPattern(r"SIG|ABORT|ABRT|SEGV|KILL|BUS|ILL|FPE|TERM|TRAP")

_TIME = r"\[ {0,8}+\d{1,9}\.\d{3}s\]"
_STARTING = r"    Starting \d{1,9} tests? across \d+ binar"
# The status is set to the right of twelve columns. A test's own output, where it is indented, stands further right.
_STATUS = (
    r"(?=.{4,14} \[) *+(?:TRY (?P<try>\d{1,4}) |\d+/\d+ (?=RETRY))?"
    r"(?P<status>[A-Z][A-Z+ -]{1,14}?)(?: (?P<tries>\d{1,4})/\d+| \d+)?"
    r" \[ *+(?P<seconds>\d{1,9}\.\d+s|>[ \d.]++s|)\] ++(?:\[[\d/ ]++\] )?(?:\([^)\n]{1,30}\) )?"
    r"(?P<binary>\S{1,500}) ++(?P<test>\S.{0,2000})"
)
_SUMMARY = rf" +Summary {_TIME} (?P<run>\d{{1,9}})(?P<planned>/\d+)? tests? run: (?P<counts>.{{0,300}})"
_RUN_FAILED = r"error: test run failed$"
# Older versions put a line with the test's name above each stream, and newer ones a rule.
_STREAM_HEADING = r"(?:-{3}|─{4}) (?:TRY \d+ )?(?:STDOUT|STDERR|OUTPUT):|  (?:stdout|stderr|output) (?:─{3}|-{3})"
_INDENT = LazyPattern(r"\n {4}")


class _FailedTry(NamedTuple):
    test: str  # without its binary
    name: str
    status: str
    seconds: float | None


class NextestReader(Reader):
    name = "nextest"
    landmarks = ("PASS", "FAIL")
    openings = (
        _STARTING,
        rf"        (?:PASS|FAIL) {_TIME} \S",
        rf"  TRY \d (?:PASS|FAIL) {_TIME} \S",
        rf"     Summary {_TIME} \d[\d/]*+ tests? run: ",
        _RUN_FAILED,
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _PROGRESS
        self._has_begun = False
        self._failed_try: _FailedTry | None = None  # the last one, whose output may still follow
        self._output = ClippedText()
        self._shows_output = False  # whether a stream's heading has followed that try
        self._is_indented = False
        self._is_uncaptured = False  # then a test's output comes before its status
        self._counts: dict[str, int] | None = None  # from the summary
        self._has_said_failed = False

    def between(self, text: str) -> None:
        self._output.add(_INDENT.sub("\n", text) if self._is_indented else text)

    def on_start(self, line: Line) -> None:
        if self._has_begun or self._counts is not None:
            self.on_foreign(line)
        self._has_begun = True

    def on_stream(self, line: Line) -> None:
        self._shows_output = True
        self._is_indented = line[0].startswith("\n ")
        self._is_uncaptured = False

    def on_status(self, line: Line) -> None:
        self._has_begun = True
        status = line["status"]
        is_note = line["seconds"].startswith(">") or status.startswith(("SETUP", "DELAY"))
        if is_note:
            return
        uncaptured = str(self._output) if self._is_uncaptured and self._failed_try is None else ""
        self._end_failed_try()
        name = f"{line['binary']}::{line['test'].rstrip()}"
        if not line["seconds"]:
            self._is_uncaptured = status != "SKIP"
            if status == "SKIP" and name not in self.run.skipped.counts:
                self.run.skipped.add([name])
        elif status in _PASSES:
            self._add_pass(name, int(line["try"] or line["tries"] or 1))
        elif status == "FLKY-FL":  # it passed in a retry, and is set to count as failed all the same
            self._tries_of(name).outcome = Outcome.FAILED
        else:
            self._failed_try = _FailedTry(line["test"], name, status, float(line["seconds"].rstrip("s")))
            self._output.add(uncaptured)

    def on_summary(self, line: Line) -> None:
        self._end_failed_try()
        without_remarks = re.sub(r" \([^)]*+\)", "", line["counts"])
        pairs = re.findall(r"(\d{1,9}) ([a-z ]*[a-z])", without_remarks)
        self._counts = {word: int(number) for number, word in pairs}
        if line["planned"]:
            self.run.flag(Flaw.STOPPED_EARLY, f"nextest ran only {line['run']}{line['planned']} tests")
        self.rules = _RECAP

    def on_run_failed(self, line: Line) -> None:
        self._has_said_failed = True
        self.close()

    def on_aside(self, line: Line) -> None:
        """Passes over a line of nextest's that says nothing new."""

    def on_other_line(self, line: Line) -> None:
        """After the summary, text is nextest's only if it is a failed test's output."""
        if self._failed_try and self._shows_output:
            self.between(line[0])
        else:
            self.on_foreign(line)

    def finish(self, ending: str) -> None:
        self._end_failed_try()
        run, counts = self.run, self._counts
        if counts is None:
            run.cut_short()
            return
        failed = sum(counts.get(word, 0) for word in ("failed", "exec failed", "timed out"))
        run.check_failures(failed, len(run.still_failing()))
        run.passed.fill_to(counts.get("passed", 0))
        run.skipped.fill_to(counts.get("skipped", 0))
        if self._has_said_failed and not run.has_failures:
            run.flag(Flaw.COUNTS_DISAGREE, "nextest says that the run failed, but no test did")
        if not counts.get("skipped"):  # it counts as skipped what a filter left out
            run.cover_whole_suite()

    def _add_pass(self, name: str, try_number: int) -> None:
        run = self.run
        if self._counts is None or name not in run.passed.counts:
            run.passed.add([name])
        if try_number > 1:
            tries = self._tries_of(name)
            tries.outcome = Outcome.PASSED
            tries.passes = 1

    def _tries_of(self, name: str) -> Tries:
        """The tries of a test that was retried. The status level may have hidden those that failed."""
        return self.run.failed.get(name) or self.run.fail(name, UNEXPLAINED)

    def _end_failed_try(self) -> None:
        failed_try, output = self._failed_try, str(self._output)
        self._failed_try = None
        self._output = ClippedText()
        self._shows_output = self._is_indented = False
        if failed_try is None:
            return
        kind = _kind_of(failed_try.status)
        text = section_heading(failed_try.test) + output if output.strip() else ""
        if kind:
            text += f"\n{failed_try.status}"
        earlier = self.run.failed.get(failed_try.name)
        is_recap = self._counts is not None
        if not is_recap or earlier is None:
            self.run.fail(failed_try.name, self.budget.failure(text, kind), failed_try.seconds)
        elif output.strip():  # it may have been held back until now
            earlier.failures[-1] = self.budget.failure(text, kind)


_OF_BOTH_PARTS = (
    (_STARTING, NextestReader.on_start),
    (_STATUS, NextestReader.on_status),
    (_STREAM_HEADING, NextestReader.on_stream),
    (_RUN_FAILED, NextestReader.on_run_failed),
    (r"warning: \d[\d/]*+ tests? w| {11}- | +Cancell?ing due to |─{12}$|-{12}$", NextestReader.on_aside),
    (f"{STEP_END}|{GATE}", NextestReader.on_foreign),
)
_PROGRESS = LineRules((_SUMMARY, NextestReader.on_summary), *_OF_BOTH_PARTS)
_RECAP = LineRules(
    *_OF_BOTH_PARTS,
    (r" +Message \[| +\(test ", NextestReader.on_aside),
    (r" *+\S", NextestReader.on_other_line),
)


def _kind_of(status: str) -> Kind | None:
    if status in _TIMEOUTS:
        return Kind.TIMEOUT
    if _CRASH.match(status):
        return Kind.CRASH
    return None
