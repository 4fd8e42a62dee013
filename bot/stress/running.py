"""One call of `stress`: choose the tests, run them, explain the failures and keep the results."""

import shlex
import threading
import time
from dataclasses import dataclass, replace
from importlib import import_module

from bot.stress.changes import changed_files
from bot.stress.diagnose import find_patterns
from bot.stress.store import store_outcome
from bot.stress.summary import RepeatCommand, StressedTest, summarize
from bot.trials.local import list_tests, require_tests, run_trial
from bot.trials.model import Trial, TrialOutcome
from bot.trials.project import Project
from bot.trials.runner import Progress
from bot.trials.selection import file_of, normalize, select

_MIN_SECONDS_TO_EXPLAIN = 60


@dataclass(frozen=True, slots=True)
class Stress:
    outcome: TrialOutcome
    tests: tuple[StressedTest, ...] = ()

    @property
    def failed(self) -> bool:
        """Also where a failure could be neither confirmed nor put down to the trial."""
        return bool(self.outcome.errors or self.outcome.unsettled) or any(test.failures for test in self.tests)


def stress(trial: Trial, project: Project, base: str | None, options: list[str], progress: Progress) -> Stress:
    """`base` narrows it to the tests that changed since. `options` are those that a repeat of a run needs."""
    started = time.monotonic()
    listed = TrialOutcome()
    if base is not None:
        trial = replace(trial, budget=trial.budget or project.settings.changed_budget)
        listed = _changed_tests(trial, project, base)
        if not listed.tests:
            return Stress(listed)
    # SQLAlchemy takes long to import, and this process has little to do while the tests run.
    loading = threading.Thread(target=import_module, args=["bot.history.store"])
    loading.start()
    budget = trial.budget and trial.budget - listed.seconds
    outcome = run_trial(
        replace(trial, tests=listed.tests or trial.tests, budget=budget), project, progress, keep_partial=True
    )
    loading.join()
    if base is None:
        require_tests(outcome)
    outcome = replace(
        outcome,
        tests=outcome.tests or listed.tests,
        errors={**listed.errors, **outcome.errors},
        skipped_files={**listed.skipped_files, **outcome.skipped_files},
    )
    findings = {}
    if not trial.command and len(outcome.runs) > 1 and not outcome.interrupted:
        seconds = max(outcome.seconds, _MIN_SECONDS_TO_EXPLAIN)
        left = trial.budget - (time.monotonic() - started) if trial.budget else seconds
        findings = find_patterns(outcome, trial, project, min(seconds, left))
    repeater = RepeatCommand(options, shlex.join(trial.command))
    tests = [
        summarize(test, runs, findings.get(test), outcome.doubts.get(test), repeater)
        for test, runs in outcome.by_test().items()
    ]
    return Stress(outcome, tuple(sorted(tests, key=lambda test: -(test.rate or 0))))


def _changed_tests(trial: Trial, project: Project, base: str) -> TrialOutcome:
    changes = changed_files(project.folder, base)
    names = [normalize(name, project.folder) for name in trial.tests]
    files, _ = select([file_of(name) for name in names], list(changes))
    if not files:
        return TrialOutcome()
    listed = list_tests(files, project, budget=trial.budget)
    tests = (test for test in select(names, listed.tests)[0] if changes[file_of(test)].touches(test))
    return replace(listed, tests=tuple(tests), missing=())


def keep(done: Stress, project: Project, platform: str, code: tuple[str | None, str]) -> None:
    """Stores it in the history."""
    from bot.history.store import open_history
    from bot.tolerances.audit.headroom import headroom_rows, store_headroom

    outcome = done.outcome
    if outcome.runs:
        with open_history() as history:
            store_outcome(history, outcome, project, platform=platform, code=code)
            # One repeated failure must not replace what a thousand runs measured.
            if len(outcome.runs) > len(outcome.tests):
                store_headroom(history, platform, headroom_rows(outcome))
