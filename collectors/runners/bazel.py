"""Bazel. Where a target's output is shown and can be read, its results stand in for Bazel's one verdict."""

import re

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Flaw, Kind, Problem
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import stated_cause
from collectors.runners.core.reader import GATE, STEP_END, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import Relation, RunnerSession
from collectors.runners.programs import (
    failure_of_program,
    failures_in,
    leaves_the_program_as_the_test,
    note_former_reading,
)

MAX_TARGETS = 2000  # whose output, or way of dying, is kept until their verdict

_TARGET = r"(?:@@?[\w.~+-]*+)?//\S++"
_STATUS = r"PASSED|FAILED TO BUILD|FAILED|FLAKY|TIMEOUT|NO STATUS|INCOMPLETE|SKIPPED"
_VERDICT = rf"(?P<target>{_TARGET}) ++(?P<cached>\((?:\d+/\d+ )?cached\) )?(?P<status>{_STATUS})(?P<rest>.{{0,200}})"
# Newer versions say how a program ended: by a signal's name, or with a status. A shell gives 128 + the signal.
_DIED = (
    rf"FAIL: (?P<dead>{_TARGET})(?: \((?:shard|run) [^)\n]*+\))?+"
    r" \((?P<how>Exit 1[2-9]\d|(?!Exit )[A-Z][^)\n]{1,80}+)\)"
)
_END_OF_OUTPUT = "=" * 80
# What Bazel's wrapper writes into a test's log, and a note in place of a log that is too long to show.
_OWN_LINE = LazyPattern(
    r"\n(?:exec \$\{PAGER:-.*|Executing tests from \S+|-{77}|-- Test timed out at .*|Test log too large .*)$", re.M
)


class _Attempt:
    """What one start of a target's program printed: a shard, a repeat or a retry."""

    def __init__(self) -> None:
        self.runs: list[RunnerSession] = []
        self.text = ""  # kept only if no test in it failed, to explain the target's failure
        self.failures: list[Failure] = []  # of tests that do not stand in for the target
        self.problems: list[Problem] = []  # of their runs
        self.afterword: str | None = None  # None until Bazel's rule ends the output

    @property
    def has_failures(self) -> bool:
        return any(run.has_failures for run in self.runs)


class _OpenOutput:
    """The output of the attempt that is being shown."""

    def __init__(self, context: ReaderContext) -> None:
        self.attempt = _Attempt()
        self.stream = context.nested(self.attempt.runs.append)
        self.text = ClippedText(head=2000, tail=14_000)


