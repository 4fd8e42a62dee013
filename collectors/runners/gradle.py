"""Gradle's test tasks, with JUnit 4 and 5 or TestNG, and with the test-retry plugin.

By default a task names only its failures, and prints its counts only if there are any. `testLogging.events` adds the
passes and the skips. A build may start other runners too, so all other output is searched for their runs.
"""

import re
import textwrap
from typing import NamedTuple

from collectors.records import Flaw, Kind, Outcome
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import sudden_failure
from collectors.runners.core.reader import GATE, MAX_NAME_LENGTH, STEP_END, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import MemoryBudget, RunnerSession
from collectors.runners.gradle_names import name_of, starts_with_a_class

MAX_TASKS = 2000  # that ran tests or failed

_OUTCOME = r"FAILED|UP-TO-DATE|NO-SOURCE|SKIPPED|FROM-CACHE"
# Before version 4.8 a task's line has no words in front.
_TASK = rf"(?:> Task )?(?P<task>:[A-Za-z][\w:.-]{{0,500}}+)(?: (?P<outcome>{_OUTCOME}))? *$"
_SET_UP_METHOD = r"[a-z_][\w$]*+(?:\.[\w$]++){2,}+"  # TestNG reports these under no suite
_EVENT = (
    rf"(?P<path>[^\s>](?:(?!::)[^>\n]){{0,500}}+(?<= )> .{{1,{MAX_NAME_LENGTH}}}?|{_SET_UP_METHOD})"
    r" (?P<event>FAILED|PASSED|SKIPPED|STARTED)(?: \([\d.ms ]{1,20}\))? *$"
)
_AFTER_A_TEST_CLASS = r"(?:(?<=Test > )|(?<=Tests > )|(?<=Spec > )|(?<=IT > ))"
_COUNTS = r"\d{1,9} tests? completed, \d{1,9} failed"
_LOST_JVM = (
    r"(?: *> )?(?:Process 'Gradle (?:Test Executor|Worker) \d+' finished with non-zero exit value"
    r"|Could not complete execution for Gradle Test Executor|Timeout has been exceeded)"
)


class _Task:
    """The results of one task. One class may run in several, each with its own set-up."""

    def __init__(self, name: str, budget: MemoryBudget) -> None:
        self.name = name
        self.run = RunnerSession(GradleReader.name, budget)
        self.has_failed = False
        self.failures_read = 0
        self.failures_counted: int | None = None
        self.unfinished: str | None = None  # the test that was running, if the JVM is found to have died
        self._failed_paths: dict[str, str] = {}  # each with its test; cases of several methods may share an id
        self._passed_again: set[str] = set()  # of those paths

    def add_failure(self, path: str, test: str) -> None:
        self._note(path, test)
        self.failures_read += 1
        self._passed_again.discard(path)
        if test in self.run.failed:
            self._failed_paths[path] = test

    def add_pass(self, path: str, test: str) -> None:
        self._note(path, test)
        self.run.passed.add([test])
        if path in self._failed_paths:
            self._passed_again.add(path)

    def add_counts(self, completed: int, failed: int, skipped: int) -> None:
        self.failures_counted = (self.failures_counted or 0) + failed
        self.run.passed.fill_to(completed - failed - skipped)
        self.run.skipped.fill_to(skipped)

    def _note(self, path: str, test: str) -> None:
        """Retries come after all first tries. A pass that a new test follows was of a namesake, and no retry."""
        self.unfinished = None
        if path not in self._failed_paths and test not in self.run.passed.counts:
            self._passed_again.clear()

    def settle_retries(self) -> None:
        still_failing = {test for path, test in self._failed_paths.items() if path not in self._passed_again}
        if self.has_failed and not still_failing:
            return  # then Gradle does not take those passes for retries
        for test in set(self._failed_paths.values()) - still_failing:
            self.run.failed[test].outcome = Outcome.PASSED
            self.run.failed[test].passes += 1


class _Counts(NamedTuple):
    """A task's closing line. It goes to standard error, so it may land under another task that runs beside its own."""

    printed_under: _Task
    completed: int
    failed: int
    skipped: int


