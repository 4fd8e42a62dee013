"""Rust's `cargo test`, which runs one test binary after another. `cargo_binary.py` keeps the results of each.

Cargo writes to standard error and the binaries to standard output, so a CI service may show either a little early.
A test is named `binary::module::test`, or without its binary where the log leaves that in doubt.
"""

import re

from collectors.records import Flaw
from collectors.runners.cargo_binary import RustBinary
from collectors.runners.core.reader import FOREIGN_OR_PYTHON, GATE, STEP_END, Line, LineRules, Reader, ReaderContext

_PATH = r"`?(?:\S{0,400}[/\\])?deps[/\\]"
_RUNNING = rf"Running (?:(?:unittests )?(?:\S{{1,400}}+ )?\()?{_PATH}"
_ANNOUNCEMENT = rf" ++(?:{_RUNNING}(?P<binary>\w{{1,200}})-[0-9a-f]{{16}}|Doc-tests \S+$)"
_START = r"running (?P<planned>\d{1,9}) tests?$"
_RESULT = r"test result: (?:ok|FAILED)\. (?P<counts>\d{1,9} passed; .{0,200})"
_COMPLAINT = r"error: (?:doc)?test failed, to rerun pass "
_DEATH = r" +process didn't exit successfully: .*\((?:signal: |exit (?:code|status): (?!101\)))"
_NOT_BUILT = r"error: [Cc]ould not compile `"


