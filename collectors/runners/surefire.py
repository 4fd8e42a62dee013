"""Maven Surefire and Failsafe, versions 2 and 3, with `rerunFailingTestsCount`.

For each class it prints its name, its counts and a report of each failure. Then come lists of the failed and the
flaky tests, and the total. It names no passes.
"""

import re
from collections import Counter
from typing import NamedTuple

from collectors.lazy_pattern import LazyPattern
from collectors.records import Flaw, Kind, Outcome
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import stated_cause
from collectors.runners.core.reader import FOREIGN, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import MAX_FAILURES
from collectors.runners.junit.names import join_name

MAX_UNFINISHED_CLASSES = 1000
MAX_ENTRY = 2000  # characters of a line of the lists

# Maven's log level may follow a thread's name, and before that a time in any format.
_TIME = r"[0-9][0-9 T:.,+-]{1,30}+Z?\]? ?"
_LEVEL = r"(?:\[[\w -]{1,40}\] )?\[(?:INFO|WARNING|WARN|ERROR)\] "
_MAVEN_PREFIX = rf"(?:\[?{_TIME})?{_LEVEL}"
_PREFIX = rf"(?:{_MAVEN_PREFIX}|Error:  |Warning:  )?"  # the last two are from the web page of Actions

_BANNER_OR_COUNTS = r"(?: T E S T S$|Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d)"
_COUNTS = r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?"
_LOST_FORK = r"(?:The forked VM terminated without|There was a timeout (?:or other error )?in the fork)"
_CLASS = r"[\w$]++(?:\.[\w$]++)*+"
_TEST = r"(?P<name>\S.{0,1000}?)(?: --| ) Time elapsed: (?P<seconds>[\d.,]{1,12}) s(?:ec)?(?P<mark>.*)"

_LINE_PREFIX = LazyPattern(rf"\n{_PREFIX}")
_END_OF_REPORT = LazyPattern(
    rf"(?P<last_frame>\n[ \t]++(?:at |\.\.\. \d).*+)\n\n(?![ \t]++at |Caused by|\n)|\n{_MAVEN_PREFIX}"
)
_LIST_HEADING = LazyPattern(r"(Failures|Errors|Flakes|Failed tests|Tests in error|Flaked tests): *")
_TRY = LazyPattern(r" *Run \d+: (.*)")
# `test(a.Class)`, or `Class.test`. An inherited test is `Class>Base.test`.
_ENTRY = LazyPattern(
    rf" *([\w$]++(?:\[[^\]]*+\])?\({_CLASS}\)|{_CLASS}(?:>{_CLASS})?(?:\([^)]*+\))?(?:\[[^\]]*+\])?)(?=:| |$)"
)
_NAMES_A_METHOD = LazyPattern(r"[A-Z][\w$>]*\.\w|\w\(")


class _Report(NamedTuple):
    """A failure whose text is being read."""

    test: str
    seconds: float | None
    text: ClippedText


