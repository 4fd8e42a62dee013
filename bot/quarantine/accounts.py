"""The first thing that `gate` must prove: that a run was whole, and that the failures of tests alone made it red."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bot.quarantine.commands import Command, program_name, stops_at_a_failure
from bot.quarantine.ctest_programs import objections_to_ctests_programs
from bot.quarantine.watching import WatchedRun
from bot.quarantine.witness import ProcessRecord, WitnessedFailure
from collectors.masking.text import mask_test_id
from collectors.records import Failure, Outcome, ParsedFile, Signature
from collectors.signatures import read_signature

# The exit status by which a harness says "tests failed" and nothing worse.
_TESTS_FAILED = {"bazel": 3, "ctest": 8}
_CATCH2_TESTS_FAILED = 42
# Only these account for every test that they were to run. The others can skip tests after a failure without a word of
# it, or exit with the same status for a failure of the build.
_PROVE_A_WHOLE_RUN = {"pytest", "unittest", "absl", "gtest", "catch2", "surefire", "acl", "ctest", "bazel"}
_CATCH2_ABORT = ("-a", "--abort", "-x", "--abortx")
_AFTER_MAVENS_TESTS = {"package", "integration-test", "verify", "install", "deploy", "site"}
_WRAP_IT = "Put `flakewarden gate --` right before the test command"
# These exit with the status of failed tests, or by options with any. A runner does not count them.
_SANITIZER = re.compile(rb"(?:ERROR|SUMMARY|WARNING): \w{1,20}Sanitizer")
_TOO_LITTLE_COVERAGE = re.compile(rb"FAIL Required test coverage|ERROR: Coverage failure")
_MODULE_NOT_BUILT = re.compile(rb"(?m)^\[INFO\] [^\n]{1,200}\.\. ?SKIPPED\s*$")


@dataclass(frozen=True, slots=True)
class FailedTry:
    test: str
    signature: Signature
    witnessed: WitnessedFailure | None = None  # None: only the output shows it


@dataclass(frozen=True, slots=True)
class RunAccount:
    """What is known of a run, from the witness or else from the output."""

    failures: tuple[FailedTry, ...]  # every failed try of the tests that failed in the end
    objections: tuple[str, ...]  # why these failures are not known to be all that went wrong
    folder: Path  # in which the tests ran


def tests_that_passed(run: WatchedRun) -> tuple[str, ...]:
    """Gives the tests that passed by name, with no failed try. It is all that a green run is asked."""
    runners = _runners_of(run)
    failed_once = {result.test for result in run.parsed.results if result.failures}
    if _is_told_by_the_witness(run):
        passed = [mask_test_id(test) for record in runners for test in record.passed]
        failed_once |= {mask_test_id(failure.test) for record in runners for failure in record.failures}
    else:
        passed = list(run.parsed.passed) if run.is_output_whole else []
        failed_once |= {failure.test for failure in _failures_in(run.parsed)}
    return tuple(test for test in dict.fromkeys(passed) if test not in failed_once)


def account_of(run: WatchedRun) -> RunAccount:
    runners = _runners_of(run)
    if _is_told_by_the_witness(run):
        failures = tuple(_failed_try(failure) for record in runners for failure in record.failures)
        objections = [*_objections_of_the_witness(runners)]
        if run.status != 1:
            objections.append(_wrong_status(run))
        folder = Path(runners[0].folder)
    else:
        failures = tuple(_with_what_was_witnessed(_failures_in(run.parsed), runners))
        objections = [*_objections_to_the_output(run)]
        objections += _objections_of_the_witness([record for record in runners if record.failures])
        folder = Path()
    if not failures:
        objections.append(f"the command exited with status {run.status}, but no test failed")
    if found := _SANITIZER.search(run.end_of_output):
        objections.append(f'the output also says "{found[0].decode()}"')
    objections = [*_objections_to_the_command(run, runners), *objections]
    return RunAccount(failures, tuple(objections), folder)


def _runners_of(run: WatchedRun) -> list[ProcessRecord]:
    return [record for record in run.records if record.runner]


def _is_told_by_the_witness(run: WatchedRun) -> bool:
    return bool(_runners_of(run)) and not run.command.harness


def _failed_try(failure: WitnessedFailure) -> FailedTry:
    return FailedTry(mask_test_id(failure.test), read_signature(failure.text), failure)


def _with_what_was_witnessed(printed: Iterable[FailedTry], runners: list[ProcessRecord]) -> Iterator[FailedTry]:
    """A harness may run pytest among its programs, which the witness has then watched."""
    witnessed = [_failed_try(failure) for record in runners for failure in record.failures]
    for failure in printed:
        yield from [seen for seen in witnessed if seen.test == failure.test] or [failure]


def _failures_in(parsed: ParsedFile) -> Iterator[FailedTry]:
    for result in parsed.results:
        if result.outcome is Outcome.FAILED:
            *earlier, last = result.failures or (Failure(),)
            shown = [failure for failure in earlier if failure != Failure()]  # a retry may print nothing
            yield from (FailedTry(mask_test_id(result.test), failure.signature) for failure in (*shown, last))


def _objections_to_the_command(run: WatchedRun, runners: list[ProcessRecord]) -> Iterator[str]:
    command = run.command
    is_the_runner = [record.pid for record in runners] == [run.pid]  # as after a script's `exec`
    if command.is_several_in_a_line:
        yield f"a shell line of several commands is not excused. {_WRAP_IT}"
    elif is_the_runner:
        return
    elif command.script_of_several:
        yield f"{command.script_of_several} may run more than the tests. {_WRAP_IT} in it"
    elif command.harness:
        return
    elif starter := _python_script_that_started_programs(run):
        yield f"{starter} starts other programs, and may have stopped at this failure. {_WRAP_IT} in it"
    elif len(runners) > 1:
        yield f"the command ran tests {len(runners)} times. {_WRAP_IT}, each time"
    elif runners and not command.starts_only(runners[0].script):
        yield f"{command.names[0]} may run more than the tests. {_WRAP_IT} in it"


def _python_script_that_started_programs(run: WatchedRun) -> str | None:
    scripts = (record.script for record in run.records if not record.runner)
    return next((program_name(script) for script in scripts if run.command.runs_as_a_script(script)), None)


def _objections_of_the_witness(runners: list[ProcessRecord]) -> Iterator[str]:
    for record in runners:
        yield from record.objections
        if not record.is_whole:
            yield f"{record.runner} did not come to its usual end"


def _objections_to_the_output(run: WatchedRun) -> Iterator[str]:
    parsed, command = run.parsed, run.command
    if command.python_runner and not command.harness:
        yield (
            f"{command.python_runner} could not be watched. That takes Python 3.8 or later, started on this machine "
            "without -E, -I or -S, and with PYTHONPATH as gate passes it on"
        )
    if not run.is_output_whole:
        yield "the command's output could not all be kept: make room in the temporary folder"
    yield from (problem.detail for problem in parsed.problems)
    for runner in parsed.runners:
        if runner not in _PROVE_A_WHOLE_RUN:
            yield f"the output of {runner} cannot prove that every test ran, so its failures are not excused"
    if parsed.unnamed_failed:
        yield f"the output counts {parsed.unnamed_failed} failed that it does not name"
    yield from (f'a test program printed "{line}" after its closing line' for line in parsed.afterwords)
    if _may_have_left_tests_out(run):
        yield "the failure may have kept other tests from running"
    if command.harness == "ctest":
        yield from objections_to_ctests_programs(run)
    if _TOO_LITTLE_COVERAGE.search(run.end_of_output):  # pytest-cov says so before pytest's closing line
        yield "the output also says that coverage is too low"
    if parsed.results and run.status not in _statuses_for_failed_tests(command, parsed):
        yield _wrong_status(run)


def _may_have_left_tests_out(run: WatchedRun) -> bool:
    """These runners stop at a failure with no word of it among their counts."""
    runners, words = run.parsed.runners, run.command.words
    if "gtest" in runners and os.environ.get("GTEST_FAIL_FAST", "0") != "0":
        return True
    if stops_at_a_failure(words):
        return True
    if "catch2" in runners and not run.command.harness:
        return any(word in _CATCH2_ABORT or word.startswith("--abortx=") for word in words)
    if "surefire" in runners:
        return not _AFTER_MAVENS_TESTS.isdisjoint(words) or _MODULE_NOT_BUILT.search(run.end_of_output) is not None
    return False


def _statuses_for_failed_tests(command: Command, parsed: ParsedFile) -> tuple[int, ...]:
    for harness, status in _TESTS_FAILED.items():
        if harness == command.harness or harness in parsed.runners:
            return (status,)
    if "catch2" in parsed.runners:  # older versions exit with the number of failures
        return _CATCH2_TESTS_FAILED, sum(len(result.failures) for result in parsed.results)
    return (1,)


def _wrong_status(run: WatchedRun) -> str:
    return f'exit status {run.status} is not the runner\'s "tests failed"'
