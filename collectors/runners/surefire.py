"""Maven Surefire and Failsafe, versions 2 and 3, with `rerunFailingTestsCount`."""

import re
from collections import Counter

from collectors.records import Kind, Outcome
from collectors.runners.core.crashes import stated_cause
from collectors.runners.core.reader import BANNERS, GATE, STEP_END, ClippedText, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import MAX_FAILURES
from collectors.runners.junit.names import join_name
from collectors.runners.registry import LOST_FORK, MAVEN_LEVEL, MAVEN_TIME

_MARK = rf"(?:\[?{MAVEN_TIME})?{MAVEN_LEVEL}"
_LEVEL = rf"(?:{_MARK}|Error:  |Warning:  )?"  # the last two are from the web page of Actions
_COUNTS = r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+"
_CLASS = r"[\w$]++(?:\.[\w$]++)*+"
_RUNNING = LineRules(
    banner=rf"{_LEVEL} T E S T S$",
    running=rf"{_LEVEL}Running (?P<started>{_CLASS}) *$",
    tally=rf"{_LEVEL}{_COUNTS}(?:, Flakes: \d+)?, Time elapsed: (?:.{{1,60}}? -?- in (?P<owner>.+))?",
    total=rf"{_LEVEL}{_COUNTS}(?:, Flakes: \d+)? *$",
    test=rf"{_LEVEL}(?P<name>\S.{{0,1000}}?)(?: --| ) Time elapsed: (?P<seconds>[\d.,]{{1,12}}) s(?:ec)?(?P<mark>.*)",
    results=rf"{_LEVEL}Results ?: *$",
    fork=rf"\[ERROR\] .{{0,600}}?{LOST_FORK}",
    foreign=f"{STEP_END}|{GATE}|{BANNERS}",
)
_AFTERMATH = LineRules(
    fork=rf"\[ERROR\] .{{0,600}}?{LOST_FORK}",
    crashed=rf"{_LEVEL}Crashed tests:(?:\n{_LEVEL}(?P<lost>{_CLASS}) *$)?",
    foreign=rf"{STEP_END}|{GATE}|{BANNERS}|{_LEVEL} T E S T S$",
)
_LEVEL_MARK = re.compile(rf"\n{_LEVEL}")
_AFTER_TRACE = re.compile(rf"\n[ \t]++(?:at |\.\.\. \d).*+\n\n(?![ \t]++at |Caused by|\n)|\n{_MARK}")
_LIST = re.compile(r"(Failures|Errors|Flakes|Failed tests|Tests in error|Flaked tests): *")
_TRY = re.compile(r" *Run \d+: (.*)")
_ENTRY = re.compile(
    rf" *(?:([\w$]++(?:\[[^\]]*+\])?\({_CLASS}\))|({_CLASS}(?:>{_CLASS})?(?:\([^)]*+\))?(?:\[[^\]]*+\])?))(?=:| |$)"
)


def name_of(printed: str, owner: str) -> str:
    """JUnit 4 is shown as `test(a.Class)`, JUnit 5 as `a.Class.test(int)[1]`, and by Surefire 2 as a bare `test`."""
    if (old := re.fullmatch(rf"(.+)\(({_CLASS})\)", printed)) and ("." in old[2] or old[2] == owner):
        return join_name("", old[2]) if old[1] == old[2] else join_name(old[2], old[1].removeprefix(f"{old[2]}."))
    qualified = re.match(r"((?:[a-z_][\w$]*+\.)*+[A-Z][\w$]*+)(?:\.(.+))?$", printed)
    if owner and printed.startswith(f"{owner}."):
        return join_name(owner, printed[len(owner) + 1 :])
    if qualified and (qualified[2] or "." in printed or printed == owner):
        return join_name(qualified[1], qualified[2]) if qualified[2] else _class_name(qualified[1])
    return join_name(owner, printed) if owner else printed


def _class_name(dotted: str) -> str:
    """What fails when a class cannot be set up, or its JVM dies."""
    return join_name(dotted, "").removesuffix("::")


def _short(name: str) -> str:
    """`Class::test`, which is all that some of Surefire's lists give."""
    head, *rest = re.split(r"(?=[(\[{])", name, maxsplit=1)
    return "::".join(head.split("::")[-2:]) + "".join(rest)


