"""Bazel. Where a target's output is shown and can be read, its results stand in for Bazel's one verdict."""

import re
from dataclasses import dataclass, field

from collectors.records import Flaw, Kind, Outcome
from collectors.runners.core.crashes import stated_cause
from collectors.runners.core.reader import (
    GATE,
    STEP_END,
    ClippedText,
    Line,
    LineRules,
    OutputStream,
    Reader,
    ReaderContext,
)
from collectors.runners.core.session import Relation, RunnerSession
from collectors.runners.registry import BAZEL_STATUS

_TARGET = r"(?:@@?[\w.~+-]*+)?//\S++"
_OUTPUT = r"={20} Test output for "
# Newer versions say how a program ended: by a signal's name, or with a status. A shell gives 128 + the signal.
_DIED = (
    rf"FAIL: (?P<dead>{_TARGET})(?: \((?:shard|run) [^)\n]*+\))?+"
    r" \((?P<how>Exit 1[2-9]\d|(?!Exit )[A-Z][^)\n]{1,80}+)\)"
)
_MAX_TARGETS = 2000
_RULES = LineRules(
    output=rf"{_OUTPUT}(?P<shown>{_TARGET})(?P<part>.*)",
    end_of_output=r"={80}$",
    died=_DIED,
    verdict=rf"(?P<target>{_TARGET}) ++(?P<cached>\((?:\d+/\d+ )?cached\) )?"
    rf"(?P<status>{BAZEL_STATUS})(?P<rest>.{{0,200}})",
    closing=r"Executed \d+ out of \d+ tests?[:.](?P<counts>.{0,300})",
    foreign=f"{STEP_END}|{GATE}",
)


@dataclass(slots=True)
class _Attempt:
    runs: list[RunnerSession] = field(default_factory=list)
    text: str = ""
    afterword: str | None = None  # None until Bazel's rule ends the output

    @property
    def has_failures(self) -> bool:
        return any(run.has_failures for run in self.runs)


