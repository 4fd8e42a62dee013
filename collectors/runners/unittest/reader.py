"""Follows unittest's output: its progress, a section for each failure, how many tests ran, and a closing line."""

import re
from collections import Counter
from typing import NamedTuple

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Flaw, Outcome
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import stack_dumps, sudden_failure
from collectors.runners.core.reader import FOREIGN, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import UNEXPLAINED
from collectors.runners.pytest.names import running_test
from collectors.runners.unittest.names import name_of
from collectors.runners.unittest.progress import ShownTest, UnittestProgress

_ABSL_BANNER = "Running tests under Python "
_RULE = r"={70}$"
_HEADING = r"(?P<word>FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: (?P<description>.+)"
# The two output streams of a job interleave, so other text can come before, or after, the rule above a heading.
_REST_OF_LONE_HEADING = r"(?= ?(?:\[[\d.]+s\])?: .++\n(?:.++\n)?-{70}\nTraceback )"
_LONE_HEADING = rf"(?=(?:FAIL|ERROR){_REST_OF_LONE_HEADING}){_HEADING}"
_COUNT = r"Ran (?P<ran>\d{1,9}) tests? in (?P<seconds>\d{1,9}\.\d+)s"

_THIN_RULE = LazyPattern(r"\n-{70}(?![^\n])")
_CAPTURED = LazyPattern(r"\n(?:-+ >> begin captured |Std(?:out|err):\n)")
_NOT_LOADED = LazyPattern(
    r"\S+ \(unittest\.loader\.(?:_FailedTest|ModuleImportFailure|LoadTestsFailure)|Failure: \w+ \("
)
_NOT_RUN = ("skipped", "expected failures", "SKIP", "KNOWNFAIL", "DEPRECATED", "TODO")  # the capitals are nose's
_FIXTURE = LazyPattern(r"(?:^|::)(?:setUp|tearDown)(?:Class|Module)$|^test suite for ")  # fails, but is not counted
_STOPS_AT_FAILURE = LazyPattern(r"\n.*(?:(?:unittest|nosetests).* (?:-f|-x|--stop)|\.py(?: -v)? -f| --failfast)\b")
_SELECTS_TESTS = LazyPattern(r"\n.*(?:unittest|nosetests).* -[ka] ")


class _Section(NamedTuple):
    """A failure whose text is being read."""

    word: str
    description: str
    text: ClippedText