class SurefireReader(Reader):
    name = "surefire"
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RUNNING
        self._fresh = True
        self._owner = ""
        self._unfinished: dict[str, None] = {}
        self._failing: tuple[str, float | None, ClippedText] | None = None
        self._results: ClippedText | None = None
        self._tallies: Counter[str] = Counter()
        self._total: Counter[str] | None = None
        self._lost: str | None = None

    def between(self, text: str) -> None:
        self._fresh = False
        if self._results is not None:
            self._results.add(text)
        elif self._failing:
            self._failing[2].add(text)

    def on_banner(self, line: Line) -> None:
        if not self._fresh:
            self.on_foreign(line)
        self._fresh = False

    def on_running(self, line: Line) -> None:
        self._end_failure()
        self._owner = line["started"]
        if len(self._unfinished) < 1000:
            self._unfinished[self._owner] = None

    def on_tally(self, line: Line) -> None:
        self._end_failure()
        self._owner = (line["owner"] or self._owner).strip()
        self._unfinished.pop(self._owner, None)
        self._tallies += _counts(line[0])

    def on_test(self, line: Line) -> None:
        self._end_failure()
        test = name_of(line["name"].strip(), self._owner)
        if "<<<" in line["mark"]:
            seconds = re.fullmatch(r"\d+(?:\.\d+)?", line["seconds"])
            self._failing = (test, float(seconds[0]) if seconds else None, ClippedText())

    def _end_failure(self) -> None:
        self._fresh = False
        if self._failing:
            (test, seconds, body), self._failing = self._failing, None
            text = str(body)
            after = _AFTER_TRACE.search(text)
            text = text[: after.start() + len(after[0].rstrip()) * after[0].endswith("\n")] if after else text
            self.run.fail(test, self.budget.failure(text), seconds)

    def on_results(self, line: Line) -> None:
        self._end_failure()
        self._results = ClippedText(1_000_000, 1_000_000)

    def on_total(self, line: Line) -> None:
        self._end_failure()
        self._total = _counts(line[0])
        self.rules = _AFTERMATH  # Maven says only afterwards why a class never finished
        if not self._unfinished:
            self.close()

    def on_fork(self, line: Line) -> None:
        self._end_failure()
        self._lost, self.rules = self._lost or line[0], _AFTERMATH

    def on_crashed(self, line: Line) -> None:
        if line["lost"]:
            self._unfinished[line["lost"]] = None

    def finish(self, ending: str) -> None:
        self._end_failure()
        run, counts = self.run, self._total or self._tallies
        counted = counts["Failures"] + counts["Errors"]
        if self._results is not None:
            self._read_results(_LEVEL_MARK.sub("\n", str(self._results)), counted + counts["Flakes"])
        failed = [tries for tries in run.failed.values() if tries.outcome is Outcome.FAILED]
        # Several tests may go by one name, as with TestNG's data providers.
        if self._total is not None and not len(failed) <= counted <= sum(len(tries.failures) for tries in failed):
            run.check_failures(counted, len(failed))
        run.passed.fill_to(counts["run"] - counted - counts["Skipped"] - (len(run.failed) - len(failed)))
        run.skipped.fill_to(counts["Skipped"])
        kind = stated_cause(self._lost or ending) or (Kind.CRASH if self._lost else None)
        if kind and (self._lost or self._total is None):
            for owner in self._unfinished:
                run.fail(_class_name(owner), self.budget.failure(self._lost or ending, kind))
        if self._total is None and self._results is not None and not (self._owner or self._tallies or self._lost):
            return  # another plugin's results
        if self._lost or self._total is None:
            run.cut_short(next(iter(self._unfinished), None))
        elif not re.search(r" -D(?:it\.)?test=|skipAfterFailureCount", self.context.preamble):
            run.cover_whole_suite()

    def _read_results(self, text: str, counted: int) -> None:
        """The closing lists say which tests passed on a rerun, and name any whose own report was not shown."""
        known = {_short(test): test for test in self.run.failed} | {test: test for test in self.run.failed}
        # The lists may name a failure for its setup method, so they add no names where the reports are shown.
        has_reports = bool(self.run.failed and self._tallies["Failures"] + self._tallies["Errors"])
        flaky, test = False, None
        for line in text.split("\n"):
            if heading := _LIST.match(line):
                flaky, test, line = heading[1].startswith("Flake"), None, line[heading.end() :]
            if again := _TRY.match(line):
                if flaky and test and again[1].strip() == "PASS":
                    self.run.failed[test].outcome = Outcome.PASSED
                    self.run.failed[test].passes += 1
            elif (entry := _ENTRY.match(line[:2000])) and re.search(r"[A-Z][\w$>]*\.\w|\w\(", entry[0]):
                whole = name_of(line.strip()[:2000], "")
                named = name_of(re.sub(r">[\w$]+", "", entry[1] or entry[2]), "")
                test = known.get(whole) or known.get(_short(whole)) or known.get(named) or known.get(_short(named))
                if test is None and not has_reports and len(self.run.failed) < min(counted, MAX_FAILURES):
                    test = known[named] = named
                    self.run.fail(test, self.budget.failure(re.sub(r"^\S*[ »]*", "", line[entry.end() :])))


def _counts(line: str) -> Counter[str]:
    return Counter({word: int(number) for word, number in re.findall(r"(\w++): (\d{1,9})", line[:300])})
