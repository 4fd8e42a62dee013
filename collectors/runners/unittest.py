"""Python's unittest in its old and new spellings, and the runners built on it: nose, absl and xmlrunner."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

from collectors.records import Failure, Flaw, Outcome
from collectors.runners.core.crashes import stack_dumps, sudden_failure
from collectors.runners.core.reader import BANNERS, GATE, STEP_END, ClippedText, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import MAX_FAILURES
from collectors.runners.junit.names import join_name
from collectors.runners.pytest.names import running_test
from collectors.runners.registry import UNITTEST_HEADING

_SAID = r"ok|OK|FAIL|ERROR|skipped\b.*|SKIP\b.*|skip|expected failure|unexpected success|DEPRECATED|KNOWNFAIL\b.*"
_TIMED = r"(?: \([\d.]+s\))? *+$"  # xmlrunner's
_HEADING = r"(?P<word>FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: (?P<what>.+)"
# The two output streams of a job interleave, so other text can come before, or after, the rule above a heading.
_LONE_HEADING = rf"(?=(?:FAIL|ERROR){UNITTEST_HEADING}){_HEADING}"
_RAN = r"Ran (?P<ran>\d{1,9}) tests? in (?P<seconds>\d{1,9}\.\d+)s"
_ABSL = "Running tests under Python "
_FOREIGN = f"{STEP_END}|{GATE}|{BANNERS}"

_PROGRESS = LineRules(
    r"=R#\[EFPTf",
    banner=_ABSL,
    heading=_LONE_HEADING,
    rule=r"={70}$",
    count=_RAN,
    foreign=rf"{_FOREIGN}|=+ (?:FAILURES|ERRORS|short test summary info) =",
)
_AFTER_RULE = LineRules(heading=_HEADING, rule=r"={70}$", count=_RAN, stray=r"\S")
_SECTIONS = LineRules(heading=_LONE_HEADING, rule=r"={70}$", count=_RAN, foreign=_FOREIGN)
_CLOSING = LineRules(
    verdict=r"(?:OK|FAILED|NO TESTS RAN)(?: \((?P<counts>[\w =,]+)\)| *+$)", foreign=rf"{_FOREIGN}|={{70}}$|Ran \d"
)

# `test (module.Class)`, or since Python 3.11 `test (module.Class.test)`. A subtest's label may follow.
_DESCRIPTION = re.compile(
    r" *+(\S.{0,2000}?) \((?!-?\d++\.\d)((?:[\w-]++\.)++(?:<locals>\.)?[^\s()]++)\)(?=$| \.\.\.| [\[(])"
)
_FIXTURE = re.compile(r"((?:setUp|tearDown)Module) \((\w+)\)")
_DOTTED = re.compile(r"((?:[\w/-]++\.)++)(\w++(?:[ (\[].*)?)$")
_PLAIN_PASS = re.compile(r"\n([A-Za-z0-9_]++) \(([A-Za-z0-9_.]++)\) \.\.\. ok(?![^\n])")
_VERDICT = re.compile(rf"(?:^| \.\.\. )({_SAID}){_TIMED}")
# A test's output may leave a line open in front of absl's tags.
_TAG = re.compile(r"\[ {1,7}(RUN|OK|FAILED|SKIPPED) {1,6}\] (.+)")
_RETRY = re.compile(r" (?:failed|errored) - num_retries_left: [1-9]")  # PyTorch's
_CAPTURED = re.compile(r"\n(?:-+ >> begin captured |Std(?:out|err):\n)")
_UNLOADED = re.compile(r"\S+ \(unittest\.loader\.(?:_FailedTest|ModuleImportFailure|LoadTestsFailure)|Failure: \w+ \(")
_NOT_RUN = ("skipped", "expected failures", "SKIP", "KNOWNFAIL", "DEPRECATED", "TODO")  # the capitals are nose's
_NOT_A_TEST = re.compile(r"(?:^|::)(?:setUp|tearDown)(?:Class|Module)$|^test suite for ")


def name_of(description: str) -> str:
    """A test's name from any way that these runners describe it. nose may give only a docstring."""
    if match := _DESCRIPTION.match(description) or _FIXTURE.match(description):
        return _joined(match[1], match[2])
    if match := _DOTTED.match(description[:4096]):
        return _joined(match[2], match[1][:-1])
    return description.strip()[:4096]


def _joined(test: str, owner: str) -> str:
    return _prefix(owner.removesuffix(f".{test}")) + test