class BazelReader(Reader):
    name = "bazel"
    landmarks = (" Test output for ", "Executed ")
    openings = (
        r"=={19} Test output for ",
        rf"[@/][\w@.~+-]*+/\S++ ++(?:\(cached\) )?(?:{_STATUS})\b",
        r"Executed \d+ out of \d+ test",
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._attempts: dict[str, list[_Attempt]] = {}  # by target, until its verdict
        self._output: _OpenOutput | None = None
        self._deaths = dict(re.findall(_DIED, context.preamble))  # by target: the signal that ended its program
        self._failures_read = 0
        self._failures_counted: int | None = None  # by the closing line

    def between(self, text: str) -> None:
        if self._output:
            self._output.stream.feed(text)
            self._output.text.add(text)

    def on_output(self, line: Line) -> None:
        self._end_output()
        self._output = _OpenOutput(self.context)
        target = line["shown"].removesuffix(":")
        self._attempts.setdefault(target, []).append(self._output.attempt)

    def on_end_of_output(self, line: Line) -> None:
        # What follows is Bazel's own, unless the program printed this rule, and Bazel's is yet to come.
        self.between(line[0])
        if self._output:
            self._output.attempt.afterword = self._output.stream.afterword

    def on_died(self, line: Line) -> None:
        if len(self._deaths) < MAX_TARGETS:
            self._deaths[line["dead"]] = line["how"]

    def on_verdict(self, line: Line) -> None:
        self._end_output()
        status = line["status"]
        attempts = self._attempts.pop(line["target"], [])
        if status == "PASSED" and line["cached"]:
            self.run.passed.unnamed += 1  # it did not run, so it is no evidence
            return
        if status in ("FAILED", "TIMEOUT", "FAILED TO BUILD"):
            self._failures_read += 1
        target_run = self._run_of_target(line, attempts)
        self._emit([*_runs_of(attempts), target_run], is_flaky=status == "FLAKY")

    def on_closing(self, line: Line) -> None:
        numbers = re.findall(r"(\d{1,9}) (?:tests? )?fails? ", line["counts"])
        self._failures_counted = sum(int(number) for number in numbers)
        self.close()

    def finish(self, ending: str) -> None:
        self._end_output()
        for attempts in self._attempts.values():
            self._emit(_runs_of(attempts), is_flaky=False)
            if self._failures_counted is None and any(attempt.failures for attempt in attempts):
                self.run.unnamed_failed += 1
        if self._failures_counted is None:
            self.run.cut_short()
        elif self._failures_counted > self._failures_read:
            self.run.check_failures(self._failures_counted, self._failures_read)

    def _end_output(self) -> None:
        output = self._output
        if output is None:
            return
        self._output = None
        output.stream.close()
        attempt = output.attempt
        if attempt.afterword is None:
            attempt.afterword = output.stream.afterword
        explaining = [run for run in attempt.runs if leaves_the_program_as_the_test(run)]
        attempt.failures = failures_in(explaining)
        attempt.problems = [problem for run in explaining for problem in run.problems]
        attempt.runs = [run for run in attempt.runs if not run.is_empty and not leaves_the_program_as_the_test(run)]
        if len(self._attempts) < MAX_TARGETS and not attempt.has_failures:
            attempt.text = str(output.text).rpartition("\n" + _END_OF_OUTPUT)[0]

    def _run_of_target(self, verdict: Line, attempts: list[_Attempt]) -> RunnerSession:
        """What Bazel's verdict adds to the results that the target's output showed."""
        target, status = verdict["target"], verdict["status"]
        run = RunnerSession(self.name, self.budget)
        shows_tests = any(attempt.runs for attempt in attempts)
        if status == "FAILED TO BUILD":
            run.unnamed_failed += 1
            run.flag(Flaw.COLLECTION_ERROR, f"bazel could not build {target}")
        elif status in ("NO STATUS", "INCOMPLETE"):
            run.skipped.add([target])
            run.flag(Flaw.STOPPED_EARLY, "bazel did not run some targets")
        elif status == "PASSED":
            if not shows_tests:
                run.passed.add([target])
        elif status == "SKIPPED":
            if not shows_tests:
                run.skipped.add([target])
        elif any(attempt.failures for attempt in attempts):
            self._fail_explained_target(run, verdict, attempts)
        elif not any(attempt.has_failures for attempt in attempts):
            self._fail_target(run, verdict, attempts[-1].text if attempts else "")
        elif status != "FLAKY":
            self._account_for_the_rest(run, verdict, attempts)
        return run

    def _fail_explained_target(self, run: RunnerSession, verdict: Line, attempts: list[_Attempt]) -> None:
        """Fails a target with the failures of its own tests, and with whatever else went wrong with it."""
        failed = [attempt for attempt in attempts if attempt.failures]
        for attempt in failed:
            run.fail_once(verdict["target"], attempt.failures)
            run.problems += attempt.problems
        note_former_reading(run, verdict["target"], attempts[-1].text, None)
        if verdict["status"] != "FLAKY":
            self._account_for_the_rest(run, verdict, attempts)

    def _account_for_the_rest(self, run: RunnerSession, verdict: Line, attempts: list[_Attempt]) -> None:
        """Fails the target itself if the failed tests that are shown are not all that went wrong with it."""
        target = verdict["target"]
        failed = [attempt for attempt in attempts if attempt.has_failures or attempt.failures]
        run.afterword = next((attempt.afterword for attempt in failed if attempt.afterword), "")
        if any(shown.problems for shown in _runs_of(failed)):
            return  # the test that was running has the blame
        failed_starts = re.search(r"in (\d{1,9}) out of", verdict["rest"])
        if verdict["status"] == "TIMEOUT":
            self._fail_target(run, verdict, "")
        elif target in self._deaths:
            run.fail(target, self.budget.failure(self._deaths[target], Kind.CRASH))
        elif stated_cause(run.afterword) is Kind.CRASH:
            run.fail(target, self.budget.failure(run.afterword, Kind.CRASH))
        elif failed_starts and int(failed_starts[1]) > len(failed):  # a shard or a run failed, and no test in it did
            output = next((attempt.text for attempt in attempts if not attempt.runs and not attempt.failures), "")
            self._fail_target(run, verdict, output)

    def _fail_target(self, run: RunnerSession, verdict: Line, output: str) -> None:
        words = verdict["status"] + verdict["rest"]
        kind = Kind.TIMEOUT if verdict["status"] == "TIMEOUT" else None
        failure = failure_of_program(self.budget, _OWN_LINE.sub("", output), words, kind)
        duration = re.search(r" in (\d{1,9}\.\d+)s", words)
        seconds = float(duration[1]) if duration else None
        failed_tries = 1
        counted = re.search(r"failed in (\d{1,3}) out of", words)  # for FAILED, the same words may count shards
        if counted and not verdict["cached"]:
            failed_tries = int(counted[1])
        for _ in range(failed_tries):
            run.fail(verdict["target"], failure, seconds)
        note_former_reading(run, verdict["target"], output or words, kind)

    def _emit(self, runs: list[RunnerSession], is_flaky: bool) -> None:
        """Hands on the runs of one target, and marks those that ran a failed test again."""
        failed: dict[str, None] = {}
        passed_again: set[str] = set()
        for run in runs:
            if failed.keys() & (run.failed.keys() | run.passed.counts.keys()):
                run.relation = Relation.RETRY if is_flaky else Relation.REPEAT
                passed_again |= failed.keys() & run.passed.counts.keys()
            failed.update(dict.fromkeys(run.still_failing()))
            run.covered.clear()  # one target's whole is not the job's
            if is_flaky:
                run.problems.clear()
            self.context.emit(run)
        if is_flaky:
            # FLAKY means that a last attempt passed, though only the failed ones may be shown.
            last_attempt = RunnerSession(self.name, self.budget)
            last_attempt.relation = Relation.RETRY
            last_attempt.passed.add([test for test in failed if test not in passed_again])
            self.context.emit(last_attempt)


_RULES = LineRules(
    (rf"={{20}} Test output for (?P<shown>{_TARGET})", BazelReader.on_output),
    (r"={80}$", BazelReader.on_end_of_output),
    (_DIED, BazelReader.on_died),
    (_VERDICT, BazelReader.on_verdict),
    (r"Executed \d+ out of \d+ tests?[:.](?P<counts>.{0,300})", BazelReader.on_closing),
    (f"{STEP_END}|{GATE}", BazelReader.on_foreign),
)


def _runs_of(attempts: list[_Attempt]) -> list[RunnerSession]:
    return [run for attempt in attempts for run in attempt.runs]
