"""What a JUnit file's test cases add up to."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import compress
from operator import not_

from collectors.records import Failure, Kind, Outcome, Result, Signature
from collectors.signatures.failures import as_one_failure, read_failure, with_former_text
from collectors.signatures.program_output import signature_of_program

_UNRECORDED = Failure(Signature(message="It was run again; pytest's JUnit file does not keep why this try failed"))
_ONLY_A_NUMBER = re.compile(r"::(?:\[\d+\]|repetition \d+ of )")
_COLOUR = re.compile(r"(?:#x1B|\\u001[bB]|&amp#27;|\x1b)\[[\d;]{0,20}m")


@dataclass(slots=True, kw_only=True)
class JunitCase:
    """A `testcase` element that did not simply pass."""

    seconds: float | None = None
    skipped: bool = False
    checks: list[Failure] = field(default_factory=list)  # its `failure` and `error` elements, all of one try
    earlier: list[Failure] = field(default_factory=list)  # tries before that one
    later: list[Failure] = field(default_factory=list)  # tries after it
    has_failed_status: bool = False

    @property
    def wants_output(self) -> bool:
        """Whether the reason is in the test's output, as with CTest, whose `failure` holds one word."""
        return self.has_failed_status and sum(len(check.excerpt) for check in self.checks) < 40

    def explain(self, output: str) -> None:
        """Takes the test's output as its failure. A kind that the one word gave, such as a timeout, is kept."""
        if not output:
            return
        kinds = [check.signature.kind for check in self.checks if check.signature.kind is not Kind.OTHER]
        kind = kinds[0] if kinds else None
        failure = read_failure(output, kind)
        failure = replace(failure, signature=signature_of_program(output, failure.signature))
        self.checks = [with_former_text(failure, output, kind)]

    @property
    def failed(self) -> bool:
        return self.has_failed_status or bool(self.checks)


@dataclass(slots=True, kw_only=True)
class JunitSuite:
    """The cases directly inside one `testsuite` element. Nearly all are bare passes, and are only a name."""

    is_pytest: bool = False
    declared: int | None = None  # its own count of its tests
    name: str = ""  # stands in for a case's missing class
    unnamed: int = 0
    names: list[str] = field(default_factory=list)
    cases: dict[int, JunitCase] = field(default_factory=dict)  # by index in `names`


def failure_text(type_name: str, message: str, body: str) -> str:
    """Makes one text of a `failure` element. Producers put the reason in the attributes, the body or both."""
    first, _, rest = _COLOUR.sub("", body).strip().partition("\n")
    body = f"{first}\n{textwrap.dedent(rest)}".strip()  # a pretty-printer indents all but the first line
    message = _COLOUR.sub("", message).strip()
    first_line_of_message = message.partition("\n")[0].strip()
    if body and first_line_of_message in body:
        return body
    is_exception = re.fullmatch(r"[\w.$]*(?:Error|Exception|Failure)", type_name)
    if is_exception and not message.startswith(type_name):
        message = f"{type_name}: {message}"
    return f"{message}\n{body}".strip()


class JunitTotals:
    """The results of the suites that have ended."""

    def __init__(self) -> None:
        self.passed: list[str] = []
        self.skipped: list[str] = []
        self.results: dict[str, Result] = {}
        self.passing_cases = 0  # several tests may go by one name, as with TestNG's data providers

    def add(self, suite: JunitSuite) -> None:
        lists_reruns = _lists_reruns(suite)
        notable = {suite.names[index] for index in suite.cases}  # of which there is more to say than "passed"
        if lists_reruns and len(set(suite.names)) < len(suite.names):
            notable.update(name for name, count in Counter(suite.names).items() if count > 1)
        # The plain passes are nearly all, so no Python code runs for them.
        is_notable = list(map(notable.__contains__, suite.names))
        self.passed += compress(suite.names, map(not_, is_notable))
        self.passing_cases += is_notable.count(False)

        cases_by_name: dict[str, list[JunitCase | None]] = {}  # None is a case that holds nothing
        for index in compress(range(len(is_notable)), is_notable):
            cases_by_name.setdefault(suite.names[index], []).append(suite.cases.get(index))
        for name, cases in cases_by_name.items():
            last_tries = cases[-1:] if lists_reruns else cases
            self.passing_cases += sum(_has_passed(case) for case in last_tries)
            self._add_result(_result(name, cases, lists_reruns))

    def _add_result(self, result: Result) -> None:
        if result.failures:
            known = self.results.get(result.test)
            # One name in two suites may be two tests, so one's pass is no evidence that the other is flaky.
            if known is None or (known.outcome is not Outcome.FAILED and result.outcome is Outcome.FAILED):
                self.results[result.test] = result
        elif result.outcome is Outcome.SKIPPED:
            self.skipped.append(result.test)
        else:
            self.passed.append(result.test)

    def passed_and_skipped(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The tests that only passed and those that were only skipped, each once."""
        passed = dict.fromkeys(self.passed)
        for name in self.results:
            passed.pop(name, None)
        skipped = [name for name in dict.fromkeys(self.skipped) if name not in passed and name not in self.results]
        return tuple(passed), tuple(skipped)


def _has_passed(case: JunitCase | None) -> bool:
    return case is None or not (case.failed or case.skipped)


def _lists_reruns(suite: JunitSuite) -> bool:
    """Whether pytest-rerunfailures left each failed try as an empty `testcase`, which the suite's count leaves out."""
    listed = len(suite.names) + suite.unnamed
    if suite.declared == listed:
        return False
    if suite.is_pytest:
        return True
    if suite.declared is None or listed < suite.declared:
        return False
    # The suite may have been given another name, so the tests' names have to show that it is pytest's.
    return all("::test" in name and "test_" in name for name in suite.names)


def _result(name: str, cases: list[JunitCase | None], lists_reruns: bool) -> Result:
    """Adds up the cases of one name in one suite. A failure and then a pass is a retry."""
    failures: list[Failure] = []
    outcome = Outcome.SKIPPED
    passes = 0
    seconds = None
    for number, case in enumerate(cases, start=1):
        if case is None and lists_reruns and number < len(cases):
            failures.append(_UNRECORDED)
            outcome = Outcome.FAILED
            continue
        if case is None:
            case = JunitCase()
        if seconds is None:
            seconds = case.seconds
        failures += case.earlier
        if case.failed:
            failures += [as_one_failure(case.checks or [Failure()]), *case.later]
            outcome = Outcome.FAILED
            passes = 0  # nothing is retried after a pass, so that was another test
        elif not case.skipped:
            failures += case.later
            outcome = Outcome.PASSED
            passes += 1
    if failures and (not passes or _may_be_namesakes(name, cases)):
        outcome = Outcome.FAILED
        passes = 0
    return Result(name, outcome, failures=tuple(failures), passes=passes, seconds=seconds)


def _may_be_namesakes(name: str, cases: list[JunitCase | None]) -> bool:
    """Whether a failed case and a later pass may be two tests. Gradle names a case without its method: `[2] 0.5`."""
    has_failed_case = any(case is not None and case.failed for case in cases)
    return has_failed_case and _ONLY_A_NUMBER.search(name) is not None