class BazelReader(Reader):
    name = "bazel"
    rules = _RULES
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self._attempts: dict[str, list[_Attempt]] = {}
        self._open: tuple[_Attempt, OutputStream, ClippedText] | None = None
        self._deaths = dict(re.findall(_DIED, context.preamble))  # by target: the signal that ended its program
        self._failed = 0
        self._counted: int | None = None

    def between(self, text: str) -> None:
        if self._open:
            self._open[1].feed(text)
            self._open[2].add(text)

    def on_output(self, line: Line) -> None:
        self._end_output()
        attempt = _Attempt()
        self._attempts.setdefault(line["shown"].removesuffix(":"), []).append(attempt)
        self._open = (attempt, self.context.nested(attempt.runs.append), ClippedText(2000, 14_000))

    def on_end_of_output(self, line: Line) -> None:
        """What follows is Bazel's own, unless the program printed this rule, and Bazel's is yet to come."""
        self.between(line[0])
        if self._open:
            attempt, stream, _ = self._open
            attempt.afterword = stream.afterword

    def on_died(self, line: Line) -> None:
        if len(self._deaths) < _MAX_TARGETS:
            self._deaths[line["dead"]] = line["how"]

    def _end_output(self) -> None:
        if self._open:
            (attempt, stream, text), self._open = self._open, None
            stream.close()
            if attempt.afterword is None:
                attempt.afterword = stream.afterword
            attempt.runs[:] = [run for run in attempt.runs if run.has_tests or run.problems]
            if len(self._attempts) < _MAX_TARGETS and not attempt.has_failures:
                attempt.text = str(text).rpartition("\n" + "=" * 80)[0]

    def on_verdict(self, line: Line) -> None:
        self._end_output()
        target, status = line["target"], line["status"]
        attempts = self._attempts.pop(target, [])
        runs = [run for attempt in attempts for run in attempt.runs]
        if status == "PASSED" and line["cached"]:
            self.run.passed.unnamed += 1  # it did not run, so it is no evidence
            return
        own = RunnerSession(self.name, self.budget)
        if status == "FAILED TO BUILD":
            own.unnamed_failed += 1
            own.flag(Flaw.COLLECTION_ERROR, f"bazel could not build {target}")
        elif status in ("NO STATUS", "INCOMPLETE"):
            own.skipped.add([target])
            own.flag(Flaw.STOPPED_EARLY, "bazel did not run some targets")
        elif status in ("PASSED", "SKIPPED"):
            (own.passed if status == "PASSED" else own.skipped).add([] if runs else [target])
        elif not any(run.has_failures for run in runs):
            self._fail_target(own, line, attempts[-1].text if attempts else "")
        elif status != "FLAKY":
            self._account_for_the_rest(own, line, attempts)
        self._failed += status in ("FAILED", "TIMEOUT", "FAILED TO BUILD")
        self._emit([*runs, own], flaky=status == "FLAKY")

    def _account_for_the_rest(self, own: RunnerSession, line: Line, attempts: list[_Attempt]) -> None:
        """Failed tests are shown, but they need not be all that went wrong with their target."""
        target = line["target"]
        failed = [attempt for attempt in attempts if attempt.has_failures]
        own.afterword = next((attempt.afterword for attempt in failed if attempt.afterword), "")
        if any(run.problems for attempt in failed for run in attempt.runs):
            return  # the test that was running has the blame
        counted = re.search(r"in (\d{1,9}) out of", line["rest"])
        if line["status"] == "TIMEOUT":
            self._fail_target(own, line, "")
        elif target in self._deaths or stated_cause(own.afterword) is Kind.CRASH:
            own.fail(target, self.budget.failure(self._deaths.get(target) or own.afterword, Kind.CRASH))
        elif counted and int(counted[1]) > len(failed):  # a shard or a run failed, and no test in it did
            self._fail_target(own, line, next((attempt.text for attempt in attempts if not attempt.runs), ""))

    def _fail_target(self, run: RunnerSession, line: Line, output: str) -> None:
        said = line["status"] + line["rest"]
        failure = self.budget.failure(output or said, Kind.TIMEOUT if line["status"] == "TIMEOUT" else None)
        seconds = re.search(r" in (\d{1,9}\.\d+)s", said)
        times = re.search(r"failed in (\d{1,3}) out of", said)  # for FAILED, the same words may count shards
        for _ in range(int(times[1]) if times and not line["cached"] else 1):
            run.fail(line["target"], failure, float(seconds[1]) if seconds else None)

    def _emit(self, runs: list[RunnerSession], flaky: bool) -> None:
        """FLAKY means that a last attempt passed, though only the failed ones may be shown."""
        failed: dict[str, None] = {}
        passed: set[str] = set()
        for run in runs:
            if failed.keys() & (run.failed.keys() | run.passed.counts.keys()):
                run.relation = Relation.RETRY if flaky else Relation.REPEAT
                passed |= failed.keys() & run.passed.counts.keys()
            failed |= {test: None for test, tries in run.failed.items() if tries.outcome is Outcome.FAILED}
            run.covered.clear()  # one target's whole is not the job's
            if flaky:
                run.problems.clear()
            self.context.emit(run)
        if flaky:
            retry = RunnerSession(self.name, self.budget)
            retry.relation = Relation.RETRY
            retry.passed.add([test for test in failed if test not in passed])
            self.context.emit(retry)

    def on_closing(self, line: Line) -> None:
        self._counted = sum(map(int, re.findall(r"(\d{1,9}) (?:tests? )?fails? ", line["counts"])))
        self.close()

    def finish(self, ending: str) -> None:
        self._end_output()
        for attempts in self._attempts.values():
            self._emit([run for attempt in attempts for run in attempt.runs], flaky=False)
        if self._counted is None:
            self.run.cut_short()
        elif self._counted > self._failed:
            self.run.check_failures(self._counted, self._failed)
