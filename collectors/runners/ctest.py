"""CTest. Where a test's own output is shown and can be read, its results stand in for CTest's one verdict.

What CTest calls a test is called a program here, since it may hold many tests of another runner.
"""

import re
from collections import defaultdict

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Flaw, Kind
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import FOREIGN, GATE, STEP_END, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import Relation, RunnerSession
from collectors.runners.junit.names import join_name
from collectors.runners.programs import (
    failure_of_program,
    failures_in,
    leaves_the_program_as_the_test,
    note_former_reading,
)

MAX_AT_ONCE = 1000  # programs that run side by side

# CTest ends each of the patterns that it looked for with a newline.
_FAILED_BY_PATTERN = r"\*\*\*Failed  .{1,100}? Regex=\[(?:.{0,2000}+\n){1,20}?\]"
_VERDICT = (
    r" *+(?:\d++/(?P<planned>\d{1,9}) ++)?Test ++#(?P<number>\d{1,9}): (?P<test>.{1,2000}?) \.*+ *+"
    rf"(?P<status>Passed|{_FAILED_BY_PATTERN}|\*\*\*.{{1,300}}?|\w[\w ]{{1,100}}?\*\*\*.{{1,100}}?)"
    r" ++(?P<seconds>\d{1,9}\.\d+) sec"
)
_CLOSING = r"\d+% tests passed(?:, (?P<failed>\d{1,9}) tests? failed)? out of (?P<total>\d{1,9})"
# With -V a program's lines have its number in front. With --output-on-failure they follow its verdict, and have none.
_NUMBERED_LINE = LazyPattern(r"\n(\d{1,9}):(?: |$)(.*)", re.M)
_NO_NUMBER = ""
# With -V, CTest says how it starts a program under that program's number.
_PRELUDE = LazyPattern(r"\A\s*+Test command: (?s:.*?\nTest timeout computed to be: )?.*")
_OWN_LINE = LazyPattern(
    r"\n(?:Errors while running CTest|test \d+|Output from these tests are in: .*|Use \"--rerun-failed .*"
    r"|Test timeout (?:computed|changed) to .*|Working Directory: .*"
    r"|Could not find executable .*\nLooked in the following places:(?s:.*))$",  # of the next program
    re.M,
)


class _Output:
    """What one program printed, and the runs that were found in it."""

    def __init__(self, context: ReaderContext) -> None:
        self.runs: list[RunnerSession] = []
        self.stream = context.nested(self.runs.append)
        self.text = ClippedText()

    def add(self, text: str) -> None:
        self.text.add(text)
        self.stream.feed(text)

    @property
    def programs_own_text(self) -> str:
        return _OWN_LINE.sub("", _PRELUDE.sub("", str(self.text)))