class SurefireReader(Reader):
    name = "surefire"
    landmarks = (" Failures: ",)
    openings = (
        r" T E S T S$",
        r"\[INFO\] Results:$",
        r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d",
        rf"\[(?:INFO|WARNING|WARN|ERROR)\] (?:{_BANNER_OR_COUNTS}|(?<=ERROR\] ).{{0,600}}?{_LOST_FORK})",
        rf"{_TIME}{_LEVEL}{_BANNER_OR_COUNTS}",
        rf"\[{_TIME}{_LEVEL}{_BANNER_OR_COUNTS}",
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RUNNING
        self._has_begun = False
        self._class = ""  # the last one that was named
        self._unfinished_classes: dict[str, None] = {}
        self._report: _Report | None = None
        self._lists: ClippedText | None = None  # what follows "Results:"
        self._class_counts: Counter[str] = Counter()  # added up
        self._total: Counter[str] | None = None
        self._lost_fork: str | None = None  # the line that tells of it

    def between(self, text: str) -> None:
        self._has_begun = True
        if self._lists is not None:
            self._lists.add(text)
        elif self._report:
            self._report.text.add(text)

    def on_banner(self, line: Line) -> None:
        if self._has_begun:
            self.on_foreign(line)
        self._has_begun = True

    def on_start_of_class(self, line: Line) -> None:
        self._end_report()
        self._class = line["started"]
        if len(self._unfinished_classes) < MAX_UNFINISHED_CLASSES:
            self._unfinished_classes[self._class] = None

    def on_counts_of_class(self, line: Line) -> None:
        self._end_report()
        self._class = (line["finished"] or self._class).strip()
        self._unfinished_classes.pop(self._class, None)
        self._class_counts += _counts_in(line[0])

    def on_test(self, line: Line) -> None:
        self._end_report()
        if "<<<" not in line["mark"]:  # as in `<<< FAILURE!` and `<<< ERROR!`
            return
        test = _name_of(line["name"].strip(), self._class)
        number = re.fullmatch(r"\d+(?:\.\d+)?", line["seconds"])  # what a comma means depends on the locale
        seconds = float(number[0]) if number else None
        self._report = _Report(test, seconds, ClippedText())

    def on_results(self, line: Line) -> None:
        self._end_report()
        self._lists = ClippedText(head=1_000_000, tail=1_000_000)

    def on_total(self, line: Line) -> None:
        self._end_report()
        self._total = _counts_in(line[0])
        self.rules = _AFTERMATH  # Maven says only afterwards why a class never finished
        if not self._unfinished_classes:
            self.close()

    def on_lost_fork(self, line: Line) -> None:
        self._end_report()
        if self._lost_fork is None:
            self._lost_fork = line[0]
        self.rules = _AFTERMATH

    def on_crashed_tests(self, line: Line) -> None:
        if line["lost"]:
            self._unfinished_classes[line["lost"]] = None

    def finish(self, ending: str) -> None:
        self._end_report()
        counts = self._total or self._class_counts
        if self._lists is not None:
            lists = _LINE_PREFIX.sub("\n", str(self._lists))
            self._read_lists(lists, _failures_in(counts) + counts["Flakes"])
        self._check_counts(counts)
        if self._total is not None and not self._lost_fork:
            is_narrowed = re.search(r" -D(?:it\.)?test=|skipAfterFailureCount", self.context.preamble)
            if not is_narrowed:
                self.run.cover_whole_suite()
            return
        self._fail_unfinished_classes(ending)
        shows_tests = self._class or self._class_counts or self._lost_fork
        if self._lists is not None and not shows_tests:
            return  # another plugin's results
        if "\nTestsuite: " in self.context.preamble:  # Ant counts a class's tests in the same words
            self.run.flag(Flaw.CUT_SHORT, "of Ant's output only the counts are read. Give its JUnit files instead")
            return
        self.run.cut_short(next(iter(self._unfinished_classes), None))

    def _end_report(self) -> None:
        self._has_begun = True
        report = self._report
        if report is None:
            return
        self._report = None
        failure = self.budget.failure(_without_later_output(str(report.text)))
        self.run.fail(report.test, failure, report.seconds)

    def _check_counts(self, counts: Counter[str]) -> None:
        run = self.run
        counted = _failures_in(counts)
        failing = run.still_failing()
        failed_tries = sum(len(run.failed[test].failures) for test in failing)
        # Several tests may go by one name, as with TestNG's data providers.
        if self._total is not None and not len(failing) <= counted <= failed_tries:
            run.check_failures(counted, len(failing))
        elif self._total is None:  # cut short, but its classes' counts stand
            run.unnamed_failed += max(0, counted - failed_tries)
        flaky = len(run.failed) - len(failing)
        run.passed.fill_to(counts["run"] - counted - counts["Skipped"] - flaky)
        run.skipped.fill_to(counts["Skipped"])

    def _fail_unfinished_classes(self, ending: str) -> None:
        reason = self._lost_fork or ending
        kind = stated_cause(reason)
        if kind is None and self._lost_fork:
            kind = Kind.CRASH
        if kind is None:
            return  # nothing speaks against them
        for dotted_name in self._unfinished_classes:
            self.run.fail(_name_of_class(dotted_name), self.budget.failure(reason, kind))

    def _read_lists(self, text: str, counted: int) -> None:
        """Reads the closing lists. They say what passed on a rerun, and name the failures that have no report."""
        run = self.run
        by_spelling = {_short_name(test): test for test in run.failed}
        by_spelling.update({test: test for test in run.failed})
        # The lists may name a failure for its setup method, so they add no names where the reports are shown.
        has_reports = bool(run.failed) and _failures_in(self._class_counts) > 0
        max_failed = 0 if has_reports else min(counted, MAX_FAILURES)
        lists_flakes = False
        test = None
        for line in text.split("\n"):
            if heading := _LIST_HEADING.match(line):
                lists_flakes = heading[1].startswith("Flake")
                test = None
                line = line[heading.end() :]  # old versions put the first entry on the heading's line
            if one_try := _TRY.match(line):
                if lists_flakes and test and one_try[1].strip() == "PASS":
                    run.failed[test].outcome = Outcome.PASSED
                    run.failed[test].passes += 1
                continue
            entry = _ENTRY.match(line[:MAX_ENTRY])
            if entry is None or not _NAMES_A_METHOD.search(entry[0]):
                continue
            name = _name_of(re.sub(r">[\w$]+", "", entry[1]), "")
            whole_line = _name_of(line.strip()[:MAX_ENTRY], "")  # a name may hold spaces
            test = _look_up(by_spelling, whole_line) or _look_up(by_spelling, name)
            if test is None and len(run.failed) < max_failed:
                test = by_spelling[name] = name
                message = re.sub(r"^\S*[ »]*", "", line[entry.end() :])
                run.fail(test, self.budget.failure(message))


_RUNNING = LineRules(
    (rf"{_PREFIX} T E S T S$", SurefireReader.on_banner),
    (rf"{_PREFIX}Running (?P<started>{_CLASS}) *$", SurefireReader.on_start_of_class),
    (rf"{_PREFIX}{_COUNTS}, Time elapsed: (?:.{{1,60}}? -?- in (?P<finished>.+))?", SurefireReader.on_counts_of_class),
    (rf"{_PREFIX}{_COUNTS} *$", SurefireReader.on_total),
    (rf"{_PREFIX}{_TEST}", SurefireReader.on_test),
    (rf"{_PREFIX}Results ?: *$", SurefireReader.on_results),
    (rf"\[ERROR\] .{{0,600}}?{_LOST_FORK}", SurefireReader.on_lost_fork),
    (FOREIGN, SurefireReader.on_foreign),
)
_AFTERMATH = LineRules(
    (rf"\[ERROR\] .{{0,600}}?{_LOST_FORK}", SurefireReader.on_lost_fork),
    (rf"{_PREFIX}Crashed tests:(?:\n{_PREFIX}(?P<lost>{_CLASS}) *$)?", SurefireReader.on_crashed_tests),
    (rf"{FOREIGN}|{_PREFIX} T E S T S$", SurefireReader.on_foreign),
)


def _counts_in(line: str) -> Counter[str]:
    pairs = re.findall(r"(\w++): (\d{1,9})", line[:300])
    return Counter({word: int(number) for word, number in pairs})


def _failures_in(counts: Counter[str]) -> int:
    return counts["Failures"] + counts["Errors"]


def _without_later_output(report: str) -> str:
    """Cuts a report after its stack trace, or at Maven's next line."""
    end = _END_OF_REPORT.search(report)
    if end is None:
        return report
    last_frame = end["last_frame"] or ""
    return report[: end.start()] + last_frame.rstrip()


def _name_of(printed: str, current_class: str) -> str:
    """JUnit 4 is shown as `test(a.Class)`, JUnit 5 as `a.Class.test(int)[1]`, and by Surefire 2 as a bare `test`."""
    if junit_4 := re.fullmatch(rf"(.+)\(({_CLASS})\)", printed):
        test, class_name = junit_4.groups()
        if "." in class_name or class_name == current_class:  # else the brackets hold a parameter's type
            if test == class_name:  # the class itself failed
                return join_name("", class_name)
            return join_name(class_name, test.removeprefix(f"{class_name}."))
    if current_class and printed.startswith(f"{current_class}."):
        return join_name(current_class, printed.removeprefix(f"{current_class}."))
    if qualified := re.match(r"((?:[a-z_][\w$]*+\.)*+[A-Z][\w$]*+)(?:\.(.+))?$", printed):
        class_name, test = qualified.groups()
        if test:
            return join_name(class_name, test)
        if "." in printed or printed == current_class:
            return _name_of_class(class_name)
    if current_class:
        return join_name(current_class, printed)
    return printed


def _name_of_class(dotted_name: str) -> str:
    """The name of what fails when a class cannot be set up, or its JVM dies."""
    return join_name(dotted_name, "").removesuffix("::")


def _short_name(name: str) -> str:
    """Shortens a name to `Class::test`, which is all that some of Surefire's lists give."""
    bracket = re.search(r"[(\[{]", name)  # Java's parameters, unlike pytest's, may begin with any of these
    end = bracket.start() if bracket else len(name)
    last_parts = name[:end].split("::")[-2:]
    return "::".join(last_parts) + name[end:]


def _look_up(by_spelling: dict[str, str], name: str) -> str | None:
    return by_spelling.get(name) or by_spelling.get(_short_name(name))
