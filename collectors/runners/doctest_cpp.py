"""The console reporter of doctest, the C++ runner.

It names a test case only when it has something to say about it: in a block that begins with a rule and a header.
Subcases count as their test case.
"""

import re
from dataclasses import dataclass, field

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Flaw, Kind
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import FOREIGN, MAX_NAME_LENGTH, Line, LineRules, Reader, ReaderContext

MAX_CASES_WITHOUT_FAILURE = 500_000

_INTRO = r'\[doctest\] run with "--help" for options'
_COUNTS = r"\[doctest\] test cases: +\d+ \|"
_HEADER = LazyPattern(
    r"\n(?P<place>.+[:)]\d*:?)\n(?:DESCRIPTION: .*\n)?(?:TEST SUITE: (?P<suite>.*)\n)?"
    r"(?:TEST CASE:  |  (?=Scenario: ))(?P<case>.+)"
)
_FAILED_CHECK = LazyPattern(r"[\d)]: (?:FATAL )?ERROR: ")
_FAILED_AS_A_WHOLE = LazyPattern(
    r"\n(?:Test case exceeded time limit|Should have failed but didn't|Didn't fail exactly \d+ times).*"
)
_ALLOWED_TO_FAIL = LazyPattern(r"\n(?:Allowed to fail|Failed (?:exactly \d+ times )?as expected) so marking it as not")


@dataclass(slots=True)
class _Case:
    name: str
    failures: list[Failure] = field(default_factory=list)
    may_fail: bool = False


class DoctestCppReader(Reader):
    name = "doctest-cpp"
    landmarks = ("test case",)
    openings = (
        _INTRO,
        _COUNTS,
        r"=={78}\n.++\n(?:DESCRIPTION: .*+\n)?(?:TEST SUITE: .*+\n)?TEST CASE:  ",  # with --no-intro or --minimal
    )

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._has_begun = False
        self._block = ClippedText()  # since the last rule
        self._cases: dict[tuple[str, str], _Case] = {}  # by place and name, since two files may use one name
        self._counts: dict[str, int] | None = None
        self._stopped_by = ""

    def between(self, text: str) -> None:
        self._block.add(text)

    def on_intro(self, line: Line) -> None:
        if self._has_begun:
            self.on_foreign(line)
        self._has_begun = True

    def on_rule(self, line: Line) -> None:
        self._end_block()

    def on_counts(self, line: Line) -> None:
        self._counts = {word: int(number) for number, word in re.findall(r"(\d{1,9}) ([a-z]+)", line[0][:300])}
        self.rules = _AFTER_COUNTS

    def on_more_counts(self, line: Line) -> None:
        """The count of assertions and the status add nothing to the count of test cases."""

    def on_listing(self, line: Line) -> None:
        self._counts = {}  # the program only listed its tests
        self.close()

    def finish(self, ending: str) -> None:
        self._end_block()
        cases = list(self._cases.values())
        failed = [case for case in cases if case.failures and not case.may_fail]
        allowed = [case.name for case in cases if case.failures and case.may_fail]
        for case in failed:
            self.run.fail_once(case.name, case.failures)
        self.run.skipped.add(allowed)
        if self._counts is None:
            self.run.cut_short()
            return
        self.run.check_failures(self._counts.get("failed", 0), len(failed))
        if not self.run.problems:  # else a case that shows no failure may be one that failed
            self.run.passed.add([case.name for case in cases if not case.failures])
        left_out = self._counts.get("skipped", 0)  # a filter counts here too
        self.run.passed.fill_to(self._counts.get("passed", 0) - len(allowed))
        self.run.skipped.fill_to(left_out + len(allowed))
        if self._stopped_by:
            self.run.flag(Flaw.STOPPED_EARLY, f"doctest stopped at {self._stopped_by}")
        elif not left_out:
            self.run.cover_whole_suite()

    def _end_block(self) -> None:
        self._has_begun = True
        block = str(self._block)
        self._block = ClippedText()
        header = _HEADER.match(block)
        if header is None:
            return
        name = header["case"].strip()
        if header["suite"]:
            name = f"{header['suite']}::{name}"
        key = (header["place"][-MAX_NAME_LENGTH:], name[:MAX_NAME_LENGTH])
        case = self._cases.get(key) or _Case(name[:MAX_NAME_LENGTH])
        if self.budget.has_room_for_failures:
            self._read_failures(case, block)
        if case.failures or len(self._cases) < MAX_CASES_WITHOUT_FAILURE:
            self._cases[key] = case

    def _read_failures(self, case: _Case, block: str) -> None:
        has_crashed = ": test case CRASHED: " in block
        if _FAILED_CHECK.search(block):
            case.failures.append(self.budget.failure(block))
        if verdict := _FAILED_AS_A_WHOLE.search(block):
            kind = Kind.TIMEOUT if "time limit" in verdict[0] else None
            case.failures.append(self.budget.failure(verdict[0], kind))
        elif _ALLOWED_TO_FAIL.search(block):
            case.may_fail = True
        if has_crashed:
            self._stopped_by = "a fatal signal"
        elif "\nAborting - too many failed asserts!" in block:
            self._stopped_by = "its limit of failed checks"


_RULES = LineRules(
    (_INTRO, DoctestCppReader.on_intro),
    (r"={79}$", DoctestCppReader.on_rule),
    (_COUNTS, DoctestCppReader.on_counts),
    (r"\[doctest\] (?:unskipped test cases passing|listing all)", DoctestCppReader.on_listing),
    (FOREIGN, DoctestCppReader.on_foreign),
)
_AFTER_COUNTS = LineRules(
    (r"\[doctest\] (?:assertions|Status): ", DoctestCppReader.on_more_counts),
    (r"(?=.)", DoctestCppReader.on_foreign),  # any other line that is not empty
)
