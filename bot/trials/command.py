"""A trial of any other test program: it is started once for each seed, and its output is read like a CI log."""

import os
import shlex
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from bot.trials.model import RunStatus, Trial, TrialOutcome, TrialRun
from bot.trials.project import Project
from bot.trials.runner import Batch, in_parallel
from bot.trials.sandbox import Sandbox, death, tail
from bot.trials.spread import pinned_hash_seed
from collectors.reading import read_report
from collectors.records import Failure, Kind, Outcome, ParsedFile
from collectors.signatures import read_failure

_GTEST_SEEDS = 99_999  # it takes 1 to this; 0 means the clock
_Finding = tuple[str, RunStatus, Failure | None]


class CommandRunner:
    def __init__(self, trial: Trial, project: Project, sandbox: Sandbox) -> None:
        self._trial, self._project, self._sandbox = trial, project, sandbox
        self._name = shlex.join(trial.command)  # stands for the tests when the output names none
        self._timeout = trial.timeout or project.settings.timeout
        self._unnamed = False  # some output counted tests without naming them
        self._unexplained = False  # some run failed, and no test in it did

    def run(self, batch: Batch) -> list[TrialRun]:
        """The program chooses its own tests, so this runs all of them whichever the batch names."""
        waiting = deque(batch.seeds)
        finished: list[list[TrialRun]] = []
        lock = threading.Lock()

        def work() -> None:
            while not self._sandbox.over:
                with lock:
                    if not waiting:
                        return
                    seed = waiting.popleft()
                runs = self._run(seed)
                with lock:
                    finished.append(runs)
                    if batch.stop_at_failure and any(run.failed for run in runs):
                        waiting.clear()
                    batch.report(runs, len(finished), len(batch.seeds))

        in_parallel(work, batch.workers, self._sandbox)
        return [run for runs in finished for run in runs if batch.tests is None or run.test in batch.tests]

    def outcome(self, runs: Sequence[TrialRun]) -> TrialOutcome:
        named = [run for run in runs if run.test != self._name]
        whole = [run for run in runs if run.test == self._name]
        missing = []
        if self._unnamed:  # passes that have no name cannot be credited to the tests that failed in other runs
            runs = whole
        elif self._unexplained:
            runs = named + whole
        else:
            runs = named
            missing = [name for name in self._trial.tests if not any(_matches(run.test, name) for run in named)]
        return TrialOutcome(tuple(dict.fromkeys(run.test for run in runs)), tuple(runs), tuple(missing))

    def _run(self, seed: int) -> list[TrialRun]:
        number, folder = self._sandbox.new_folder()
        log = folder / "log"
        variables = self._sandbox.thread_settings | {
            "FLAKEWARDEN_SEED": str(seed),
            "GTEST_RANDOM_SEED": str((seed - 1) % _GTEST_SEEDS + 1),
            "PYTHONHASHSEED": pinned_hash_seed() or str(seed),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(folder / "hypothesis"),
            "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} -o {shlex.quote(f'cache_dir={folder}')}",
            "TEST_TMPDIR": str(folder),
        }
        command = [word.replace("{seed}", str(seed)) for word in self._trial.command]
        started = time.monotonic()
        process = self._sandbox.start(command, self._project.folder, log, variables)
        ended = self._sandbox.wait(process, self._timeout)
        seconds = time.monotonic() - started
        cut_short, written = not ended and self._sandbox.over, log.stat().st_size
        self._sandbox.interrupt_and_end(process)
        if cut_short:
            return []
        if not ended:
            os.truncate(log, written)  # what it said on being interrupted would hide where it hung
        with log.open("rb") as stream:
            findings = self._judge(read_report(stream), process.returncode if ended else None, tail(log))
        shutil.rmtree(folder, ignore_errors=True)
        seconds_each = seconds / max(len(findings) - 1, 1)
        hash_seed = None if pinned_hash_seed() else seed
        return [
            TrialRun(
                test, seed, status, failure and replace(failure, seed=seed), number, seconds_each, hash_seed=hash_seed
            )
            for test, status, failure in findings
        ]

    def _judge(self, report: ParsedFile, exit_status: int | None, output: str) -> list[_Finding]:
        """The tests that were named and wanted; last, the command as a whole, which fails with any of them."""
        named = list(_named(report, hung=exit_status is None))
        wanted = [each for each in named if any(_matches(each[0], name) for name in self._trial.tests or ["*"])]
        if exit_status != 0 and not any(failure for _, _, failure in named):
            self._unexplained = True
            return [*wanted, (self._name, *self._failure_of_whole(exit_status, output))]
        self._unnamed |= bool(report.unnamed_passed or report.unnamed_failed or not named)
        ran = report.unnamed_passed or not report.runners or any(status is RunStatus.PASSED for _, status, _ in wanted)
        usual = (RunStatus.PASSED if ran else RunStatus.SKIPPED, None)
        status, failure = next(((status, failure) for _, status, failure in wanted if failure), usual)
        return [*wanted, (self._name, status, failure)]

    def _failure_of_whole(self, exit_status: int | None, output: str) -> tuple[RunStatus, Failure]:
        if exit_status is None:
            return RunStatus.HUNG, read_failure(
                f"Timeout: no result after {self._timeout:g} seconds\n{output}", Kind.TIMEOUT
            )
        text = f"{output}\nThe command {death(exit_status)}"
        if exit_status < 0:
            return RunStatus.CRASHED, read_failure(text, Kind.CRASH)
        return RunStatus.FAILED, read_failure(output if output.strip() else text)


def _named(report: ParsedFile, hung: bool) -> Iterator[_Finding]:
    yield from ((test, RunStatus.PASSED, None) for test in report.passed)
    yield from ((test, RunStatus.SKIPPED, None) for test in report.skipped)
    for result in report.results:
        if not result.failures and result.outcome is not Outcome.FAILED:
            yield result.test, RunStatus(result.outcome.value), None
            continue
        failure = result.failures[0] if result.failures else Failure()  # also if the program retried, and then passed
        if failure.signature.kind is not Kind.CRASH:
            yield result.test, RunStatus.FAILED, failure
        elif hung:
            yield result.test, RunStatus.HUNG, read_failure(f"Timeout\n{failure.excerpt}", Kind.TIMEOUT)
        else:
            yield result.test, RunStatus.CRASHED, failure


def _matches(test: str, name: str) -> bool:
    """By its own spelling or GoogleTest's, its suite, or a pattern."""
    test, name = test.replace("::", "."), name.replace("::", ".")
    return test == name or test.startswith((name + ".", name + "/", name + "[")) or fnmatchcase(test, name)
