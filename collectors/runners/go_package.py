"""The tests of one Go package, and which of them printed what.

With -v, a test's messages follow the last `=== RUN`, `CONT` or `NAME` line that names it. Without -v, and in old
versions, they stand indented under its verdict. The verdicts of subtests come together under their parent's, or
with -json before it.
"""

import re
from typing import NamedTuple

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Kind
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.session import MAX_FAILURES, UNEXPLAINED, MemoryBudget, OutcomeCounts, RunnerSession

MAX_AT_ONCE = 1000  # tests whose output is kept while they wait for a verdict
MAX_OUTPUT = 16_000  # characters from each end of a test's output
MAX_DEPTH = 100  # of subtests

_LINE = LazyPattern(r"\n([ \t]*+).*")
_MESSAGE_OR_PANIC = LazyPattern(r"\n(?:[ \t]++\S{1,500}\.go:\d++:|panic: )")


class _Verdict(NamedTuple):
    test: str
    indent: int
    has_failed: bool
    seconds: float | None


class GoPackage:
    """Gathers a package's results under the tests' own names."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        own_budget = MemoryBudget()  # the log's is spent when the names are handed on
        self._passed = OutcomeCounts(own_budget)
        self._skipped = OutcomeCounts(own_budget)
        self._failures: list[tuple[str, Failure, float | None]] = []
        self._unnamed_failures = 0
        self._outputs: dict[str, ClippedText] = {}
        self._speaker: str | None = None  # with -v, the test whose output comes next
        self._running: dict[str, None] = {}  # top-level tests
        self._open: list[_Verdict] = []  # the last verdict and its parents', whose messages may still follow
        self._failed_in_a_subtest: set[str] = set()

    @property
    def is_empty(self) -> bool:
        return not (self._passed.has_tests or self._skipped.has_tests or self._running or self.has_failures)

    @property
    def has_failures(self) -> bool:
        return bool(self._failures) or any(verdict.has_failed for verdict in self._open)

    @property
    def has_just_failed(self) -> bool:
        return bool(self._open) and self._open[-1].has_failed

    @property
    def is_running(self) -> bool:
        return bool(self._running)

    def running_test(self) -> list[str]:
        """The top-level test that is running, if there is just one."""
        return list(self._running) if len(self._running) == 1 else []

    def add_event(self, event: str, test: str) -> None:
        self._close_verdicts(0)
        self._speaker = test
        if "/" in test:
            return
        if event == "PAUSE":
            self._running.pop(test, None)
        elif event != "NAME" and len(self._running) < MAX_AT_ONCE:
            self._running[test] = None

    def add_verdict(self, test: str, verdict: str, indent: int, seconds: float | None) -> None:
        self._close_verdicts(indent)
        self._speaker = None
        self._running.pop(test, None)
        if verdict == "PASS":
            self._passed.add([test])
        elif verdict == "SKIP":
            self._skipped.add([test])
        elif len(self._failed_in_a_subtest) < MAX_AT_ONCE:
            self._failed_in_a_subtest.update(_parents_of(test))
        if len(self._open) >= MAX_DEPTH:
            self._close_verdicts(self._open[-1].indent)
        self._open.append(_Verdict(test, indent, verdict == "FAIL", seconds))

    def add_output(self, text: str) -> None:
        if self._speaker:
            self._output_of(self._speaker).add(text)
        elif any(verdict.has_failed for verdict in self._open):
            for line in _LINE.finditer(text):
                self._add_line_under_verdicts(line)

    def add_panic(self, text: str) -> None:
        """Takes the panic of the test that has just failed."""
        self._output_of(self._open[-1].test).add(text)

    def blame(self, tests: list[str], text: str, kind: Kind | None) -> list[str]:
        """Fails the innermost of these tests, which were running when the binary stopped, and gives their names."""
        parents = {test.rpartition("/")[0] for test in tests}
        innermost = [test for test in tests[:MAX_AT_ONCE] if test not in parents]
        for test in innermost:
            self._fail(test, self._budget.failure(f"--- FAIL: {test}{text[:MAX_OUTPUT]}", kind), None)
        return innermost

    def add_to(self, run: RunnerSession, import_path: str, names_passes: bool) -> None:
        """Adds the results to a run. Passes from Go's cache are not named, since they are no new evidence."""
        self._close_verdicts(0)
        prefix = f"{import_path}::" if import_path else ""
        for test, failure, seconds in self._failures:
            # With -count a test runs several times, and every failure stands.
            run.fail(prefix + test, failure, seconds).passes = self._passed.counts[test]
        run.unnamed_failed += self._unnamed_failures
        if names_passes:
            run.passed.add([prefix + test for test in self._passed.counts.elements()])
            run.passed.unnamed += self._passed.unnamed
        else:
            run.passed.unnamed += self._passed.total
        run.skipped.add([prefix + test for test in self._skipped.counts])
        run.skipped.unnamed += self._skipped.unnamed

    def _add_line_under_verdicts(self, line: re.Match[str]) -> None:
        """Gives a line to the innermost test that it is indented under. Other lines are a later test's prints."""
        indent = len(line[1].expandtabs(4))
        for verdict in reversed(self._open):
            if indent > verdict.indent or verdict.test.startswith("Example"):  # its `got:` and `want:` have no indent
                self._output_of(verdict.test).add(line[0])
                return

    def _output_of(self, test: str) -> ClippedText:
        if test not in self._outputs:
            if len(self._outputs) >= MAX_AT_ONCE:
                del self._outputs[next(iter(self._outputs))]
            self._outputs[test] = ClippedText(MAX_OUTPUT, MAX_OUTPUT)
        return self._outputs[test]

    def _close_verdicts(self, indent: int) -> None:
        """Ends the verdicts that are indented this far or further."""
        while self._open and self._open[-1].indent >= indent:
            test, _, has_failed, seconds = self._open.pop()
            output = str(self._outputs.pop(test, ""))
            has_failed_subtest = test in self._failed_in_a_subtest
            self._failed_in_a_subtest.discard(test)
            if not has_failed:
                continue
            if has_failed_subtest and not _MESSAGE_OR_PANIC.search(output):
                continue  # its subtest's failure is all that is known of its own
            failure = self._budget.failure(f"--- FAIL: {test}{output}") if output.strip() else UNEXPLAINED
            self._fail(test, failure, seconds)

    def _fail(self, test: str, failure: Failure, seconds: float | None) -> None:
        if len(self._failures) < MAX_FAILURES:
            self._failures.append((test, failure, seconds))
        else:
            self._unnamed_failures += 1


def _parents_of(test: str) -> list[str]:
    """`TestA/b/c` gives `TestA` and `TestA/b`."""
    parts = test.split("/", MAX_DEPTH)
    return ["/".join(parts[:length]) for length in range(1, len(parts))]
