"""Catch2's console reporter, versions 1 to 3.

It names a test case only when it has something to say about it: in a header between two rules, which the case's
assertions follow. Sections count as their test case.
"""

import re

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Flaw, Kind
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import FOREIGN, MAX_NAME_LENGTH, STEP_END, Line, LineRules, Reader, ReaderContext

MAX_CASES_WITHOUT_FAILURE = 500_000

_CLOSING = (
    r"All tests passed \(\d+ assertions? in (?P<all>\d{1,9}) test cases?\)"
    r"|test cases: +\d+ \|(?P<counts>.{0,200})|No tests ran"
)
_RULE = r"-{79,}+$"  # as wide as the console that the program was built for
_MIN_WIDTH = 79
_ASSERTION = LazyPattern(r"\n\S.*(?::\d+|\(\d+\)):\s{1,40}+(?P<word>FAILED(?! - but was ok)|PASSED|SKIPPED|warning)")
_BREAKS_WITHOUT_SPACE = tuple("-([{<|/\\")  # a long name is also wrapped after one of these


class Catch2Reader(Reader):
    name = "catch2"
    landmarks = (" is a Catch", " passed", "test case")
    openings = (
        r"[A-Za-z0-9_][A-Za-z0-9_.-]*+ is a Catch2? v\d",
        r"All tests passed \(\d+ assertion",
        r"test cases: +\d+ \|",
        r"--{78,}+\n(?:.++\n){1,12}?-{79,}+\n.++\n\.{79,}+$",  # a whole header
    )

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _BODY
        self._text = ClippedText()  # since the last rule
        self._case: str | None = None
        self._is_announced = False
        self._failures: dict[str, list[Failure]] = {}
        self._was_skipped: dict[str, bool] = {}  # for each case that is shown with no failure
        self._counts: dict[str, int] | None = None  # from the closing line
        self._had_fatal_signal = False
        self._is_filtered = "\nFilters: " in context.preamble

    def between(self, text: str) -> None:
        self._text.add(text)
        if "\nFilters: " in text:
            self._is_filtered = True

    def on_banner(self, line: Line) -> None:
        if self._is_announced or self._case:
            self.on_foreign(line)
        self._is_announced = True

    def on_start_of_header(self, line: Line) -> None:
        self._end_case()
        self._text = ClippedText()
        self.rules = _HEADER

    def on_end_of_header(self, line: Line) -> None:
        width = len(line[0]) - len("\n")
        self._case = _case_name(str(self._text), width)
        self._text = ClippedText()
        self.rules = _BODY

    def on_closing(self, line: Line) -> None:
        pairs = re.findall(r"(\d{1,9}) ([a-z ]*[a-z])", line["counts"] or "")
        self._counts = {word: int(number) for number, word in pairs}
        if line["all"]:
            self._counts["passed"] = int(line["all"])
        self.close()

    def finish(self, ending: str) -> None:
        self._end_case()
        run, counts = self.run, self._counts
        if counts and counts.get("failed as expected") and not counts.get("failed"):
            run.skipped.add(list(self._failures))
        else:
            for case, failures in self._failures.items():
                run.fail_once(case, failures)
        others = [case for case in self._was_skipped if case not in run.failed]
        run.skipped.add([case for case in others if self._was_skipped[case]])
        if counts is not None:
            run.passed.add([case for case in others if not self._was_skipped[case]])
            self._check_counts(counts)
        elif self._is_announced or self._case:
            run.cut_short()

    def _end_case(self) -> None:
        if not self._case or not self.budget.has_room_for_failures:
            return
        text = str(self._text).partition("\n" + "=" * _MIN_WIDTH)[0]
        if "\n" + "." * _MIN_WIDTH not in text:  # a real header has a dotted rule below it
            return
        assertions = list(_ASSERTION.finditer(text))
        words = [assertion["word"] for assertion in assertions]
        if "FAILED" in words:
            self._add_failure(self._case, _failed_assertions(text, assertions))
        elif any(word != "warning" for word in words) and len(self._was_skipped) < MAX_CASES_WITHOUT_FAILURE:
            was_skipped = self._was_skipped.get(self._case, False)
            self._was_skipped[self._case] = was_skipped or words[-1] == "SKIPPED"

    def _add_failure(self, case: str, text: str) -> None:
        kind = None
        if "due to a fatal error condition" in text:
            kind = Kind.CRASH
            self._had_fatal_signal = True
        self._failures.setdefault(case, []).append(self.budget.failure(text, kind))

    def _check_counts(self, counts: dict[str, int]) -> None:
        run = self.run
        failed = counts.get("failed", 0)
        skipped = counts.get("skipped", 0)
        expected_failures = counts.get("failed as expected", 0)
        if run.failed:
            failed += expected_failures  # the log does not say which they were, so beside real ones they all count
        else:
            skipped += expected_failures
        run.check_failures(failed, len(run.failed))
        run.passed.fill_to(counts.get("passed", 0))
        run.skipped.fill_to(skipped)
        if self._had_fatal_signal:
            run.flag(Flaw.STOPPED_EARLY, "catch2 stopped at a fatal signal")
        elif not self._is_filtered:
            run.cover_whole_suite()


_BODY = LineRules(
    (r"[\w.-]++ is a Catch2? v\d", Catch2Reader.on_banner),
    (_RULE, Catch2Reader.on_start_of_header),
    (_CLOSING, Catch2Reader.on_closing),
    (FOREIGN, Catch2Reader.on_foreign),
)
_HEADER = LineRules(
    (_RULE, Catch2Reader.on_end_of_header),
    (_CLOSING, Catch2Reader.on_closing),
    (STEP_END, Catch2Reader.on_foreign),
)


def _failed_assertions(text: str, assertions: list[re.Match[str]]) -> str:
    """The parts of a case's text that belong to failed assertions. Each runs up to the next assertion."""
    ends = [assertion.start() for assertion in assertions[1:]] + [len(text)]
    parts = []
    for assertion, end in zip(assertions, ends, strict=True):
        if assertion["word"] == "FAILED":
            parts.append(text[assertion.start() : end])
    return "".join(parts)


def _case_name(header: str, width: int) -> str:
    """Reads a header: the name, wrapped to line up after its first colon, and then the sections, indented."""
    first, *later_lines = header.strip("\n").split("\n")
    name_indent = first.find(": ") + 2 if ": " in first else 0
    name = previous = first
    for line in later_lines:
        if not line:
            continue
        words = line.split()
        indent = len(line) - len(line.lstrip())
        if not words or indent != name_indent:
            break
        if len(previous) + 1 + len(words[0]) < width:
            break  # the word would have fitted on the line before, so this is a section
        if not name.endswith(_BREAKS_WITHOUT_SPACE):
            name += " "
        name += line.strip()
        previous = line
    return name.strip()[:MAX_NAME_LENGTH]
