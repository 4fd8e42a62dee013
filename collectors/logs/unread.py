"""Signs, in the lines that no reader took, that something failed. They keep such a log from passing for clean."""

from collections.abc import Sequence

from collectors.lazy_pattern import LazyPattern
from collectors.logs.search import line_at, lines_with
from collectors.masking.text import mask
from collectors.records import Flaw, ParsedFile, Problem, holds_a_failed_test

_MAX_LINE = 300  # characters that are looked at
_MAX_LINES = 1000  # that may count failures, in one text; a runner's own counts come last
_MAX_QUOTED = 90
_WORDS = (
    "fail",
    "Fail",
    "FAIL",
    "not ok ",
    " flaky",
    "xit code",
    "xited with",
    "Finished: ",
    "##[error]",
    ", Errors: ",
)

_SOME = r"[1-9]\d{0,8}"
_START = r"(?:^|(?<=[>|\]\t])|(?<=\d)(?= ))\s*+"  # of a line, perhaps behind a prefix
# The closing lines of runners that have no reader, and whose tests no other runner's are.
_OF_ANOTHER_RUNNER = LazyPattern(
    rf"\b(?:Tests|Test Suites|Test Files):? +{_SOME} failed"  # Jest, Vitest
    rf"|{_START}{_SOME} (?:failing|flaky)$|^\n +{_SOME} failed$"  # Mocha, Playwright
    rf"|\b\d+ (?:examples?|specs?|doctests?|tests?), {_SOME} failures?\b"  # RSpec, Jasmine, ExUnit
    rf"|\b\d+ runs, \d+ assertions, (?:{_SOME} failures|0 failures, {_SOME} errors)"  # Minitest
    rf"|\bTests: \d+, Assertions: \d+, (?:Errors|Failures): {_SOME}"  # PHPUnit
    rf"|\bFailed! +- Failed: +{_SOME}"  # .NET
    rf"|\bExecuted \d+ (?:tests?, with {_SOME} failures?|of \d+ \({_SOME} FAILED\))"  # XCTest, Karma
    rf"|\*\*\* {_SOME} TESTS? FAILED \*\*\*"  # ScalaTest
)
# A count of failed tests in any words, beside another count. A harness may be counting the failures that were read.
_FAILED_COUNT = LazyPattern(
    rf"(?i)(?<![\w.#/-])(?P<first>{_SOME}) (?:(?:sub)?tests? |test cases? |cases? |checks? )?"
    r"(?:failed|failing|failures?)(?= *+(?:[,;|).]|$)| in [\d.]+ ?m?s| out of \d| of \d)"
    rf"|(?<![\w-])(?<!expected )(?:fail|failed|failures)(?:[:=] *| )(?P<last>{_SOME})\b(?![.:-]\d)"
)
_OTHER_COUNT = LazyPattern(
    r"(?i)(?<![\w.])\d++ (?:(?:\w++ )?(?:passed|passing|succeeded)|ok|total|tests?|run)\b|\bof \d+ tests?"
    r"|\b(?:pass(?:ed)?(?:[:=] *| )|(?:total|tests|run)[:=] *)\d"
)
# These need no second count: the totals of Automake, Node, Meson, lit and prove, and pytest's line for a test.
_WHOLE_LINE = LazyPattern(
    rf"{_START}(?:(?:# FAIL:|[#ℹ] fail|Fail:|Failed *:|Unexpected Failures *:) +(?P<count>{_SOME}) *(?:\([\d.]+%\))?$"
    rf"|Failed Tests \((?P<listed>{_SOME})\):|(?P<before>{_SOME}) of \d+ tests? failed|Result: FAIL$|FAILED \S+\.py::)"
)
_NOT_OK = LazyPattern(rf"{_START}not ok \d+\b(?!.*# *(?i:todo|skip))")  # TAP's
# How Actions, Jenkins, GitLab, Azure, Travis, CircleCI, TeamCity and Buildkite say it.
_FAILED_JOB = LazyPattern(
    r"\n(?:(?:##\[error\]|Error: )Process completed with exit code [1-9]|Finished: (?:FAILURE|UNSTABLE|ABORTED)$"
    r"|ERROR: Job failed|\w+ exited with code '[1-9]|Done\. Your build exited with [1-9]"
    r"|##\[error\]The (?:operation was canceled|job running on )"
    r"|Exited with code exit status [1-9])"
    r"|\] Process exited with code [1-9]|Error: The command exited with status [1-9]"
)
_ADVICE = "Have that runner write a JUnit file, and give that instead"


class UnreadFailures:
    """The strongest such sign in a log."""

    def __init__(self) -> None:
        self._of_another_runner = ""
        self._highest_count = 0
        self._line_of_count = ""
        self._not_ok = ""
        self.job_failed = False

    def watch(self, text: str) -> None:
        if self._of_another_runner:
            return
        for position in lines_with(_WORDS, text, 0, len(text))[-_MAX_LINES:]:
            self._read(line_at(text, position, _MAX_LINE))

    def _read(self, line: str) -> None:
        if _FAILED_JOB.search(line):
            self.job_failed = True
        elif _OF_ANOTHER_RUNNER.search(line):
            self._of_another_runner = self._of_another_runner or line
        elif _NOT_OK.search(line):
            self._not_ok = self._not_ok or line
        elif (count := _failures_counted_in(line)) > self._highest_count:
            self._highest_count = count
            self._line_of_count = line

    def problem(self, parsed: ParsedFile) -> Problem | None:
        """Says so if the signs tell of more failures than the file's runs do."""
        line = self._of_another_runner
        # A harness may also count the tests that then passed in a retry.
        if not line and self._highest_count > len(parsed.results) + parsed.unnamed_failed:
            line = self._line_of_count
        if not line and not holds_a_failed_test(parsed):
            line = self._not_ok
        if not line:
            return None
        quoted = " ".join(mask(line).split())[:_MAX_QUOTED]
        return Problem(Flaw.UNKNOWN_RUN, f'tests failed in a run that is not understood ("{quoted}"). {_ADVICE}')


def failed_job(how_it_ended: str = "failed") -> Problem:
    """The problem of a job that ended badly, although its files show nothing wrong."""
    return Problem(
        Flaw.FAILED_JOB,
        f"the job {how_it_ended}, but no failing test was read, so it clears no test. "
        "If a test did fail, have its runner write a JUnit file",
    )


def has_unexplained_end(files: Sequence[ParsedFile]) -> bool:
    """Whether a log says that its job failed, and none of the job's files shows a test that did."""
    if any(map(holds_a_failed_test, files)):
        return False
    return any(file.job_failed for file in files)


def _failures_counted_in(line: str) -> int:
    if whole := _WHOLE_LINE.search(line):
        return int(whole["count"] or whole["listed"] or whole["before"] or 1)
    failed = _FAILED_COUNT.search(line)
    if failed is None or "assertions" in line:  # a C++ runner counts those too, after its tests
        return 0
    rest = f"{line[: failed.start()]} {line[failed.end() :]}"
    if not _OTHER_COUNT.search(rest):
        return 0  # such as "attempt 2 failed", or a commit's subject
    return int(failed["first"] or failed["last"])
