"""The first part of unittest's output with -v: a line for each test, among whatever the tests print."""

import re
from itertools import compress

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import MAX_NAME_LENGTH
from collectors.runners.core.session import MAX_FAILURES, MemoryBudget, RunnerSession
from collectors.runners.unittest.names import DESCRIPTION, DOTTED_NAME, joined_name, name_of

_PLAIN_PASS = LazyPattern(r"\n([A-Za-z0-9_]++) \(([A-Za-z0-9_.]++)\) \.\.\. ok(?![^\n])")
_WORD = r"ok|OK|FAIL|ERROR|skipped\b.*|SKIP\b.*|skip|expected failure|unexpected success|DEPRECATED|KNOWNFAIL\b.*"
_VERDICT = LazyPattern(rf"(?:^| \.\.\. )({_WORD})(?: \([\d.]+s\))? *+$")  # xmlrunner adds the time
_VERDICT_SPAN = 600  # characters of a line in which a verdict is looked for
# A test's output may leave a line open in front of absl's tags.
_ABSL_TAG = LazyPattern(r"\[ {1,7}(?P<word>RUN|OK|FAILED|SKIPPED) {1,6}\] (?P<description>.+)")
_RETRY = LazyPattern(r" (?:failed|errored) - num_retries_left: [1-9]")  # PyTorch's


class ShownTest:
    """The test that the progress lines named last."""

    def __init__(self, name: str, has_dots: bool = True) -> None:
        self.name = name
        self.has_dots = has_dots  # for a test with a docstring, they come at the end of a second line
        self.output = ClippedText()
        self.verdict: str | None = None


class UnittestProgress:
    """Adds passes and skips to the run as it reads them, and notes failures and retries."""

    def __init__(self, run: RunnerSession, budget: MemoryBudget) -> None:
        self._run = run
        self._budget = budget
        self._test: ShownTest | None = None
        self.other_output = ClippedText()  # while no test is known to be running
        self.shown_as_failed: dict[str, None] = {}
        self.retried: dict[str, list[Failure]] = {}  # the failed tries before a test's last

    @property
    def has_shown_a_test(self) -> bool:
        return self._test is not None or self._run.has_tests

    def read(self, text: str) -> None:
        # Nearly every line is a plain pass. For speed, one split takes them all, and only the others are looked at.
        parts = _PLAIN_PASS.split(text)
        others, tests, holders = parts[::3], parts[1::3], parts[2::3]
        if tests and not others[0]:  # a plain pass comes first
            self.end_test()
        for index in compress(range(len(others)), others):  # those that are not empty
            for line in others[index].split("\n")[1:]:
                self._read_line(line)
            if index < len(tests):  # a plain pass follows
                self.end_test()
        self._run.passed.add(list(map(joined_name, tests, holders)))

    def _read_line(self, line: str) -> None:
        if tag := _ABSL_TAG.search(line):
            self._read_absl_tag(tag["word"], tag["description"])
            return
        head, dots, rest = line[: 2 * MAX_NAME_LENGTH].partition(" ... ")
        self._look_for_new_test(head, bool(dots), rest)
        test = self._test
        if test is None:
            self.other_output.add("\n" + line)
            return
        test.output.add("\n" + (rest if dots else line))
        verdict = _verdict_in(line, bool(dots), rest)
        if verdict is None:
            return
        if test.verdict in ("FAIL", "ERROR"):
            return  # a test cannot print its way out of a failure
        if verdict == "ERROR" and test.verdict and not dots:
            return  # alone on a line after a verdict, it is a class fixture's
        test.verdict = verdict

    def _look_for_new_test(self, head: str, has_dots: bool, rest: str) -> None:
        """Begins a test if this line, which is `head ... rest` or only `head`, names a new one."""
        test = self._test
        if described := _description_in(head, has_dots):
            name = joined_name(described["test"], described["holder"])
            is_subtest = head.startswith("  ") and described.end() < len(head)
            if not (is_subtest and test and test.name == name):
                self._begin_test(name, has_dots)
        elif not has_dots:
            return
        elif test and not test.has_dots:
            test.has_dots = True  # the docstring's line
        elif self.running_test():
            return  # it printed this line
        elif DOTTED_NAME.match(head) or _VERDICT.match(rest):
            self._begin_test(name_of(head))

    def _read_absl_tag(self, word: str, description: str) -> None:
        if word == "RUN":
            self._begin_test(name_of(description.rstrip()))
        elif running := self.running_test():
            running.verdict = word

    def running_test(self) -> ShownTest | None:
        """The test that has begun and has no verdict yet."""
        if self._test and self._test.verdict is None:
            return self._test
        return None

    def _begin_test(self, name: str, has_dots: bool = True) -> None:
        self.end_test()
        self._test = ShownTest(name, has_dots)

    def end_test(self) -> None:
        """Records the last test, about which no more is to come."""
        test = self._test
        if test is None:
            return
        self._test = None
        output = str(test.output)
        if _RETRY.search(output):
            self.retried.setdefault(test.name, []).append(self._budget.failure(output))
        elif test.verdict in ("ok", "OK"):
            self._run.passed.add([test.name])
        elif test.verdict == "unexpected success" and test.name in self.retried:
            self._run.passed.add([test.name])  # PyTorch's word for a retry that passed
        elif test.verdict in ("FAIL", "ERROR", "FAILED", "unexpected success"):
            if len(self.shown_as_failed) < MAX_FAILURES:
                self.shown_as_failed[test.name] = None
        elif test.verdict:
            self._run.skipped.add([test.name])


def _description_in(head: str, has_dots: bool) -> re.Match[str] | None:
    """Finds `test (module.Class)` at the start of a progress line."""
    if "(" not in head:
        return None
    described = DESCRIPTION.match(head)
    if described is None or has_dots:
        return described
    # With no dots, it is the line before a docstring. Other output can look like that, so more is asked of it.
    if described.end() == len(head) and described["test"].startswith("test"):
        return described
    return None


def _verdict_in(line: str, has_dots: bool, rest: str) -> str | None:
    """Finds the verdict in a progress line. `rest` is what follows its dots."""
    if not has_dots:
        span = line[:_VERDICT_SPAN]
    elif "skipped" in rest[:8]:  # the reason may be of any length
        span = rest[:_VERDICT_SPAN]
    else:
        span = line[-_VERDICT_SPAN:]
    verdict = _VERDICT.search(span)
    return verdict[1] if verdict else None
