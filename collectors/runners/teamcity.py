"""TeamCity's service messages, such as `##teamcity[testStarted name='a']`, which a reporter of any runner may print.

They have no closing line. Inside a run that another reader has opened, such as pytest's, they never come here.
A runner whose own lines come only after the messages gives a second account of the same tests, and only one is kept.
"""

from dataclasses import dataclass, field

from collectors.records import Failure, Flaw, Outcome
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import stated_cause, sudden_failure
from collectors.runners.core.reader import FOREIGN, MAX_NAME_LENGTH, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import RunnerSession
from collectors.runners.teamcity_messages import Attributes, attributes_of, is_from_python, name_of

MAX_AT_ONCE = 1000  # tests that are running, and flows with open suites
MAX_SUITE_DEPTH = 50

_TYPES = r"test(?:Started|Finished|Failed|Ignored|StdErr|SuiteStarted|SuiteFinished|Count|RetrySupport)|flowStarted"


@dataclass(slots=True)
class _RunningTest:
    name: str
    failures: list[Failure] = field(default_factory=list)
    failed_subtests: int = 0
    is_ignored: bool = False


class TeamCityReader(Reader):
    name = "teamcity"
    landmarks = ("##teamcity[test",)
    openings = (r"##teamcity\[test(?:Started|SuiteStarted|Failed|Ignored|Count|RetrySupport) ",)
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._running: dict[tuple[str, str], _RunningTest] = {}  # by flow and printed name
        self._suites: dict[str, list[str]] = {}  # the open ones, by flow
        self._parents: dict[str, str] = {}  # by flow
        self._output = ClippedText(head=0, tail=16_000)  # since the last test started
        self._is_python = False
        self._allows_retries = False
        self._planned = 0
        self._ended = 0
        self._failures_read = 0
        self._others = context.nested(self._on_other_run)

    def between(self, text: str) -> None:
        self._output.add(text)
        self._others.feed(text)

    def on_message(self, line: Line) -> None:
        attributes = attributes_of(line["attributes"])
        kind = line["type"]
        if kind == "testCount":
            self._on_count(attributes.get("count", ""))
        elif kind == "testRetrySupport":
            self._allows_retries = attributes.get("enabled") == "true"
        elif kind == "flowStarted":
            self._on_flow(attributes)
        elif "name" not in attributes:
            if kind == "testFailed":  # the line was cut before the name
                self._fail_without_name(attributes)
        elif kind.startswith("testSuite"):
            self._on_suite(attributes, has_started=kind == "testSuiteStarted")
        else:
            self._on_test(kind, attributes)

    def finish(self, ending: str) -> None:
        self._others.close(ending)
        self._note_unfinished(ending)
        if self._others.afterword and self.run.has_failures:
            self.run.afterword = self._others.afterword

    def _on_count(self, count: str) -> None:
        if count.isdecimal() and len(count) < 10:
            self._planned += int(count)

    def _on_flow(self, attributes: Attributes) -> None:
        if len(self._parents) >= MAX_AT_ONCE:
            del self._parents[next(iter(self._parents))]
        self._parents[_flow_of(attributes)] = attributes.get("parent", "")[:MAX_NAME_LENGTH]

    def _on_suite(self, attributes: Attributes, has_started: bool) -> None:
        flow = _flow_of(attributes)
        suites = self._suites.pop(flow, [])
        if has_started:
            suites.append(attributes["name"][:MAX_NAME_LENGTH])
            del suites[:-MAX_SUITE_DEPTH]
        else:
            del suites[-1:]
        if suites and len(self._suites) < MAX_AT_ONCE:
            self._suites[flow] = suites

    def _on_test(self, kind: str, attributes: Attributes) -> None:
        flow = _flow_of(attributes)
        key = (flow, attributes["name"][:MAX_NAME_LENGTH])
        test = self._running.get(key)
        if kind == "testStarted":
            self._start(key, attributes)
        elif kind == "testFinished":
            if test:
                self._end(self._running.pop(key), attributes.get("duration", ""))
        elif test:
            self._add_to(test, kind, attributes)
        elif kind != "testStdErr":  # a failure or a skip needs no start
            test = self._new_test(attributes)
            self._add_to(test, kind, attributes)
            self._end(test, "")

    def _new_test(self, attributes: Attributes) -> _RunningTest:
        self._is_python = is_from_python(attributes)
        flow = _flow_of(attributes)
        suites = self._suites.get(flow) or self._suites.get(self._parents.get(flow, ""), [])
        return _RunningTest(name_of(attributes, suites))

    def _start(self, key: tuple[str, str], attributes: Attributes) -> None:
        self._output = ClippedText(head=0, tail=16_000)
        if len(self._running) >= MAX_AT_ONCE:
            key_of_oldest = next(iter(self._running))
            self._abandon(self._running.pop(key_of_oldest))
        if key in self._running:
            self._abandon(self._running.pop(key))
        self._running[key] = self._new_test(attributes)

    def _add_to(self, test: _RunningTest, kind: str, attributes: Attributes) -> None:
        if kind == "testIgnored":
            test.is_ignored = True
        elif kind == "testFailed":
            if not test.failed_subtests:  # else it only lists them
                self._add_failure(test, _text_of_failure(attributes))
        elif attributes.get("out", "").startswith(("SubTest failure: ", "SubTest error: ")):
            test.failed_subtests += 1
            self._add_failure(test, attributes["out"].partition(": ")[2])

    def _add_failure(self, test: _RunningTest, text: str) -> None:
        self._failures_read += 1
        if self.budget.has_room_for_failures or not test.failures:
            test.failures.append(self.budget.failure(text))

    def _fail_without_name(self, attributes: Attributes) -> None:
        if len(self._running) == 1:
            self._add_failure(next(iter(self._running.values())), _text_of_failure(attributes))
            return
        self._running.clear()  # any of them may be the one, so none has passed
        self.run.unnamed_failed += 1

    def _end(self, test: _RunningTest, milliseconds: str) -> None:
        self._ended += 1
        if test.failures:
            is_number = milliseconds.isdecimal() and len(milliseconds) < 13
            self.run.fail_once(test.name, test.failures, int(milliseconds) / 1000 if is_number else None)
        elif test.is_ignored:
            self.run.skipped.add([test.name])
        else:
            self.run.passed.add([test.name])
            if self._allows_retries and test.name in self.run.failed:
                self.run.failed[test.name].outcome = Outcome.PASSED
                self.run.failed[test.name].passes += 1

    def _abandon(self, test: _RunningTest) -> None:
        """Takes in a test that started and never finished."""
        if test.failures:
            self._end(test, "")
        if not self.run.problems:
            self.run.flag(Flaw.CUT_SHORT, f"the service messages never say that {test.name} finished")

    def _note_unfinished(self, ending: str) -> None:
        running = list(self._running.values())
        self._running.clear()
        if len(running) == 1 and not running[0].failures:
            failure = sudden_failure(self.budget, str(self._output), ending)
            running[0].failures = [failure] if failure else []
        for test in running:
            self._abandon(test)
        if self.run.problems:
            return
        if self._suites or (self.run.has_tests and stated_cause(ending)):
            self.run.flag(Flaw.CUT_SHORT, "the service messages end before the run does")
        elif self._ended < self._planned:
            self.run.flag(Flaw.STOPPED_EARLY, f"the service messages show {self._ended} of {self._planned} tests")

    def _on_other_run(self, other: RunnerSession) -> None:
        """Takes a run that was found between the messages, or after them."""
        is_python_again = self._is_python and other.runner in ("pytest", "unittest")
        only_counts = not (other.failed or other.passed.counts or other.skipped.counts)
        if other.is_empty or not self.run.has_tests or not (is_python_again or only_counts):
            self.context.emit(other)
            return
        self._note_unfinished("")
        if other.runner == "pytest" and other.failed and not other.unnamed_failed:
            self.run = other  # the messages spell parameters in their own way, and pytest's ids are the true ones
        elif is_python_again and other.unnamed_failed > self._failures_read:
            self.run.check_failures(other.unnamed_failed, self._failures_read)
        elif other.has_failures and not self.run.failed:
            self.run.check_failures(other.unnamed_failed + len(other.failed), 0)
        self.context.emit(self.run)
        self.run = RunnerSession(self.name, self.budget)
        self._planned = self._ended = self._failures_read = 0
        self._is_python = False


_RULES = LineRules(
    # A test's output may leave a line open in front of a message.
    (
        rf"[^#\n]*+(?:#(?!#teamcity\[)[^#\n]*+)*+##teamcity\[(?P<type>{_TYPES})(?P<attributes> .*)",
        TeamCityReader.on_message,
    ),
    (FOREIGN, TeamCityReader.on_foreign),
)


def _flow_of(attributes: Attributes) -> str:
    return attributes.get("flowId", "")[:MAX_NAME_LENGTH]


def _text_of_failure(attributes: Attributes) -> str:
    """The details hold the traceback. Some reporters put the exception only in the message, and others a mere word."""
    message = attributes.get("message", "").strip()
    details = attributes.get("details", "").strip("\n")
    if not details.strip():
        return message
    if is_from_python(attributes) or "name" not in attributes or message.partition("\n")[0] in details:
        return details
    return f"{message}\n{details}"
