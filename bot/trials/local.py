"""The executor that runs a trial on this machine."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from bot.environment import usable_cores
from bot.trials.checkout import move_to_checkout, needs_checkout
from bot.trials.model import MAX_SEED, Trial, TrialOutcome
from bot.trials.project import Project
from bot.trials.python_tests import PythonTrial
from bot.trials.sandbox import Sandbox, open_sandbox
from bot.trials.schedule import Progress
from bot.trials.worker import Over
from collectors.errors import UserError


def run_trial(
    trial: Trial, project: Project, progress: Progress | None = None, *, keep_partial: bool = False
) -> TrialOutcome:
    """Runs it, writing nothing in the project. With `keep_partial`, Ctrl-C gives the runs so far."""
    seeds = trial.all_seeds
    if seeds and not 0 <= min(seeds) <= max(seeds) <= MAX_SEED:
        raise UserError(f"seeds go from 0 to {MAX_SEED}: start from a smaller one")
    started = time.monotonic()
    with open_sandbox(project.settings, trial.budget) as sandbox:
        if needs_checkout(trial):
            try:
                trial, project = move_to_checkout(trial, project, sandbox)
            except Over:
                return TrialOutcome(unloaded=tuple(trial.edits), out_of_time=True, seconds=time.monotonic() - started)
        workers = _count_workers(trial, project)
        if trial.command:
            from bot.trials.command import CommandTrial  # only this needs the log readers

            runner: CommandTrial | PythonTrial = CommandTrial(trial, project, sandbox, progress)
        else:
            runner = PythonTrial(trial, project, sandbox, workers, progress)
        interrupted = _drive(runner.drive, workers, sandbox, keep_partial)
        seconds = time.monotonic() - started
        return replace(runner.outcome(), out_of_time=sandbox.out_of_time, interrupted=interrupted, seconds=seconds)


def list_tests(
    tests: Sequence[str], project: Project, edits: Mapping[str, str | bytes] | None = None, budget: float | None = None
) -> TrialOutcome:
    """Imports the tests, and runs none."""
    return run_trial(Trial(tests, runs=0, edits=edits or {}, budget=budget), project)


def replay(steps: Sequence[tuple[str, int]], like: Trial, project: Project) -> TrialOutcome:
    """Runs these tests and seeds in this order, in one process."""
    trial = replace(like, tests=list(dict.fromkeys(test for test, _ in steps)), seeds=(), fresh=False)
    with open_sandbox(project.settings, trial.budget) as sandbox:
        runner = PythonTrial(trial, project, sandbox, 1, None)
        with suppress(Over):
            runner.replay(steps)
        return replace(runner.outcome(), out_of_time=sandbox.out_of_time)


def require_tests(outcome: TrialOutcome) -> None:
    """Raises unless every name was found, and there was something to run."""
    if outcome.errors and (outcome.missing or not outcome.tests):
        file, failure = next(iter(outcome.errors.items()))
        raise UserError(
            f"{file} cannot be imported:\n{failure.excerpt.rstrip()}\n"
            "Mend that, or give the interpreter of the tests' environment with --python PATH"
        )
    advice = " ".join([*outcome.notes, "Name a file, a folder or FILE::Class::test, from the current folder"])
    if outcome.missing:
        raise UserError(f"no test matches {', '.join(outcome.missing)}. {advice}")
    if not (outcome.tests or outcome.skipped_files or outcome.out_of_time or outcome.interrupted):
        raise UserError(f"no tests were found. {advice}")


def _count_workers(trial: Trial, project: Project) -> int:
    cores = usable_cores()
    workers = trial.workers or project.settings.workers or max(cores // max(project.settings.threads, 1), 1)
    runs = len(trial.all_seeds)
    if trial.command or not runs:
        return max(min(workers, runs), 1)
    if trial.tests and all("::" in name for name in trial.tests):
        return min(workers, runs * len(trial.tests))
    return workers


def _drive(drive: Callable[[int], None], workers: int, sandbox: Sandbox, keep_partial: bool) -> bool:
    """Says whether it was interrupted."""

    def slot(number: int) -> None:
        try:
            drive(number)
        except Over:
            pass
        except BaseException:
            sandbox.stop.set()
            raise

    with ThreadPoolExecutor(workers) as pool:
        try:
            for future in [pool.submit(slot, number) for number in range(workers)]:
                future.result()
        except KeyboardInterrupt:
            sandbox.stop.set()
            if not keep_partial:
                raise
            return True
    return False
