"""Runs a trial of any other test program: it is started once for each seed, and its output is read like a CI log."""

import os
import shlex
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.project import Project
from bot.trials.runner import Batch, in_parallel
from bot.trials.sandbox import Sandbox, describe_exit, tail
from bot.trials.spread import pinned_hash_seed
from collectors.reading import read_report
from collectors.records import Failure, Kind, Outcome, ParsedFile, Result
from collectors.signatures import read_failure

_MAX_GTEST_SEED = 99_999  # GoogleTest takes 1 to this; 0 means the clock


class _Ending(NamedTuple):
    """How one test, or the command as a whole, ended in one start of the program."""

    test: str
    status: RunStatus
    failure: Failure | None = None


class CommandRunner:
    """The `TrialRunner` for `--command`.

    Each start of the program gives a run for every test that it names, and one more for the command as a whole.
    `outcome` chooses which of those count, once all of them are in.
    """

    def __init__(self, trial: Trial, project: Project, sandbox: Sandbox) -> None:
        self._trial = trial
        self._project = project
        self._sandbox = sandbox
        self._whole_command = shlex.join(trial.command)  # its name, where it stands for a test
        self._timeout = trial.timeout or project.settings.timeout
        self._has_unnamed_tests = False  # some output counted tests without naming them
        self._has_unexplained_failure = False  # the program once failed, and no test in it did

    def run(self, batch: Batch) -> list[TrialRun]:
        """Starts the program for each seed. It chooses its own tests, so those of the batch only filter the runs."""
        waiting = deque(batch.seeds)
        runs: list[TrialRun] = []
        seeds_done = 0
        lock = threading.Lock()

        def work() -> None:
            nonlocal seeds_done
            while not self._sandbox.over:
                with lock:
                    if not waiting:
                        return
                    seed = waiting.popleft()
                new_runs = self._run_seed(seed)
                with lock:
                    runs.extend(new_runs)
                    seeds_done += 1
                    if batch.stop_at_failure and any(run.failed for run in new_runs):
                        waiting.clear()
                    batch.report(new_runs, seeds_done, len(batch.seeds))

        in_parallel(work, batch.workers, self._sandbox)
        if batch.tests is None:
            return runs
        return [run for run in runs if run.test in batch.tests]

    def outcome(self, runs: Sequence[TrialRun]) -> TrialOutcome:
        of_tests = [run for run in runs if run.test != self._whole_command]
        of_command = [run for run in runs if run.test == self._whole_command]
        missing = []
        if self._has_unnamed_tests:
            # Passes that have no name cannot be credited to the tests that failed in other runs.
            counted = of_command
        elif self._has_unexplained_failure:
            counted = of_tests + of_command
        else:
            counted = of_tests
            missing = [name for name in self._trial.tests if not any(_matches(run.test, name) for run in of_tests)]
        tests = dict.fromkeys(run.test for run in counted)
        return TrialOutcome(tests=tuple(tests), runs=tuple(counted), missing=tuple(missing))

    def _run_seed(self, seed: int) -> list[TrialRun]:
        number, folder = self._sandbox.new_folder()
        log = folder / "log"
        command = [word.replace("{seed}", str(seed)) for word in self._trial.command]
        variables = self._variables(seed, folder)

        started = time.monotonic()
        process = self._sandbox.start(command, folder=self._project.folder, log=log, variables=variables)
        ended = self._sandbox.wait(process, self._timeout)
        seconds = time.monotonic() - started
        cut_short = not ended and self._sandbox.over
        log_size = log.stat().st_size
        self._sandbox.interrupt_and_end(process)
        if cut_short:
            return []
        if not ended:
            os.truncate(log, log_size)  # what it said on being interrupted would hide where it hung

        with log.open("rb") as stream:
            parsed = read_report(stream)
        exit_status = process.returncode if ended else None
        of_tests, of_command = self._judge(parsed, exit_status, tail(log))
        shutil.rmtree(folder, ignore_errors=True)

        seconds_for_each = seconds / max(len(of_tests), 1)
        hash_seed = None if pinned_hash_seed() else seed
        return [
            TrialRun(
                test=ending.test,
                seed=seed,
                status=ending.status,
                failure=replace(ending.failure, seed=seed) if ending.failure else None,
                process=number,
                seconds=seconds_for_each,
                hash_seed=hash_seed,
            )
            for ending in [*of_tests, of_command]
        ]

    def _variables(self, seed: int, scratch: Path) -> dict[str, str]:
        """Returns the variables that give the program its seed, and keep its caches out of the project."""
        cache_option = shlex.quote(f"cache_dir={scratch}")
        return self._sandbox.thread_settings | {
            "FLAKEWARDEN_SEED": str(seed),
            "GTEST_RANDOM_SEED": str((seed - 1) % _MAX_GTEST_SEED + 1),
            "PYTHONHASHSEED": pinned_hash_seed() or str(seed),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis"),
            "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} -o {cache_option}",
            "TEST_TMPDIR": str(scratch),
        }

    def _judge(self, parsed: ParsedFile, exit_status: int | None, output: str) -> tuple[list[_Ending], _Ending]:
        """Returns how the trial's tests ended, and how the whole command did. With no exit status, it hung."""
        named = list(_named_endings(parsed, hung=exit_status is None))
        wanted = [ending for ending in named if self._is_wanted(ending.test)]
        if exit_status != 0 and not any(ending.failure for ending in named):
            self._has_unexplained_failure = True
            return wanted, self._unexplained_failure(exit_status, output)
        if parsed.unnamed_passed or parsed.unnamed_failed or not named:
            self._has_unnamed_tests = True
        return wanted, self._ending_of_command(parsed, wanted)

    def _is_wanted(self, test: str) -> bool:
        if not self._trial.tests:
            return True
        return any(_matches(test, name) for name in self._trial.tests)

    def _ending_of_command(self, parsed: ParsedFile, wanted: list[_Ending]) -> _Ending:
        """The command fails as the first of the trial's tests did. It passes only if something ran."""
        for ending in wanted:
            if ending.failure:
                return ending._replace(test=self._whole_command)
        if not parsed.runners:  # the output is of no known runner, so the exit status is all that there is
            return _Ending(self._whole_command, RunStatus.PASSED)
        if parsed.unnamed_passed or any(ending.status is RunStatus.PASSED for ending in wanted):
            return _Ending(self._whole_command, RunStatus.PASSED)
        return _Ending(self._whole_command, RunStatus.SKIPPED)

    def _unexplained_failure(self, exit_status: int | None, output: str) -> _Ending:
        if exit_status is None:
            text = f"Timeout: no result after {self._timeout:g} seconds\n{output}"
            return _Ending(self._whole_command, RunStatus.HUNG, read_failure(text, Kind.TIMEOUT))
        output_and_exit = f"{output}\nThe command {describe_exit(exit_status)}"
        if exit_status < 0:
            return _Ending(self._whole_command, RunStatus.CRASHED, read_failure(output_and_exit, Kind.CRASH))
        text = output if output.strip() else output_and_exit
        return _Ending(self._whole_command, RunStatus.FAILED, read_failure(text))


