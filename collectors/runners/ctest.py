"""CTest. Where a test's own output is shown and can be read, its results stand in for CTest's one verdict."""

import re
from collections import defaultdict
from dataclasses import dataclass

from collectors.records import Flaw, Kind, Outcome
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
from collectors.runners.junit.names import join_name

_VERDICT = (
    r" *+(?:\d++/(?P<planned>\d{1,9}) ++)?Test ++#(?P<number>\d{1,9}): (?P<test>.{1,2000}?) \.*+ *+"
    r"(?P<said>Passed|\*\*\*.{1,300}?|\w.{1,100}?\*\*\*.{1,100}?)"
    r" ++(?P<seconds>\d{1,9}\.\d+) sec"
)
_RULES = LineRules(
    project=r"Test project ",
    start=r" +Start +\d+: ",
    verdict=_VERDICT,
    closing=r"\d+% tests passed(?:, (?P<failed>\d{1,9}) tests? failed)? out of (?P<total>\d{1,9})",
    nothing=r"No tests were found",
    foreign=f"{STEP_END}|{GATE}",
)
_NUMBERED = re.compile(r"\n(\d{1,9}):(?: |$)(.*)", re.M)  # with -V
_MAX_AT_ONCE = 1000


@dataclass(slots=True)
class _Output:
    stream: OutputStream
    runs: list[RunnerSession]
    text: ClippedText

    def add(self, text: str) -> None:
        self.text.add(text)
        self.stream.feed(text)


class CtestReader(Reader):
    name = "ctest"
    rules = _RULES
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self._fresh = True
        self._outputs: dict[str, _Output] = {}
        self._started: dict[str, str] = {}
        self._last: Line | None = None  # --output-on-failure prints after the verdict
        self._failed: dict[str, bool] = {}  # by number: whether the last try failed
        self._unshown: dict[str, list[str]] = {}  # by number: the inner tests that failed in the last try
        self._planned = 0
        self._counted: tuple[int, int] | None = None
        self._relation = Relation.RETRY if "--rerun-failed" in context.preamble else Relation.APART

    def between(self, text: str) -> None:
        if self._last:
            if "" in self._outputs or text.strip():
                self._output("").add(text)
            return
        parts = _NUMBERED.split(text)
        lines = defaultdict(list)
        for number, line in zip(parts[1::3], parts[2::3], strict=True):
            lines[number].append(line)
        for number, own in lines.items():
            if number in self._outputs or len(self._outputs) < _MAX_AT_ONCE:
                self._output(number).add("\n" + "\n".join(own))

    def _output(self, number: str) -> _Output:
        if number not in self._outputs:
            runs: list[RunnerSession] = []
            self._outputs[number] = _Output(self.context.nested(runs.append), runs, ClippedText())
        return self._outputs[number]

    def on_project(self, line: Line) -> None:
        if not self._fresh:
            self.on_foreign(line)
        self._fresh = False

    def on_start(self, line: Line) -> None:
        self._end_test()
        number, _, test = line[0].split("Start", 1)[1].strip().partition(": ")
        if len(self._started) < _MAX_AT_ONCE:
            self._started[number] = test

    def on_verdict(self, line: Line) -> None:
        self._end_test()
        self._started.pop(line["number"], None)
        self._planned = int(line["planned"] or self._planned)
        self._last = line
        if line["number"] in self._outputs:
            self._end_test()

    def _end_test(self) -> None:
        self._fresh = False
        line, self._last = self._last, None
        if line is None:
            return
        number, said = line["number"], line["said"]
        output = self._outputs.pop(number, None) or self._outputs.pop("", None)
        own = RunnerSession(self.name, self.budget)
        if output:
            output.stream.close(f"\n{said}")
        runs = [run for run in output.runs if run.has_tests or run.problems] if output else []
        test = _name_of(line["test"])
        failed = said != "Passed" and not said.startswith(("***Skipped", "***Not Run (Disabled)"))
        if not failed and any(run.has_failures or run.problems for run in runs):
            runs = []  # WILL_FAIL, or a test that prints another runner's output
        if failed and not any(run.has_failures for run in runs):
            self._fail_program(own, line, str(output.text) if output else "")
        elif failed and said != "***Failed" and not any(run.problems for run in runs):
            # Its tests ran to their end, and then the program died, hung or printed what CTest looks for.
            self._fail_program(own, line, output.stream.afterword if output else "")
        elif failed and output:
            own.afterword = output.stream.afterword
        elif not runs:
            (own.passed if said == "Passed" else own.skipped).add(self._unshown.get(number) or [test])
        self._emit([*runs, own], number, failed)

    def _fail_program(self, run: RunnerSession, verdict: Line, output: str) -> None:
        said = verdict["said"]
        kind = Kind.TIMEOUT if "Timeout" in said else Kind.CRASH if "Exception" in said else None
        text = f"{output}\n{said.replace('***', ' ').strip()}"
        run.fail(_name_of(verdict["test"]), self.budget.failure(text, kind), float(verdict["seconds"]))

    def _emit(self, runs: list[RunnerSession], number: str, failed: bool) -> None:
        """A number that comes again is `--repeat`: after a failure until-pass, and after a pass until-fail."""
        again = self._failed.get(number)
        for run in runs:
            run.covered.clear()  # one program's whole is not the job's
            if again is not None:
                run.relation = Relation.RETRY if again else Relation.REPEAT
                run.resumes = again
            elif run.relation is Relation.APART:
                run.relation = self._relation
            self.context.emit(run)
        self._failed[number] = failed
        self._unshown[number] = [
            test for run in runs for test, tries in run.failed.items() if tries.outcome is Outcome.FAILED
        ]
        if not self._unshown[number]:
            del self._unshown[number]

    def on_closing(self, line: Line) -> None:
        self._counted = (int(line["failed"] or 0), int(line["total"]))
        self.close()

    def on_nothing(self, line: Line) -> None:
        self._counted = (0, 0)
        self.close()

    def finish(self, ending: str) -> None:
        self._end_test()
        for output in self._outputs.values():
            output.stream.close(ending)
            for run in output.runs:
                self.context.emit(run)
        if self._counted is None:
            self.run.cut_short(next(iter(self._started.values()), None))
            return
        self.run.check_failures(self._counted[0], sum(self._failed.values()))
        if self._counted[0] and "--stop-on-failure" in self.context.preamble:
            self.run.flag(Flaw.STOPPED_EARLY, "ctest was told to stop at its first failure")
        elif self._counted[0] and max(self._counted[1], len(self._failed)) < self._planned:
            self.run.flag(Flaw.STOPPED_EARLY, f"ctest stopped before it had run all its {self._planned} tests")


def _name_of(test: str) -> str:
    """`gtest_discover_tests` names each test `Suite.Test`, and may add a comment on its parameter."""
    test = test.partition("  # ")[0].strip()
    return join_name(test, test)