class UnittestReader(Reader):
    name = "unittest"
    landmarks = ("=" * 70, " ... ", "Ran ", " RUN ")
    openings = (
        _ABSL_BANNER,
        r"=={69}$",
        rf"FAIL{_REST_OF_LONE_HEADING}",
        rf"ERROR{_REST_OF_LONE_HEADING}",
        r"Ran \d+ tests? in \d",
        r"\[ RUN      \] [\w.]+\.test",
        r"test\S*+ \([\w-]++\.[\w.<>-]++\)(?: \.\.\. |$)",
        r"  test\S*+ \([\w-]++\.[\w.<>-]++\)(?: \.\.\. |$)",
        r"[a-z][A-Za-z0-9_]*+\.[\w.]++(?:\(.{0,500}\))? \.\.\. (?:ok|FAIL|ERROR|SKIP|Segm|Fatal|Killed)",
        r"Fatal Python error: ",
        r"[.EFsxu][.EFsxu]*Fatal Python error: ",
    )

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _PROGRESS
        self._rules_before_rule = _PROGRESS
        self._has_begun = False
        self._progress = UnittestProgress(self.run, self.budget)
        self._failures: dict[str, list[Failure]] = {}  # from the sections
        self._section: _Section | None = None
        self._sections_read: Counter[str] = Counter()  # by their heading's word
        self._tests_run: int | None = None
        self._counts: Counter[str] | None = None  # from the closing line

    def between(self, text: str) -> None:
        self._has_begun = True
        if self._section:
            self._section.text.add(text)
        elif self.rules is _PROGRESS:
            self._progress.read(text)

    def on_absl_banner(self, line: Line) -> None:
        if self._has_begun:
            self.on_foreign(line)
            return
        self._has_begun = True
        self.run.runner = "absl"

    def on_rule(self, line: Line) -> None:
        if self.rules is not _AFTER_RULE:
            self._rules_before_rule = self.rules
            self.rules = _AFTER_RULE

    def on_no_heading(self, line: Line) -> None:
        # No heading followed the rule, so a test printed it.
        self.rules = self._rules_before_rule
        self.hand_back()
        if self.rules is _PROGRESS and not self._progress.has_shown_a_test:
            self.close()  # the rule was all that looked like unittest

    def on_heading(self, line: Line) -> None:
        self._progress.end_test()
        self._end_section()
        self._section = _Section(line["word"], line["description"].rstrip(), ClippedText())
        self.rules = _SECTIONS
        if line["word"] == "UNEXPECTED SUCCESS":  # several share one rule
            self.on_rule(line)

    def on_count(self, line: Line) -> None:
        self._progress.end_test()
        self._end_section()
        self._tests_run = int(line["ran"])
        self.run.seconds = float(line["seconds"])
        self.rules = _CLOSING

    def on_closing(self, line: Line) -> None:
        counts = line["counts"] or ""
        pairs = re.findall(r"(\w[\w ]*)=(\d{1,9})", counts[:500])
        self._counts = Counter({word: int(number) for word, number in pairs})
        self.close()

    def finish(self, ending: str) -> None:
        self._end_section()
        running = self._progress.running_test()
        self._progress.end_test()
        self._record_failures()
        if self._counts is None or self._tests_run is None:
            self._finish_cut_short(running, ending)
            return
        self._check_failures(self._counts)
        self._check_passes(self._tests_run, self._counts)
        if self.run.has_failures and _STOPS_AT_FAILURE.search(self.context.preamble):
            self.run.flag(Flaw.STOPPED_EARLY, "the run was told to stop at its first failure")
        elif not _SELECTS_TESTS.search(self.context.preamble):
            self.run.cover_whole_suite()

    def _end_section(self) -> None:
        section = self._section
        if section is None:
            return
        self._section = None
        self._sections_read[section.word] += 1
        failure = self._failure_in(section)
        test = name_of(section.description)
        if _NOT_LOADED.match(section.description):
            self._progress.shown_as_failed.pop(test, None)
            self.run.unnamed_failed += 1
            module = section.description.partition(" (")[0]
            self.run.flag(Flaw.COLLECTION_ERROR, f"{module} could not be loaded: {failure.signature.message}")
        elif self.budget.has_room_for_failures:
            self._failures.setdefault(test, []).append(failure)
        else:
            self.run.unnamed_failed += 1

    def _failure_in(self, section: _Section) -> Failure:
        if section.word == "UNEXPECTED SUCCESS":
            return self.budget.failure("Unexpected success")
        text = str(section.text)
        traceback = _traceback_in(text)
        if "Failed doctest test for " not in traceback:
            return self.budget.failure(traceback)
        # A doctest draws the same thin rule above each of its failed examples.
        failure = self.budget.failure("".join(_THIN_RULE.split(text)[1:]))
        if failure is UNEXPLAINED:
            return failure
        from collectors.signatures.failures import with_former_text  # a green log never needs the signatures

        return with_former_text(failure, traceback)

    def _record_failures(self) -> None:
        run = self.run
        for test, failures in self._progress.retried.items():
            for failure in failures:
                tries = run.fail(test, failure)
            if run.passed.counts[test] and test not in self._failures:
                tries.outcome = Outcome.PASSED
                tries.passes = run.passed.counts[test]
        for test, failures in self._failures.items():
            run.fail_once(test, failures)

    def _finish_cut_short(self, running: ShownTest | None, ending: str) -> None:
        run = self.run
        for test in self._progress.shown_as_failed.keys() - self._failures.keys():
            run.fail(test, self.budget.failure(""))
        output = str(running.output if running else self._progress.other_output)
        dump = "".join(stack_dumps(output))
        if "_pytest" in dump:  # with -q, a crash in pytest's first line of dots looks the same
            run.runner = "pytest"
        blamed = running.name if running else running_test(dump, "")
        if blamed:
            failure = sudden_failure(self.budget, dump or output, ending)
            if failure:
                run.fail(blamed, failure)
        is_surely_a_run = self._tests_run is not None or run.runner == "absl"
        if is_surely_a_run or run.has_tests or running:
            run.cut_short(blamed)

    def _check_failures(self, counts: Counter[str]) -> None:
        run = self.run
        sections = self._sections_read
        run.check_failures(counts["failures"] + counts["errors"], sections["FAIL"] + sections["ERROR"])
        if self._progress.retried:
            return  # its unexpected successes are retries that passed
        # Before Python 3.11 an unexpected success fails the run, but gets no section.
        without_section = max(0, counts["unexpected successes"] - sections["UNEXPECTED SUCCESS"])
        shown = self._progress.shown_as_failed
        unexplained = [test for test in shown if test not in run.failed and not _FIXTURE.search(test)]
        for test in unexplained[:without_section]:
            run.fail(test, self.budget.failure("Unexpected success"))
        run.unnamed_failed += max(0, without_section - len(unexplained))

    def _check_passes(self, tests_run: int, counts: Counter[str]) -> None:
        run = self.run
        failed = run.unnamed_failed + sum(not _FIXTURE.search(test) for test in run.failed)
        skipped = sum(counts[word] for word in _NOT_RUN)
        # Each of PyTorch's retries is counted as a test that failed as expected.
        retries = sum(len(failures) for failures in self._progress.retried.values())
        tests_run -= retries
        skipped = max(0, skipped - retries)
        if run.runner == "absl":  # it shows an expected failure as OK
            skipped -= min(counts["expected failures"], run.passed.total)
        if run.passed.total > tests_run and not self._progress.retried:
            run.check_count("tests", tests_run, run.passed.total)
        passes_of_failed_tests = sum(run.passed.counts[test] for test in run.failed)
        run.passed.fill_to(tests_run - failed - skipped + passes_of_failed_tests)
        remaining = tests_run - failed - run.passed.total - run.passed.unnamed
        run.skipped.fill_to(min(skipped, remaining))