class CargoReader(Reader):
    name = "cargo"
    landmarks = ("running ", " ... ", " passed")
    openings = (
        rf"     {_RUNNING}\w{{1,200}}-[0-9a-f]{{16}}",
        r"running \d{1,9} tests?$",
        r"test \w++::\S++ (?:- should panic )?\.\.\. (?:ok|FAILED)$",  # with no `::` it may be unittest's
        r"test result: (?:ok|FAILED)\. \d{1,9} passed; ",
        r"---- \S.{0,2000} stdout ----$",
        _COMPLAINT,
        rf"{_NOT_BUILT}[\w-]++` \([^)\n]{{0,200}}?test",  # another build may fail, and be done without
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _BETWEEN_BINARIES
        self._binary = RustBinary(self.run, self.budget)
        self._last_announced = ""
        self._announced = 0
        self._begun = 0
        self._complaints = 0  # cargo makes one for each binary that failed
        self._failed_binaries = 0
        self._is_filtered = False

    def between(self, text: str) -> None:
        self._binary.add_output(text)

    def on_announcement(self, line: Line) -> None:
        self._announced += 1
        self._last_announced = line["binary"] or ""

    def on_start(self, line: Line) -> None:
        self._abandon_binary("")
        self._begin_binary(int(line["planned"]))

    def on_middle_of_binary(self, line: Line) -> None:
        self._begin_binary(None)
        self.hand_back()

    def on_test(self, line: Line) -> None:
        self._binary.add_test(line["test"], line["rest"] or "")

    def on_quiet_failure(self, line: Line) -> None:
        self._binary.add_test(line["quiet"], "FAILED")

    def on_late_verdict(self, line: Line) -> None:
        self._binary.add_late_verdict(line[0].strip())

    def on_panic(self, line: Line) -> None:
        self._binary.turn_to_thread(line["thread"])
        self._binary.add_output(line[0])

    def on_stack_overflow(self, line: Line) -> None:
        self._binary.suspect(line["overflowed"])
        self._binary.add_output(line[0])

    def on_slow_test(self, line: Line) -> None:
        self._binary.suspect(line["slow"])

    def on_list(self, line: Line) -> None:
        self._binary.begin_list(of_failures=line["list"] == "failures")
        self.rules = _REPORT

    def on_section(self, line: Line) -> None:
        self._binary.begin_section(line["section"])
        self.rules = _REPORT

    def on_result(self, line: Line) -> None:
        counts = {word: int(number) for number, word in re.findall(r"(\d{1,9}) ([a-z]+)", line["counts"])}
        if self.rules is _REPORT and not self._binary.is_accounted_for_by(counts):
            self._binary.add_output(line[0])  # a test ran other tests, and this is its output
            return
        self._binary.end(counts)
        if counts.get("failed"):
            self._failed_binaries += 1
        if counts.get("filtered"):
            self._is_filtered = True
        if seconds := re.search(r"finished in (\d{1,9}\.\d+)s", line["counts"]):
            self.run.seconds = (self.run.seconds or 0) + float(seconds[1])
        self._leave_binary()

    def on_complaint(self, line: Line) -> None:
        self._complaints += 1

    def on_death(self, line: Line) -> None:
        cause = line[0].rpartition("(")[2].rstrip(") ")
        if self.rules is _BETWEEN_BINARIES:
            self.run.flag(Flaw.CUT_SHORT, f"a test binary ended with {cause}")
            self.close()
            return
        self._binary.die(cause)
        self._failed_binaries += 1
        self._leave_binary()

    def on_build_failure(self, line: Line) -> None:
        self.run.flag(Flaw.COLLECTION_ERROR, "cargo " + line[0].partition("error: ")[2])
        self.close()

    def on_aside(self, line: Line) -> None:
        """Passes over a line of cargo's that says nothing new."""

    def finish(self, ending: str) -> None:
        self._abandon_binary(ending)
        if self._complaints > self._failed_binaries:
            self.run.unnamed_failed += self._complaints - self._failed_binaries
            self.run.flag(Flaw.COUNTS_DISAGREE, "cargo says that a test binary failed, but the log shows no such test")
        if not self._is_filtered and not self.run.has_failures:  # cargo starts no binary after one that failed
            self.run.cover_whole_suite()

    def _begin_binary(self, planned: int | None) -> None:
        self._begun += 1
        is_in_step = self._begun == self._announced
        self._binary = RustBinary(self.run, self.budget, self._last_announced if is_in_step else "", planned)
        self.rules = _PROGRESS

    def _abandon_binary(self, ending: str) -> None:
        if self.rules is not _BETWEEN_BINARIES:
            self._binary.cut_short(ending)
            self._failed_binaries += 1

    def _leave_binary(self) -> None:
        self._binary = RustBinary(self.run, self.budget)
        self.rules = _BETWEEN_BINARIES


_MODE = r"(?: - (?:should panic|compile fail|compile))?"
_SECTION = r"---- (?P<section>\S.{0,2000}) stdout ----$"
_OF_ANY_PART = (
    (_ANNOUNCEMENT, CargoReader.on_announcement),
    (_COMPLAINT, CargoReader.on_complaint),
)
_OF_A_BINARY = (
    *_OF_ANY_PART,
    (_RESULT, CargoReader.on_result),
    (r"(?P<list>failures|successes):$", CargoReader.on_list),
    (_SECTION, CargoReader.on_section),
)
_BETWEEN_BINARIES = LineRules(
    *_OF_ANY_PART,
    (_START, CargoReader.on_start),
    (rf"test \w++::\S++ \.\.\. |{_RESULT}|{_SECTION}", CargoReader.on_middle_of_binary),
    (_DEATH, CargoReader.on_death),
    (_NOT_BUILT, CargoReader.on_build_failure),
    (r"Caused by:$| +process didn't exit successfully: |all doctests ran in ", CargoReader.on_aside),
    (r" *+\S", CargoReader.on_foreign),
)
_PROGRESS = LineRules(
    (r"test (?P<slow>\S.{0,2000}) has been running for over \d+ seconds", CargoReader.on_slow_test),
    (rf"test (?P<test>\S.{{0,2000}}?){_MODE} \.\.\.(?: (?P<rest>.*)|$)", CargoReader.on_test),
    *_OF_A_BINARY,
    (r"(?:ok|FAILED)$", CargoReader.on_late_verdict),
    (r"thread '(?P<thread>[^'\n]{1,2000})' (?:\(\d+\) )?panicked at ", CargoReader.on_panic),
    (r"thread '(?P<overflowed>[^'\n]{1,2000})' (?:\(\d+\) )?has overflowed its stack", CargoReader.on_stack_overflow),
    (_START, CargoReader.on_start),
    (_DEATH, CargoReader.on_death),
    (FOREIGN_OR_PYTHON, CargoReader.on_foreign),
    (r"(?P<quiet>\S.{0,2000}) --- FAILED$", CargoReader.on_quiet_failure),
)
# Here a binary shows what its tests printed, which may be anything.
_REPORT = LineRules(*_OF_A_BINARY, (f"{STEP_END}|{GATE}", CargoReader.on_foreign))
