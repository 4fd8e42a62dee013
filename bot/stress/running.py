"""One call of `stress`: it chooses the tests, runs them, explains the failures and keeps the results."""

import shlex
import time
from dataclasses import dataclass, replace

from bot.stress.changed_files import changed_files
from bot.stress.pytest_style import needs_pytest
from bot.stress.store import store_outcome
from bot.stress.summary import RepeatCommand, StressedTest, summarize
from bot.trials.dependence import Dependence, find_dependences
from bot.trials.local import list_tests, require_tests, run_trial
from bot.trials.model import Trial, TrialOutcome
from bot.trials.project import Project
from bot.trials.runner import Progress
from bot.trials.selection import normalize, select
from collectors.errors import UserError
from collectors.test_ids import file_of

_MIN_SECONDS_TO_EXPLAIN = 60
_NO_PYTEST = "has no pytest"  # in the probe's note that it fell back on unittest


@dataclass(frozen=True, slots=True)
class Stress:
    """The result of `stress`."""

    outcome: TrialOutcome
    python: str  # the tests' interpreter
    base: str | None  # with one, only the tests that changed since were run
    tests: tuple[StressedTest, ...] = ()  # the highest failure rate first

    @property
    def failed(self) -> bool:
        """Whether anything failed. A failure that could be neither confirmed nor put down to the trial counts too."""
        if self.outcome.errors or self.outcome.unsettled:
            return True
        return any(test.failures for test in self.tests)


def stress(trial: Trial, project: Project, base: str | None, options: list[str], progress: Progress) -> Stress:
    """Runs the trial, and explains its failures.

    With a `base`, only the tests that have changed since are run. `options` are those that a repeat of a run needs.
    """
    started = time.monotonic()
    if base is None:
        outcome = run_trial(trial, project, progress, keep_partial=True)
        require_tests(outcome)
    else:
        budget = trial.budget or project.settings.changed_budget
        trial = replace(trial, budget=budget)
        listed = _list_changed_tests(trial, project, base)
        if not listed.tests:
            return Stress(listed, project.python, base)
        narrowed = replace(trial, tests=listed.tests, budget=budget - listed.seconds)
        outcome = _with_listing(run_trial(narrowed, project, progress, keep_partial=True), listed)

    dependences = _explain_failures(outcome, trial, project, started)
    repeat = RepeatCommand(
        options, whole_command=shlex.join(trial.command), replayed=trial.tests if trial.in_order else ()
    )
    tests = [
        summarize(test, runs, dependences.get(test), outcome.unreliable.get(test), repeat)
        for test, runs in outcome.by_test().items()
    ]
    tests.sort(key=lambda test: test.rate or 0, reverse=True)
    return Stress(outcome, project.python, base, tuple(tests))


def _list_changed_tests(trial: Trial, project: Project, base: str) -> TrialOutcome:
    """Imports the changed files, and lists the changed tests in them. The trial's own names narrow both."""
    changes = changed_files(project.folder, base)
    names = [normalize(name, project.folder) for name in trial.tests]
    files, _ = select([file_of(name) for name in names], list(changes))
    if not files:
        return TrialOutcome()
    listed = list_tests(files, project, budget=trial.budget)
    _require_pytest_where_needed(files, listed, project)
    named, _ = select(names, listed.tests)
    changed = [test for test in named if changes[file_of(test)].touches(test)]
    return replace(listed, tests=tuple(changed), missing=())


def _require_pytest_where_needed(files: list[str], listed: TrialOutcome, project: Project) -> None:
    """The check must not pass with some of a file's tests left out."""
    if not any(_NO_PYTEST in note for note in listed.notes):
        return
    if listed.out_of_time or listed.interrupted:  # the list is not whole, and the result says so
        return
    for file in files:
        if file in listed.errors or file in listed.skipped_files:
            continue
        found = [test for test in listed.tests if file_of(test) == file]
        if needs_pytest((project.folder / file).read_bytes(), found):
            raise UserError(
                f"the tests of {file} need pytest, and {project.python} has none. Install it there, or give the "
                "interpreter of the tests' environment with --python PATH. If you use only unittest, set runner = "
                '"unittest" under [trials]'
            )


def _with_listing(outcome: TrialOutcome, listed: TrialOutcome) -> TrialOutcome:
    """Adds what only the listing saw, such as a changed file that cannot be imported and so has no test to run."""
    return replace(
        outcome,
        tests=outcome.tests or listed.tests,
        errors={**listed.errors, **outcome.errors},
        skipped_files={**listed.skipped_files, **outcome.skipped_files},
    )


def _explain_failures(outcome: TrialOutcome, trial: Trial, project: Project, started: float) -> dict[str, Dependence]:
    """Looks into the failures for as long as the trial took, or for a minute, but within the budget."""
    if trial.command:  # the program chooses its own tests, so none can be run alone
        return {}
    if trial.in_order:  # a replay is itself the repeat of a failure
        return {}
    if len(outcome.runs) <= 1 or outcome.interrupted:  # a single run is itself the repeat of a failure
        return {}
    seconds = max(outcome.seconds, _MIN_SECONDS_TO_EXPLAIN)
    if trial.budget:
        seconds = min(seconds, trial.budget - (time.monotonic() - started))
    return find_dependences(outcome, trial, project, seconds)


def keep(result: Stress, trial: Trial, project: Project, platform: str, code: tuple[str | None, str]) -> None:
    """Stores the runs, and the headroom of their assertions, in the history."""
    # SQLAlchemy takes long to import, so that waits until the result has been printed. --no-store never needs it.
    from bot.audit.headroom import headroom_rows
    from bot.audit.stored_headroom import Measured, store_headroom
    from bot.history.store import open_history

    outcome = result.outcome
    if not outcome.runs:
        return
    with open_history() as history:
        store_outcome(history, outcome, project, platform=platform, code=code)
        # One repeated failure must not replace what a thousand runs measured.
        is_repeated = len(outcome.runs) > len(outcome.tests)
        if is_repeated and trial.probe and not trial.command:
            names = trial.tests if result.base is None else outcome.tests
            store_headroom(history, platform, headroom_rows(outcome), Measured(outcome, names))