@lru_cache(maxsize=1024)
def _prefix(owner: str) -> str:
    return join_name(owner.removeprefix("__main__").removeprefix("."), "")


@dataclass(slots=True)
class _Test:
    name: str
    output: ClippedText
    said: str | None = None
    described: bool = True  # its line has got as far as the dots


class UnittestReader(Reader):
    name = "unittest"

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _PROGRESS
        self._fresh = True
        self._test: _Test | None = None
        self._loose = ClippedText()  # output while no test is known to be running
        self._shown_failed: dict[str, None] = {}
        self._retried: dict[str, list[Failure]] = {}
        self._failures: dict[str, list[Failure]] = {}
        self._section: tuple[str, str, ClippedText] | None = None
        self._sections: Counter[str] = Counter()
        self._before_rule = _PROGRESS
        self._ran: int | None = None
        self._counts: Counter[str] | None = None

    def between(self, text: str) -> None:
        self._fresh = False
        if self._section:
            self._section[2].add(text)
        elif self.rules is _PROGRESS:
            self._read_progress(text)

    def _read_progress(self, text: str) -> None:
        parts = _PLAIN_PASS.split(text)
        gaps = parts[::3]
        if not gaps[0] and len(gaps) > 1:
            self._settle()
        for at in compress(range(len(gaps)), gaps):
            for line in gaps[at].split("\n")[1:]:
                self._read_line(line)
            if at + 1 < len(gaps):
                self._settle()
        self.run.passed.add(list(map(_joined, parts[1::3], parts[2::3])))

    def _read_line(self, line: str) -> None:
        if tag := _TAG.search(line):
            self._read_tag(tag)
            return
        test = self._test
        head, dots, rest = line[:8192].partition(" ... ")
        described = _DESCRIPTION.match(head) if "(" in head else None
        if described and (dots or (described.end() == len(head) and described[1].startswith("test"))):
            name = _joined(described[1], described[2])
            if not (test and test.name == name and line.startswith("  ") and described.end() < len(head)):
                self._settle()
                self._test = test = _Test(name, ClippedText(), described=bool(dots))
        elif dots and test and not test.described:
            test.described = True  # the docstring's line
        elif dots and (_DOTTED.match(head) or _VERDICT.match(rest)) and not (test and test.said is None):
            self._settle()
            self._test = test = _Test(name_of(head), ClippedText())
        if test is None:
            self._loose.add("\n" + line)
            return
        test.output.add("\n" + (rest if dots else line))
        verdict = _VERDICT.search(
            line[-600:] if dots and "skipped" not in rest[:8] else rest[:600] if dots else line[:600]
        )
        # Alone on a line after a verdict, ERROR is a class fixture's. A test cannot print its way out of a failure.
        if verdict and test.said not in ("FAIL", "ERROR") and not (test.said and verdict[1] == "ERROR" and not dots):
            test.said = verdict[1]

    def _settle(self) -> None:
        test, self._test = self._test, None
        if test is None:
            return
        output = str(test.output)
        if _RETRY.search(output):
            self._retried.setdefault(test.name, []).append(self.budget.failure(output))
        elif test.said in ("ok", "OK") or (test.said == "unexpected success" and test.name in self._retried):
            self.run.passed.add([test.name])
        elif test.said in ("FAIL", "ERROR", "FAILED", "unexpected success"):
            if len(self._shown_failed) < MAX_FAILURES:
                self._shown_failed[test.name] = None
        elif test.said:
            self.run.skipped.add([test.name])

    def on_banner(self, line: Line) -> None:
        if not self._fresh:
            self.on_foreign(line)
            return
        self._fresh, self.run.runner = False, "absl"

    def _read_tag(self, tag: re.Match[str]) -> None:
        if tag[1] == "RUN":
            self._settle()
            self._test = _Test(name_of(tag[2].rstrip()), ClippedText())
        elif self._test and self._test.said is None:
            self._test.said = tag[1]

    def on_rule(self, line: Line) -> None:
        if self.rules is not _AFTER_RULE:
            self._before_rule, self.rules = self.rules, _AFTER_RULE

    def on_stray(self, line: Line) -> None:
        """No heading followed the rule, so a test printed it."""
        self.rules = self._before_rule
        self._hands_back = True
        if self.rules is _PROGRESS and not (self._test or self.run.has_tests):
            self.close()

    def on_heading(self, line: Line) -> None:
        self._settle()
        self._end_section()
        self._section, self.rules = (line["word"], line["what"].rstrip(), ClippedText()), _SECTIONS
        if line["word"] == "UNEXPECTED SUCCESS":  # several share one rule
            self._before_rule, self.rules = _SECTIONS, _AFTER_RULE

    def _end_section(self) -> None:
        if self._section is None:
            return
        (word, what, body), self._section = self._section, None
        self._sections[word] += 1
        text = _CAPTURED.split(re.split(r"\n-{70}(?![^\n])", str(body) + "\n" + "-" * 70)[1], maxsplit=1)[0]
        failure = self.budget.failure("Unexpected success" if word.startswith("UNEXPECTED") else text)
        if _UNLOADED.match(what):
            self._shown_failed.pop(name_of(what), None)
            self.run.unnamed_failed += 1
            self.run.flag(
                Flaw.COLLECTION_ERROR, f"{what.split(' (')[0]} could not be loaded: {failure.signature.message}"
            )
        elif self.budget.has_room_for_failures:
            self._failures.setdefault(name_of(what), []).append(failure)
        else:
            self.run.unnamed_failed += 1

    def on_count(self, line: Line) -> None:
        self._settle()
        self._end_section()
        self._ran, self.run.seconds, self.rules = int(line["ran"]), float(line["seconds"]), _CLOSING

    def on_verdict(self, line: Line) -> None:
        pairs = re.findall(r"(\w[\w ]*)=(\d{1,9})", (line["counts"] or "")[:500])
        self._counts = Counter({word: int(number) for word, number in pairs})
        self.close()

    def finish(self, ending: str) -> None:
        run = self.run
        self._end_section()
        running = self._test if self._test and self._test.said is None else None
        self._settle()
        for test, failures in self._retried.items():
            for failure in failures:
                tries = run.fail(test, failure)
            if run.passed.counts[test] and test not in self._failures:
                tries.outcome, tries.passes = Outcome.PASSED, run.passed.counts[test]
        for test, failures in self._failures.items():
            run.fail_once(test, failures)
        if self._counts is not None and self._ran is not None:
            self._check(self._ran, self._counts)
            return
        for test in self._shown_failed.keys() - self._failures.keys():
            run.fail(test, self.budget.failure(""))
        output = str(running.output if running else self._loose)
        dump = "".join(stack_dumps(output))
        if "_pytest" in dump:  # with -q, a crash in the first line of dots looks the same
            run.runner = "pytest"
        culprit = running.name if running else running_test(dump, "")
        if culprit and (sudden := sudden_failure(self.budget, dump or output, ending)):
            run.fail(culprit, sudden)
        if run.has_tests or running or self._ran is not None or run.runner == "absl":
            run.cut_short(culprit)

    def _check(self, ran: int, counts: Counter[str]) -> None:
        run = self.run
        run.check_failures(counts["failures"] + counts["errors"], self._sections["FAIL"] + self._sections["ERROR"])
        # Before Python 3.11 an unexpected success fails the run, but gets no section.
        surprises = 0 if self._retried else counts["unexpected successes"] - self._sections["UNEXPECTED SUCCESS"]
        unlisted = [test for test in self._shown_failed if test not in run.failed and not _NOT_A_TEST.search(test)]
        for test in unlisted[: max(0, surprises)]:
            run.fail(test, self.budget.failure("Unexpected success"))
        run.unnamed_failed += max(0, surprises - len(unlisted))
        failed = run.unnamed_failed + sum(not _NOT_A_TEST.search(test) for test in run.failed)
        skipped = sum(counts[word] for word in _NOT_RUN)
        retries = sum(map(len, self._retried.values()))  # each is counted as a test that failed as expected
        ran, skipped = ran - retries, max(0, skipped - retries)
        if run.runner == "absl":  # it shows an expected failure as OK
            skipped -= min(counts["expected failures"], run.passed.total)
        if run.passed.total > ran and not self._retried:
            run.check_count("tests", ran, run.passed.total)
        run.passed.fill_to(ran - failed - skipped + sum(run.passed.counts[test] for test in run.failed))
        run.skipped.fill_to(min(skipped, ran - failed - run.passed.total - run.passed.unnamed))
        if run.has_failures and re.search(
            r"\n.*(?:(?:unittest|nosetests).* (?:-f|-x|--stop)|\.py(?: -v)? -f| --failfast)\b", self.context.preamble
        ):
            run.flag(Flaw.STOPPED_EARLY, "the run was told to stop at its first failure")
        elif not re.search(r"\n.*(?:unittest|nosetests).* -[ka] ", self.context.preamble):
            run.cover_whole_suite()