def _named_endings(parsed: ParsedFile, hung: bool) -> Iterator[_Ending]:
    for test in parsed.passed:
        yield _Ending(test, RunStatus.PASSED)
    for test in parsed.skipped:
        yield _Ending(test, RunStatus.SKIPPED)
    for result in parsed.results:
        yield _ending_of_result(result, hung)


def _ending_of_result(result: Result, hung: bool) -> _Ending:
    if result.failures:  # it counts even if the program retried the test, and it then passed
        failure = result.failures[0]
    elif result.outcome is Outcome.FAILED:
        failure = Failure()
    else:
        return _Ending(result.test, RunStatus(result.outcome.value))
    if failure.signature.kind is not Kind.CRASH:
        return _Ending(result.test, RunStatus.FAILED, failure)
    if hung:  # a log that breaks off inside a test reads like a crash
        return _Ending(result.test, RunStatus.HUNG, read_failure(f"Timeout\n{failure.excerpt}", Kind.TIMEOUT))
    return _Ending(result.test, RunStatus.CRASHED, failure)


def _matches(test: str, name: str) -> bool:
    """Says whether a name stands for the test: in our spelling or GoogleTest's, as its suite, or as a pattern."""
    test = test.replace("::", ".")
    name = name.replace("::", ".")
    if test == name or test.startswith((name + ".", name + "/", name + "[")):
        return True
    return fnmatchcase(test, name)