class CtestReader(Reader):
    name = "ctest"
    landmarks = ("Test project ", " Test #", " passed")
    openings = (
        r"Test project \S",
        r"  *+(?:Start +\d+: \S|\d++/\d++ ++Test +#\d+: )",
        r"[0-9]\d*+/\d++ ++Test +#\d+: ",
        r"[0-9]\d*+% tests passed, [1-9]\d*+ tests? failed out of \d",
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._has_begun = False
        self._verdict: Line | None = None  # the last one, whose program's output may still follow
        # These four are by the program's number.
        self._outputs: dict[str, _Output] = {}
        self._running: dict[str, str] = {}  # its name
        self._last_try_failed: dict[str, bool] = {}
        self._failed_tests: dict[str, list[str]] = {}  # in its last try; a retry that passes shows no output
        self._planned = 0
        # These two are from the closing line.
        self._counted_failed = 0
        self._counted_total: int | None = None
        self._relation = Relation.RETRY if "--rerun-failed" in context.preamble else Relation.APART

    def between(self, text: str) -> None:
        if self._verdict:
            if _NO_NUMBER in self._outputs or text.strip():
                self._output_of(_NO_NUMBER).add(text)
            return
        for number, own_text in _texts_by_number(text).items():
            if number in self._outputs or len(self._outputs) < MAX_AT_ONCE:
                self._output_of(number).add(own_text)

    def on_project(self, line: Line) -> None:
        if self._has_begun:
            self.on_foreign(line)
        self._has_begun = True

    def on_start(self, line: Line) -> None:
        self._end_program()
        number, _, name = line[0].partition("Start")[2].strip().partition(": ")
        if len(self._running) < MAX_AT_ONCE:
            self._running[number] = name

    def on_verdict(self, line: Line) -> None:
        self._end_program()
        self._running.pop(line["number"], None)
        if line["planned"]:
            self._planned = int(line["planned"])
        self._verdict = line
        if line["number"] in self._outputs:  # with -V its output came first, so there is nothing to wait for
            self._end_program()

    def on_closing(self, line: Line) -> None:
        self._counted_failed = int(line["failed"] or 0)
        self._counted_total = int(line["total"])
        self.run.closing_line = line[0]
        if self._has_begun or not self._counted_failed:
            self.close()
            return
        # This is only the end of a run, as Nix quotes it. The list that follows names the failures.
        self.run.passed.fill_to(self._counted_total - self._counted_failed)
        self.run.is_only_an_end = True
        self.rules = _LAST_LINES

    def on_listed_failure(self, line: Line) -> None:
        status = line["how"]
        self.run.fail(_name_of(line["program"]), failure_of_program(self.budget, "", status, _kind_of_listed(status)))
        self._last_try_failed[line["its_number"]] = True
        if len(self._last_try_failed) >= self._counted_failed:
            self.close()

    def on_no_tests(self, line: Line) -> None:
        self._counted_total = 0
        self.close()

    def finish(self, ending: str) -> None:
        self._end_program()
        for output in self._outputs.values():  # of programs that got no verdict
            output.stream.close(ending)
            for run in output.runs:
                if not leaves_the_program_as_the_test(run):
                    self.context.emit(run)
                elif run.has_failures:
                    self.run.unnamed_failed += 1
        if self._counted_total is None:
            self.run.cut_short(next(iter(self._running.values()), None))
            return
        self.run.check_failures(self._counted_failed, sum(self._last_try_failed.values()))
        if not self._counted_failed:
            return
        programs_run = max(self._counted_total, len(self._last_try_failed))
        if "--stop-on-failure" in self.context.preamble:
            self.run.flag(Flaw.STOPPED_EARLY, "ctest was told to stop at its first failure")
        elif programs_run < self._planned:
            self.run.flag(Flaw.STOPPED_EARLY, f"ctest stopped before it had run all its {self._planned} tests")

    def _output_of(self, number: str) -> _Output:
        if number not in self._outputs:
            self._outputs[number] = _Output(self.context)
        return self._outputs[number]

    def _end_program(self) -> None:
        """Hands on the results of the last verdict's program, now that its output is whole."""
        self._has_begun = True
        verdict = self._verdict
        if verdict is None:
            return
        self._verdict = None
        number, status = verdict["number"], verdict["status"]
        output = self._outputs.pop(number, None) or self._outputs.pop(_NO_NUMBER, None)
        runs = []
        if output:
            output.stream.close(f"\n{status}")
            runs = [run for run in output.runs if not run.is_empty]
        explaining = [run for run in runs if leaves_the_program_as_the_test(run)]
        runs = [run for run in runs if not leaves_the_program_as_the_test(run)]

        has_failed = status != "Passed" and not status.startswith(("***Skipped", "***Not Run (Disabled)"))
        if has_failed and output and (failures := failures_in(explaining)):
            runs.append(self._run_of_explained_program(verdict, output, failures))
            runs[-1].problems += [problem for run in explaining for problem in run.problems]
        elif has_failed:
            runs.append(self._run_of_failed_program(verdict, output, runs))
        elif not runs or any(run.has_failures or run.problems for run in runs):
            # Any failures here are those of WILL_FAIL, or of another runner whose output the program printed.
            runs = [self._run_of_good_program(verdict)]
        else:
            runs.append(RunnerSession(self.name, self.budget))  # its tests stand in for it
        self._emit(runs, number, has_failed)

    def _run_of_good_program(self, verdict: Line) -> RunnerSession:
        run = RunnerSession(self.name, self.budget)
        tests = self._failed_tests.get(verdict["number"]) or [_name_of(verdict["test"])]
        if verdict["status"] == "Passed":
            run.passed.add(tests)
        else:
            run.skipped.add(tests)
        return run

    def _run_of_explained_program(self, verdict: Line, output: _Output, failures: list[Failure]) -> RunnerSession:
        """Fails a program with the failures of its own tests, and with its death if none of them tells of that."""
        run = RunnerSession(self.name, self.budget)
        run.afterword = output.stream.afterword
        kind = _kind_of(verdict["status"])
        if verdict["status"] != "***Failed" and not any(failure.signature.kind is kind for failure in failures):
            failures = [self._failure_of(verdict, output.stream.afterword), *failures]
        self._fail_program(run, verdict, failures, str(output.text))
        return run

    def _run_of_failed_program(
        self, verdict: Line, output: _Output | None, shown: list[RunnerSession]
    ) -> RunnerSession:
        """What the verdict adds to the results that the program's output showed."""
        run = RunnerSession(self.name, self.budget)
        if output is None:
            self._fail_program(run, verdict, [self._failure_of(verdict, "")], "")
        elif not any(inner.has_failures for inner in shown):
            self._fail_program(run, verdict, [self._failure_of(verdict, output.programs_own_text)], str(output.text))
        elif verdict["status"] != "***Failed" and not any(inner.problems for inner in shown):
            # Its tests ran to their end, and then the program died, hung or printed what CTest looks for.
            afterword = output.stream.afterword
            self._fail_program(run, verdict, [self._failure_of(verdict, afterword)], afterword)
        else:
            run.afterword = output.stream.afterword
        return run

    def _fail_program(self, run: RunnerSession, verdict: Line, failures: list[Failure], whole_output: str) -> None:
        test, status = _name_of(verdict["test"]), _status_of(verdict)
        run.fail_once(test, failures, float(verdict["seconds"]))
        note_former_reading(run, test, f"{whole_output}\n{status}", _kind_of(status))

    def _failure_of(self, verdict: Line, output: str) -> Failure:
        status = _status_of(verdict)
        return failure_of_program(self.budget, output, status, _kind_of(status))

    def _emit(self, runs: list[RunnerSession], number: str, has_failed: bool) -> None:
        # A number that comes again is `--repeat`: after a failure until-pass, and after a pass until-fail.
        failed_before = self._last_try_failed.get(number)
        for run in runs:
            run.covered.clear()  # one program's whole is not the job's
            if failed_before is not None:
                run.relation = Relation.RETRY if failed_before else Relation.REPEAT
                run.resumes = failed_before
            elif run.relation is Relation.APART:
                run.relation = self._relation
            self.context.emit(run)
        self._last_try_failed[number] = has_failed
        if failed_tests := [test for run in runs for test in run.still_failing()]:
            self._failed_tests[number] = failed_tests
        else:
            self._failed_tests.pop(number, None)


_RULES = LineRules(
    (r"Test project ", CtestReader.on_project),
    (r" +Start +\d+: ", CtestReader.on_start),
    (_VERDICT, CtestReader.on_verdict),
    (_CLOSING, CtestReader.on_closing),
    (r"No tests were found", CtestReader.on_no_tests),
    (f"{STEP_END}|{GATE}", CtestReader.on_foreign),
)
_LAST_LINES = LineRules(
    (
        r"[ \t]++(?P<its_number>\d{1,9}) - (?P<program>.{1,2000}?) "
        r"\((?P<how>(?!Disabled|Skipped)[\w ]{1,40})\)(?: .*)?$",
        CtestReader.on_listed_failure,
    ),
    (f"{FOREIGN}|Errors while running CTest", CtestReader.on_foreign),
)


def _kind_of_listed(status: str) -> Kind | None:
    if status in ("SEGFAULT", "ILLEGAL", "NUMERICAL", "Subprocess aborted", "Child aborted"):
        return Kind.CRASH
    return _kind_of(status)


def _status_of(verdict: Line) -> str:
    return verdict["status"].replace("***", " ").replace("\n", "").strip()


def _kind_of(status: str) -> Kind | None:
    status = status.partition("Regex=[")[0]
    if "Timeout" in status:
        return Kind.TIMEOUT
    if "Exception" in status:
        return Kind.CRASH
    return None


def _name_of(printed: str) -> str:
    """`gtest_discover_tests` names each test `Suite.Test`, and may add a comment on its parameter."""
    name = printed.partition("  # ")[0].strip()
    return join_name(name, name)


def _texts_by_number(text: str) -> dict[str, str]:
    """Gives the lines that each program printed, without its number before them."""
    lines_by_number = defaultdict(list)
    for number, line in _NUMBERED_LINE.findall(text):
        lines_by_number[number].append(line)
    return {number: "\n" + "\n".join(lines) for number, lines in lines_by_number.items()}
