"""Runs a trial on this machine."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bot.support.environment import usable_cores
from bot.trials.checkout import move_to_checkout, needs_checkout
from bot.trials.model import MAX_SEED, Trial, TrialOutcome
from bot.trials.project import Project
from bot.trials.python_tests import INTERPRETER_ADVICE, PythonRunner, RunnerDidNotStart
from bot.trials.runner import Batch, Progress, TrialRunner
from bot.trials.sandbox import Sandbox, TrialOver, open_sandbox
from bot.trials.vetting import vet
from bot.trials.withheld import account_for_withheld
from collectors.errors import UserError

_MAX_THREADED_WORKERS = 8  # each may start a thread for every core
_SHARE_FOR_VETTING = 0.25  # of a budget, once a run has failed
_ONE_AT_A_TIME = "The tests could not be loaded by several processes at once, so one ran at a time."


def run_trial(
    trial: Trial, project: Project, progress: Progress | None = None, *, keep_partial: bool = False
) -> TrialOutcome:
    """Runs a trial, writing nothing in the project. With `keep_partial`, Ctrl-C gives the runs so far."""
    seeds = trial.all_seeds
    if seeds and (min(seeds) < 0 or max(seeds) > MAX_SEED):
        raise UserError(f"seeds go from 0 to {MAX_SEED}: start from a smaller one")
    started = time.monotonic()
    with open_sandbox(project.settings, trial.budget) as sandbox:
        try:
            outcome = _run_in_sandbox(trial, project, sandbox, progress)
        except TrialOver:  # during the build
            outcome = TrialOutcome(unloaded=tuple(trial.edits), out_of_time=True)
    if sandbox.interrupted and not keep_partial:
        raise KeyboardInterrupt
    return replace(outcome, interrupted=sandbox.interrupted, seconds=time.monotonic() - started)


def list_tests(
    tests: Sequence[str], project: Project, edits: Mapping[str, str | bytes] | None = None, budget: float | None = None
) -> TrialOutcome:
    """Imports the tests, and runs none."""
    return run_trial(Trial(tests, runs=0, edits=edits or {}, budget=budget), project)


def require_tests(outcome: TrialOutcome) -> None:
    """Raises unless every name was found, and there was something to run."""
    if outcome.errors and (outcome.missing or not outcome.tests):
        file, failure = next(iter(outcome.errors.items()))
        lines = [f"{file} cannot be imported:", failure.excerpt.rstrip(), *outcome.notes, INTERPRETER_ADVICE]
        raise UserError("\n".join(lines))
    advice = " ".join([*outcome.notes, "Name a file, a folder or FILE::Class::test, from the current folder"])
    if outcome.missing:
        other_runners = "For tests that are not Python, use `flakewarden stress --command`"
        raise UserError(f"no test matches {', '.join(outcome.missing)}. {advice}. {other_runners}")
    if outcome.out_of_time or outcome.interrupted:  # the tests may not have been reached
        return
    if not outcome.tests and not outcome.skipped_files:
        raise UserError(f"no tests were found. {advice}")


def _run_in_sandbox(trial: Trial, project: Project, sandbox: Sandbox, progress: Progress | None) -> TrialOutcome:
    if needs_checkout(trial):
        trial, project = move_to_checkout(trial, project, sandbox)
    is_vetted = trial.vetted and not trial.in_order  # a replay is already run as CI would run it
    needs_vetting = is_vetted and len(trial.all_seeds) > 1

    def save_time_for_vetting() -> None:
        if needs_vetting and trial.budget:
            sandbox.hold_back(trial.budget * _SHARE_FOR_VETTING)

    batch = Batch(
        trial.all_seeds,
        workers=_count_workers(trial, project),
        stop_at_failure=trial.stop_at_failure,
        on_failure=save_time_for_vetting,
        progress=progress,
    )
    new_runner = partial(_new_runner, trial, project, sandbox)
    runner = new_runner()
    outcome = _run_unless_imports_clash(runner, batch, new_runner, sandbox)
    if outcome is None:
        runner = new_runner()
        batch = replace(batch, workers=1)
        outcome = runner.outcome(runner.run(batch))
        outcome = replace(outcome, notes=(*outcome.notes, _ONE_AT_A_TIME))
    outcome = replace(outcome, out_of_time=sandbox.out_of_time)
    outcome = account_for_withheld(outcome, sandbox.withheld)
    if is_vetted:
        outcome = vet(outcome, batch, runner, sandbox)
    return outcome


def _run_unless_imports_clash(
    runner: TrialRunner, batch: Batch, new_runner: Callable[[], TrialRunner], sandbox: Sandbox
) -> TrialOutcome | None:
    """Runs the batch. Returns None if tests failed to load that a lone process can load, as when they take a port."""
    if batch.workers == 1:
        return runner.outcome(runner.run(batch))
    try:
        outcome = runner.outcome(runner.run(batch))
    except RunnerDidNotStart:
        sandbox.resume()
        return None  # a lone process either starts, or raises this again
    if not outcome.errors or sandbox.over:
        return outcome

    lone_runner = new_runner()
    lone_runner.run(Batch(seeds=()))  # which only imports the tests
    if sandbox.over:
        return outcome
    errors_alone = lone_runner.outcome(()).errors
    if all(file in errors_alone for file in outcome.errors):
        return outcome
    return None


def _new_runner(trial: Trial, project: Project, sandbox: Sandbox) -> TrialRunner:
    if trial.command:
        # Only this runner needs the log readers, and a short trial of Python tests should not wait for their import.
        from bot.trials.command import CommandRunner

        return CommandRunner(trial, project, sandbox)
    return PythonRunner(trial, project, sandbox)


def _count_workers(trial: Trial, project: Project) -> int:
    settings = project.settings
    if trial.in_order:  # one replay must not see the files of another
        workers = 1
    elif trial.workers:
        workers = trial.workers
    elif settings.workers:
        workers = settings.workers
    elif settings.threads:
        workers = usable_cores() // settings.threads
    else:
        workers = min(usable_cores(), _MAX_THREADED_WORKERS)
    return max(min(workers, len(trial.all_seeds)), 1)
