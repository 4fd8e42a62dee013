"""The results of one Rust test binary, as its built-in harness prints them."""

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Kind
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import stated_cause, sudden_failure
from collectors.runners.core.session import MAX_FAILURES, UNEXPLAINED, MemoryBudget, RunnerSession

MAX_AT_ONCE = 200  # tests whose uncaptured output is kept while they run

_LISTED = LazyPattern(r"\n    (\S.{0,2000})")
_VERDICT = LazyPattern(r"(ok|FAILED|ignored|bench:)(?:$|, | <| \(|(?<=:) )")


def section_heading(test: str) -> str:
    """The line above a failed test's output. The family of Rust's checks knows a failure by it."""
    return f"\n---- {test} stdout ----"


class RustBinary:
    """Gathers what a binary says of its tests, and adds it to the run."""

    def __init__(self, run: RunnerSession, budget: MemoryBudget, name: str = "", planned: int | None = None) -> None:
        self._run = run
        self._budget = budget
        self._prefix = f"{name}::" if name else ""
        self._planned = planned
        self._passes = 0
        self._skips = 0
        self._failures: dict[str, Failure] = {}
        self._outputs: dict[str, ClippedText] = {}
        self._speaker: str | None = None  # the test whose output comes next
        # With one thread, a test's name is printed as it starts, and any uncaptured output comes before its verdict.
        self._running: str | None = None
        self._late_verdict = ""
        self._suspect: str | None = None  # the test to blame if the binary stops
        self._is_in_report = False
        self._reports_failures = True
        self._listed: list[str] = []  # under the last `failures:`

    def add_output(self, text: str) -> None:
        if self._speaker is not None:
            self._add_output_of(self._speaker, text)
        elif self._is_in_report and self._reports_failures and len(self._listed) < MAX_FAILURES:
            self._listed += _LISTED.findall(text)

    def add_test(self, test: str, rest_of_line: str) -> None:
        self._end_running_test()
        if verdict := _VERDICT.match(rest_of_line):
            self._record(test, verdict[1])
            return
        self._running = self._speaker = test
        self.add_output(f"\n{rest_of_line}")

    def add_late_verdict(self, verdict: str) -> None:
        self._late_verdict = verdict  # the last one counts, since the test may print the same word

    def turn_to_thread(self, thread: str) -> None:
        """Notes whose panic follows. Each test has a thread of its own name."""
        is_anonymous = thread in ("main", "<unnamed>")
        self._speaker = self._running if is_anonymous else thread

    def suspect(self, test: str) -> None:
        if test not in ("main", "<unnamed>", "<unknown>"):
            self._suspect = self._speaker = test

    def begin_list(self, of_failures: bool) -> None:
        """Takes the line that stands before the tests' outputs, and again before their names."""
        self._end_part()
        self._reports_failures = of_failures
        self._listed = []

    def begin_section(self, test: str) -> None:
        self._end_part()
        self._listed = []
        if self._reports_failures:
            self._speaker = test

    def is_accounted_for_by(self, counts: dict[str, int]) -> bool:
        """Whether a closing line with these counts can be this binary's."""
        total = sum(counts.get(word, 0) for word in ("passed", "failed", "ignored", "measured"))
        return self._planned in (None, total)

    def end(self, counts: dict[str, int]) -> None:
        self._end_part()
        for test in self._listed:
            self._explain(test.rstrip())
        self._hand_on_failures()
        run = self._run
        passed = counts.get("passed", 0) + counts.get("measured", 0)
        run.check_failures(counts.get("failed", 0), len(self._failures))
        if self._passes > passed:
            run.check_count("passed", passed, self._passes)
        if self._planned is not None and not self.is_accounted_for_by(counts):
            run.cut_short()
        run.passed.unnamed += max(0, passed - self._passes)
        run.skipped.unnamed += max(0, counts.get("ignored", 0) - self._skips)

    def die(self, cause: str) -> None:
        """Ends a binary that cargo saw die."""
        culprit = self._culprit()
        if culprit is None:
            self._run.unnamed_failed += 1
        else:
            output = self._outputs.pop(culprit, "")
            self._failures[culprit] = self._budget.failure(f"{output}\n{cause}", Kind.CRASH)
        self._stop(culprit)

    def cut_short(self, ending: str) -> None:
        culprit = self._culprit()
        # A test that was only slow is blamed only if the job says why it stopped.
        if culprit and (culprit == self._running or stated_cause(ending)):
            failure = sudden_failure(self._budget, str(self._outputs.pop(culprit, "")), ending)
            if failure:
                self._failures[culprit] = failure
        self._stop(culprit)

    def _culprit(self) -> str | None:
        if self._running and self._late_verdict != "FAILED":
            return self._running
        return self._suspect

    def _stop(self, culprit: str | None) -> None:
        if self._late_verdict == "ok":
            self._late_verdict = ""  # the test itself may have printed that
        self._end_part()
        self._hand_on_failures()
        self._run.cut_short(culprit)

    def _add_output_of(self, test: str, text: str) -> None:
        if test not in self._outputs and len(self._outputs) >= MAX_AT_ONCE:
            del self._outputs[next(iter(self._outputs))]
        self._outputs.setdefault(test, ClippedText()).add(text)

    def _end_running_test(self) -> None:
        if self._running and self._late_verdict:
            self._record(self._running, self._late_verdict)
        self._running = self._speaker = None
        self._late_verdict = ""

    def _end_part(self) -> None:
        if self._is_in_report and self._speaker is not None:
            self._explain(self._speaker)
        self._end_running_test()
        self._is_in_report = True

    def _record(self, test: str, verdict: str) -> None:
        if test == self._suspect:
            self._suspect = None
        if verdict == "FAILED":
            self._explain(test)
            return
        self._outputs.pop(test, None)
        if verdict == "ignored":
            self._skips += 1
            self._run.skipped.add([self._prefix + test])
        else:
            self._passes += 1
            self._run.passed.add([self._prefix + test])

    def _explain(self, test: str) -> None:
        """Notes that a test failed, and reads its output unless an earlier one has explained the failure."""
        output = str(self._outputs.pop(test, ""))
        if len(self._failures) >= MAX_FAILURES:
            return
        known = self._failures.setdefault(test, UNEXPLAINED)
        if known is UNEXPLAINED and output.strip():
            self._failures[test] = self._budget.failure(section_heading(test) + output)

    def _hand_on_failures(self) -> None:
        for test, failure in self._failures.items():
            self._run.fail(self._prefix + test, failure)
