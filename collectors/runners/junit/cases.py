"""What a JUnit file's test cases add up to."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from collectors.records import Failure, Kind, Outcome, Result, Signature
from collectors.signatures import as_one_failure, read_failure

_UNRECORDED = Failure(Signature(message="It was run again; pytest's JUnit file does not keep why this try failed"))
_COLOUR = re.compile(r"(?:#x1B|\\u001[bB]|&amp#27;|\x1b)\[[\d;]{0,20}m")


@dataclass(slots=True)
class JunitCase:
    """A `testcase` element that did not simply pass."""

    seconds: float | None = None
    skipped: bool = False
    checks: list[Failure] = field(default_factory=list)  # its `failure` and `error` elements, all of one try
    earlier: list[Failure] = field(default_factory=list)  # tries before that one
    later: list[Failure] = field(default_factory=list)
    has_failed_status: bool = False

    @property
    def wants_output(self) -> bool:
        """CTest's `failure` holds one word, and the reason is in the test's output."""
        return self.has_failed_status and sum(len(check.excerpt) for check in self.checks) < 40

    def explain(self, output: str) -> None:
        kinds = [check.signature.kind for check in self.checks if check.signature.kind is not Kind.OTHER]
        if output:
            self.checks = [read_failure(output, kinds[0] if kinds else None)]

    @property
    def failed(self) -> bool:
        return self.has_failed_status or bool(self.checks)


@dataclass(slots=True)
class JunitSuite:
    """The cases directly inside one `testsuite` element. Nearly all are bare passes, and are only a name."""

    is_pytest: bool = False
    declared: int | None = None
    name: str = ""  # stands in for a case's missing class
    unnamed: int = 0
    names: list[str] = field(default_factory=list)
    cases: dict[int, JunitCase] = field(default_factory=dict)  # by index in `names`


def failure_text(type_name: str, message: str, body: str) -> str:
    """Producers put the reason in the attributes, the body or both."""
    first, _, rest = _COLOUR.sub("", body).strip().partition("\n")
    body = f"{first}\n{textwrap.dedent(rest)}".strip()  # a pretty-printer indents all but the first line
    message = _COLOUR.sub("", message).strip()
    if body and message.partition("\n")[0].strip() in body:
        return body
    if re.fullmatch(r"[\w.$]*(?:Error|Exception|Failure)", type_name) and not message.startswith(type_name):
        message = f"{type_name}: {message}"
    return f"{message}\n{body}".strip()


class JunitTotals:
    def __init__(self) -> None:
        self.passed: list[str] = []
        self.skipped: list[str] = []
        self.results: dict[str, Result] = {}
        self.times: list[datetime] = []
        self.passing_cases = 0  # several tests may go by one name, as with TestNG's data providers

    def add(self, suite: JunitSuite) -> None:
        names, cases = suite.names, suite.cases
        special = {names[index] for index in cases}
        reruns = _lists_reruns(suite)
        if reruns:
            special.update(name for name, count in Counter(names).items() if count > 1)
        if not special:
            self.passed += names
            self.passing_cases += len(names)
            return
        tries: dict[str, list[JunitCase | None]] = {}
        for index, name in enumerate(names):
            if name in special:
                tries.setdefault(name, []).append(cases.get(index))
            else:
                self.passed.append(name)
                self.passing_cases += 1
        for name, found in tries.items():
            last_tries = found[-1:] if reruns else found
            self.passing_cases += sum(case is None or not (case.failed or case.skipped) for case in last_tries)
            self._add_result(_result(name, found, reruns))

    def _add_result(self, result: Result) -> None:
        if not result.failures:
            (self.skipped if result.outcome is Outcome.SKIPPED else self.passed).append(result.test)
            return
        known = self.results.get(result.test)
        # One name in two suites may be two tests, so one's pass is no evidence that the other is flaky.
        if known is None or (known.outcome is not Outcome.FAILED and result.outcome is Outcome.FAILED):
            self.results[result.test] = result

    def plain(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The tests that only passed and those that were only skipped, each once."""
        passed, skipped = dict.fromkeys(self.passed), dict.fromkeys(self.skipped)
        for name in self.results:
            passed.pop(name, None)
        return tuple(passed), tuple(name for name in skipped if name not in passed and name not in self.results)


def _lists_reruns(suite: JunitSuite) -> bool:
    """pytest-rerunfailures leaves each failed try as an empty `testcase`, which the suite's count leaves out."""
    listed = len(suite.names) + suite.unnamed
    if suite.declared == listed:
        return False
    if suite.is_pytest:
        return True
    is_over = suite.declared is not None and listed > suite.declared
    return is_over and all("::test" in name and "test_" in name for name in suite.names)


def _result(name: str, tries: list[JunitCase | None], reruns: bool) -> Result:
    failures: list[Failure] = []
    outcome, passes, seconds = Outcome.SKIPPED, 0, None
    for index, case in enumerate(tries, start=1):
        if case is None and reruns and index < len(tries):
            failures.append(_UNRECORDED)
            outcome = Outcome.FAILED
            continue
        case = case or JunitCase()
        seconds = case.seconds if seconds is None else seconds
        failures += case.earlier
        if case.failed:
            failures += [as_one_failure(case.checks or [Failure()]), *case.later]
            outcome, passes = Outcome.FAILED, 0  # nothing is retried after a pass, so that was another test
        elif not case.skipped:
            failures += case.later
            outcome, passes = Outcome.PASSED, passes + 1
    return Result(name, Outcome.FAILED if failures and not passes else outcome, tuple(failures), passes, seconds)
