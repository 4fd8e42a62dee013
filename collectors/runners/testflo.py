"""testflo. It prints a line and a traceback for each failure, and with `-v` a line for every test.

Its closing list has the last word on which tests failed: a line may say FAIL of a failure that was expected, and a
failure with no message has no line at all. That list names files without their folders.
"""

import re

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Flaw
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import FOREIGN, MAX_NAME_LENGTH, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import MAX_FAILURES, UNEXPLAINED

_HOW_RUN = r"\((?:mpi(?: \d+)?|isolated)\) "
_DOTS = r"(?: ?|[(\[].{0,1000}? )\.\.\. "  # a subtest's label may come first
_USAGE = r" \(\d\d:\d\d:[\d.]++, \d++ MB\)$"
_ANY_STATUS = rf"{_DOTS}(?:OK|FAIL|SKIP){_USAGE}"
_RESULT = rf"(?:    about to run \S++ )?(?:[.SXUF]*+{_HOW_RUN})?(?P<spec>\S++) {_DOTS}(?P<status>OK|FAIL|SKIP){_USAGE}"
_LISTED = LazyPattern(r"\n(\S+\.py):(\S*)$", re.M)
_MARKS = LazyPattern(r"[.SXUF]*+")


class TestfloReader(Reader):
    name = "testflo"
    landmarks = (" ... ",)
    openings = (
        rf"[A-Za-z_/.](?::\\)?+[^\s:]*+:?+[^\s:]*+ {_ANY_STATUS}",
        rf"[(.SXUF](?:[.SXUF]*+\()?(?:mpi(?: \d+)?|isolated)\) \S++ {_ANY_STATUS}",
        r"    about to run \S+\.py:\w",
        r"The following tests failed:\n[^\s:]++(?<=\.py):",
        r"Passed:  \d+\nFailed:  \d+\nSkipped: \d",
    )

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._failing: str | None = None  # the test whose traceback is being read
        self._text = ClippedText()
        self._failures: dict[str, list[Failure]] = {}
        self._is_in_list = False
        self._listed: list[str] = []
        self._counts: dict[str, int] = {}

    def between(self, text: str) -> None:
        if self._is_in_list:
            room = MAX_FAILURES - len(self._listed)
            self._listed += [_name_of(f"{file}:{test}") for file, test in _LISTED.findall(text)[:room]]
        elif self._failing is not None:
            self._text.add(text)

    def on_result(self, line: Line) -> None:
        self._end_failure()
        test = _name_of(_without_marks(line["spec"]))
        if line["status"] == "FAIL":
            self._failing = test
        elif line["status"] == "SKIP":
            self.run.skipped.add([test])
        else:
            self.run.passed.add([test])

    def on_announcement(self, line: Line) -> None:
        self._end_failure()

    def on_list(self, line: Line) -> None:
        self._end_failure()
        self._is_in_list = "failed" in line[0]

    def on_count(self, line: Line) -> None:
        self._end_failure()
        self._is_in_list = False
        self._counts[line["word"]] = int(line["count"])

    def on_last_line(self, line: Line) -> None:
        self.close()

    def finish(self, ending: str) -> None:
        self._end_failure()
        run = self.run
        is_whole = len(self._counts) == len(("Passed", "Failed", "Skipped"))
        expected = self._apply_list() if is_whole and len(self._listed) == self._counts["Failed"] else []
        for test, failures in self._failures.items():
            if "::" in test:
                run.fail_once(test, failures)
            else:
                run.unnamed_failed += 1
                run.flag(Flaw.COLLECTION_ERROR, f"testflo could not import {test}")
        if not is_whole:
            run.cut_short()
            return
        run.check_failures(self._counts["Failed"], len(self._failures))
        run.skipped.add(expected)
        run.passed.fill_to(self._counts["Passed"] - len(expected))
        run.skipped.fill_to(self._counts["Skipped"] + len(expected))
        if run.failed and re.search(r"testflo .*(?<= )(?:-x|--stop)\b", self.context.preamble):
            run.flag(Flaw.STOPPED_EARLY, "testflo was told to stop at its first failure")

    def _end_failure(self) -> None:
        if self._failing is not None and self.budget.has_room_for_failures:
            text = str(self._text).rstrip()
            traceback, _, last_line = text.rpartition("\n")
            if _MARKS.fullmatch(last_line):  # of the tests that came after
                text = traceback
            self._failures.setdefault(self._failing, []).append(self.budget.failure(text))
        self._failing = None
        self._text = ClippedText()

    def _apply_list(self) -> list[str]:
        """Makes the failures those of the closing list. Gives the others, which were expected to fail."""
        listed = set(self._listed)
        expected = [test for test in self._failures if _short_name(test) not in listed and "::" in test]
        shown = {_short_name(test) for test in self._failures}
        passed = {_short_name(test): test for test in self.run.passed.counts}
        missing = [test for test in self._listed if test not in shown]
        if len(self._failures) - len(expected) + len(missing) != len(self._listed):
            return []
        if expected and missing:
            return []  # these may be the same tests, spelt in two ways
        for test in expected:
            del self._failures[test]
        for test in missing:
            self._failures[passed.get(test, test)] = [UNEXPLAINED]
        return expected


_RULES = LineRules(
    (_RESULT, TestfloReader.on_result),
    (r"    about to run ", TestfloReader.on_announcement),
    (r"The following tests (?:failed|were skipped):$", TestfloReader.on_list),
    (r"(?P<word>Passed|Failed|Skipped): +(?P<count>\d{1,9})$", TestfloReader.on_count),
    (r"Wall clock time:   \d", TestfloReader.on_last_line),
    (FOREIGN, TestfloReader.on_foreign),
)


def _without_marks(spec: str) -> str:
    """Takes off the marks of the tests before, such as `..S.`, which have no line end after them."""
    rest = spec.lstrip(".SXUF")
    marks = spec.removesuffix(rest)
    if not marks or marks.endswith(".") or rest.startswith(("/", "test")):
        return rest
    # The capital may be a mark or the start of a folder's name. Without that folder the id is right either way.
    _, slash, below = rest.partition("/")
    return below if slash else marks[-1] + rest


def _name_of(spec: str) -> str:
    """`tests/test_a.py:B.test_c` is `tests/test_a.py::B::test_c`. The file may be given as a module."""
    from collectors.signatures.places import tidy_path  # other runners' green logs never need the signatures

    file, _, test = spec[:MAX_NAME_LENGTH].rpartition(":")
    if not file or not re.fullmatch(r"[\w.]*", test):
        return spec[:MAX_NAME_LENGTH]
    if not test:
        return file
    return "::".join([tidy_path(file), *test.split(".")])


def _short_name(test: str) -> str:
    """The name that the closing list gives."""
    file, separator, rest = test.partition("::")
    if not file.endswith(".py"):
        file = file.rpartition(".")[2] + ".py"
    return file.rpartition("/")[2] + separator + rest