class GradleReader(Reader):
    name = "gradle"
    landmarks = ("PASS", "FAIL")
    openings = (
        r"> Task :[A-Za-z]",
        r":(?:[\w.-]++:)*+(?:testClasses|test)(?: UP-TO-DATE| FAILED)?$",
        rf"[A-Za-z][\w.$]{{2,300}}+ > {_AFTER_A_TEST_CLASS}.+ (?:FAILED|PASSED|SKIPPED|STARTED)$",
        r"[0-9]\d{0,8}+ tests? completed, \d{1,9} failed",
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._tasks: dict[str, _Task] = {}
        self._task_name = ""  # the last that was named; tasks that run side by side are named again and again
        self._counts: list[_Counts] = []
        self._awaits_task = False  # whether that one may still be running
        self._after_blank_line = False
        self._failed: Line | None = None  # the event whose exception is being read
        self._exception = ClippedText()
        self._has_ended = False
        self._others = context.nested(self._on_other_run)
        self._others_failed = False
        self._others_have_tests = False
        self._told_to_teamcity: list[RunnerSession] = []

    def between(self, text: str) -> None:
        self._after_blank_line = text.endswith("\n")
        if self._failed:
            self._exception.add(text)
        else:
            self._others.feed(text)

    def on_task(self, line: Line) -> None:
        self._task_name = line["task"]
        self._awaits_task = not line["outcome"]
        if line["outcome"] == "FAILED":
            self._task.has_failed = True

    def on_event(self, line: Line) -> None:
        path, event = line["path"], line["event"]
        is_gradles = self._after_blank_line or starts_with_a_class(path) or path.startswith("Gradle ")
        test = name_of(path) if is_gradles else None
        self._after_blank_line = False
        if test is None:
            self._others.feed(line[0])
        elif event == "FAILED":
            self._failed = line
            self.rules = _EXCEPTION
        elif event == "PASSED":
            self._task.add_pass(path, test)
        else:
            self._task.unfinished = test  # Gradle reports a test as skipped when its JVM dies
            if event == "SKIPPED":
                self._task.run.skipped.add([test])

    def on_end_of_exception(self, line: Line) -> None:
        self._end_exception()
        self.rules = _RULES
        self.hand_back()

    def on_counts(self, line: Line) -> None:
        counts = {word: int(number) for number, word in re.findall(r"(\d{1,9}) (?:tests? )?(\w+)", line[0][:200])}
        if len(self._counts) < MAX_TASKS:
            self._counts.append(_Counts(self._task, counts["completed"], counts["failed"], counts.get("skipped", 0)))

    def on_blame(self, line: Line) -> None:
        self._task_name = line["blamed"]
        self._task.has_failed = True

    def on_failing_tests(self, line: Line) -> None:
        if not self._counts and not any(task.failures_read for task in self._tasks.values()):
            self._task.failures_counted = 1  # with --quiet, this may be all that is said

    def on_lost_jvm(self, line: Line) -> None:
        task = self._task
        if any(problem.flaw is Flaw.CUT_SHORT for problem in task.run.problems):
            return  # it is told again in the closing report
        is_timeout = "Timeout" in line[0]
        if is_timeout and not task.run.has_tests:
            return  # any task can have a time limit
        if task.unfinished:
            kind = Kind.TIMEOUT if is_timeout else Kind.CRASH
            task.run.fail(task.unfinished, self.budget.failure(line[0].lstrip("\n> "), kind))
        else:
            task.run.unnamed_failed += 1
        task.run.flag(Flaw.CUT_SHORT, f"a test JVM of gradle's task {task.name} did not come to its end")

    def on_end_of_build(self, line: Line) -> None:
        self._has_ended = True
        self.close()

    def finish(self, ending: str) -> None:
        self._end_exception()
        self._others.close(ending)
        self.run.afterword = self._others.afterword if self._others_failed else ""
        for counts in self._counts:
            self._owner_of(counts).add_counts(counts.completed, counts.failed, counts.skipped)
        for task in self._tasks.values():
            self._check_task(task)
        if not self._has_ended:
            self._note_missing_end(ending)
        runs = [task.run for task in self._tasks.values()]
        self._note_other_failed_tasks(runs)
        for run in self._either_account(runs):
            self.context.emit(run)

    @property
    def _task(self) -> _Task:
        name = self._task_name
        if name not in self._tasks and len(self._tasks) >= MAX_TASKS:
            name = ""
        if name not in self._tasks:
            self._tasks[name] = _Task(name, self.budget)
        return self._tasks[name]

    def _on_other_run(self, run: RunnerSession) -> None:
        self._others_failed = self._others_failed or run.has_failures
        self._others_have_tests = self._others_have_tests or run.has_tests
        if run.runner == "teamcity" and len(self._told_to_teamcity) < MAX_TASKS:
            self._told_to_teamcity.append(run)
        else:
            self.context.emit(run)

    def _end_exception(self) -> None:
        event = self._failed
        if event is None:
            return
        test = name_of(event["path"]) or event["path"]
        failure = self.budget.failure(_as_the_jvm_prints_it(str(self._exception)))
        self._task.run.fail(test, failure)
        self._task.add_failure(event["path"], test)
        self._failed = None
        self._exception = ClippedText()

    def _owner_of(self, counts: _Counts) -> _Task:
        uncounted = [task for task in self._tasks.values() if task.failures_read and task.failures_counted is None]
        candidates = [task for task in uncounted if task.failures_read == counts.failed] or uncounted
        if not candidates or counts.printed_under in candidates:
            return counts.printed_under
        return candidates[0]

    def _check_task(self, task: _Task) -> None:
        if task.failures_counted is not None:
            task.run.check_failures(task.failures_counted, task.failures_read)
        elif task.failures_read and not task.run.problems and self._has_ended:
            task.run.flag(Flaw.CUT_SHORT, f"gradle never printed the counts of its task {task.name}")
        if self._has_ended and not task.run.problems:
            task.settle_retries()

    def _note_missing_end(self, ending: str) -> None:
        """Flags a build with no last line, unless it shows no sign of tests."""
        last = self._tasks.get(self._task_name)
        if last and last.unfinished and last.unfinished not in last.run.skipped.counts:
            failure = sudden_failure(self.budget, "", ending)
            if failure:
                last.run.fail(last.unfinished, failure)
        was_in_tests = self._awaits_task and re.search(r":(?:test|\w+Test)$", self._task_name)
        if was_in_tests or any(task.run.has_tests for task in self._tasks.values()):
            self.run.cut_short(self._task_name or None)

    def _note_other_failed_tasks(self, runs: list[RunnerSession]) -> None:
        """A task that failed with no failed test ends the build, and later test tasks never run."""
        has_failures = any(run.has_failures for run in runs)
        has_tests = self._others_have_tests or any(run.has_tests for run in runs)
        seems_green = has_tests and not (has_failures or self._others_failed)
        for task in self._tasks.values():
            if not task.has_failed or task.run.has_failures:
                continue
            if re.search(r":compile\w*Test\w*$", task.name):
                self.run.unnamed_failed += 1
                self.run.flag(Flaw.COLLECTION_ERROR, f"gradle could not compile the tests in {task.name}")
                return
            if seems_green:
                self.run.flag(Flaw.STOPPED_EARLY, f"gradle's task {task.name} failed, and shows no failed test")
                return
        if "--fail-fast" in self.context.preamble and has_failures:
            self.run.flag(Flaw.STOPPED_EARLY, "gradle was told to stop at its first failure")

    def _either_account(self, runs: list[RunnerSession]) -> list[RunnerSession]:
        """Under TeamCity each test is told twice. The service messages name the passes too, so they are preferred."""
        told = self._told_to_teamcity
        if not any(run.has_tests for run in told):
            return runs + told
        failures_told = sum(len(run.failed) + run.unnamed_failed for run in told)
        if failures_told < sum(len(run.failed) + run.unnamed_failed for run in runs):
            return runs
        self.run.problems += [problem for run in runs for problem in run.problems]
        return told


_RULES = LineRules(
    (_TASK, GradleReader.on_task),
    (_EVENT, GradleReader.on_event),
    (_COUNTS, GradleReader.on_counts),
    (r"Execution failed for task '(?P<blamed>:[^'\n]{1,500})'", GradleReader.on_blame),
    (r"(?:> )?There were failing tests\b", GradleReader.on_failing_tests),
    (_LOST_JVM, GradleReader.on_lost_jvm),
    (r"BUILD (?:SUCCESSFUL|FAILED)(?: in \d| *$)", GradleReader.on_end_of_build),
    (f"{STEP_END}|{GATE}", GradleReader.on_foreign),
)
_EXCEPTION = LineRules((r"(?=\S)", GradleReader.on_end_of_exception))  # all its lines are indented


def _as_the_jvm_prints_it(exception: str) -> str:
    """Takes off Gradle's indent, and puts each cause on the line of its `Caused by`, as the JUnit XML has it."""
    first, *causes = re.split(r"\n {1,200}+Caused by:(?: |(?=\n))", exception)
    return "\nCaused by: ".join(textwrap.dedent(part).strip() for part in (first, *causes))