_PROGRESS = LineRules(
    (_ABSL_BANNER, UnittestReader.on_absl_banner),
    (_LONE_HEADING, UnittestReader.on_heading),
    (_RULE, UnittestReader.on_rule),
    (_COUNT, UnittestReader.on_count),
    (rf"{FOREIGN}|=+ (?:FAILURES|ERRORS|short test summary info) =", UnittestReader.on_foreign),
    first_characters=r"=R#\[EFPTf",
)
_AFTER_RULE = LineRules(
    (_HEADING, UnittestReader.on_heading),
    (_RULE, UnittestReader.on_rule),
    (_COUNT, UnittestReader.on_count),
    (r"\S", UnittestReader.on_no_heading),
)
_SECTIONS = LineRules(
    (_LONE_HEADING, UnittestReader.on_heading),
    (_RULE, UnittestReader.on_rule),
    (_COUNT, UnittestReader.on_count),
    (FOREIGN, UnittestReader.on_foreign),
)
_CLOSING = LineRules(
    (r"(?:OK|FAILED|NO TESTS RAN)(?: \((?P<counts>[\w =,]+)\)| *+$)", UnittestReader.on_closing),
    (rf"{FOREIGN}|{_RULE}|Ran \d", UnittestReader.on_foreign),
)


def _traceback_in(section: str) -> str:
    """What stands below a section's thin rule, up to the next one or to the captured output."""
    parts = _THIN_RULE.split(section)
    if len(parts) < 2:
        return ""
    return _CAPTURED.split(parts[1], maxsplit=1)[0]
