"""Makes a test's `Verdict`: the conclusion of `rules.py`, with the counts and the failures that it rests on."""

from datetime import datetime, timedelta

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.support.formatting import counted, short_commit
from bot.verdicts.jobs.positions import count_after
from bot.verdicts.judging.clean_runs import find_clean_jobs, weigh_clean_runs
from bot.verdicts.judging.conclusion import Conclusion
from bot.verdicts.judging.rules import apply_rules
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.model import IDLE_AFTER, Basis, State, Verdict
from bot.verdicts.statistics import rate_interval

IDLE_AFTER_RUNS = 2  # a test that so many runs of its job have left out is no longer running
MAX_UNCLEAR_SHARE = 0.1  # of its runs: with more jobs that hide their passes, a rate would be too high


def judge(history: RunHistory, settings: VerdictSettings, as_of: datetime) -> Verdict:
    """Return the verdict of one test on one platform, with a reason that a person can check."""
    test_jobs = history.test_jobs
    long_ago = as_of - timedelta(days=settings.fixed_days)
    conclusion = apply_rules(history, settings, long_ago)
    clean = find_clean_jobs(history, conclusion, settings)
    if conclusion.state in (State.FLAKY, State.SUSPECT):
        conclusion = weigh_clean_runs(conclusion, history, clean, settings, long_ago)

    failures, runs = history.tally(history.counted)
    trial_failures, trial_runs = history.tally(history.trials)
    implied_runs = history.counted.intersection_cardinality(test_jobs.implied)
    passes_are_known = len(test_jobs.unclear) <= MAX_UNCLEAR_SHARE * runs
    return Verdict(
        test=test_jobs.test,
        platform=history.platform.name,
        state=conclusion.state,
        basis=conclusion.basis,
        reason=_with_remarks(conclusion, history, runs, implied_runs, passes_are_known),
        runs=runs,
        failures=failures,
        implied=implied_runs,
        interval=rate_interval(failures, runs) if runs and passes_are_known else None,
        trial_runs=trial_runs,
        trial_failures=trial_failures,
        was=conclusion.was,
        onset=conclusion.onset,
        old_rate_floor=conclusion.rate_floor,
        clean_runs=history.count_runs(clean),
        real_clean_runs=history.count_runs(clean - test_jobs.implied),
        is_running=_is_running(history, as_of),
        sightings=history.occurrences(history.failed),
        excused=history.occurrences(history.excuses) if history.excuses else (),
    )


def _with_remarks(
    conclusion: Conclusion, history: RunHistory, runs: int, implied_runs: int, passes_are_known: bool
) -> str:
    """Return the conclusion's reason, followed by what else a reader needs to know to weigh it."""
    test_jobs = history.test_jobs
    reason = conclusion.reason
    if conclusion.basis not in (Basis.NO_FAILURE, Basis.GONE):
        skips = count_after(test_jobs.skipped & history.platform.default, history.last_run)
        if skips:
            reason += f" It has been skipped in the {counted(skips, 'job')} since it last ran."
    if implied_runs:
        reason += f" {implied_runs:,} of the {runs:,} runs are implied passes: the log did not list it as failing."
    if not passes_are_known:
        hiding = counted(len(test_jobs.unclear), "job")
        reason += f" Its rate is unknown, since {hiding} did not name passing tests: use -v or JUnit XML."
    if test_jobs.renames:
        reason += f" It was renamed by {short_commit(test_jobs.renames[-1].commit)}."
    return reason


def _is_running(history: RunHistory, as_of: datetime) -> bool:
    """Say whether CI still runs the test, as far as the default branch shows."""
    may_have_run = (history.counted & history.platform.default) | history.test_jobs.unclear
    if not may_have_run:
        return True
    last_index = may_have_run.max()
    last_job = history.job(last_index)
    runs_of_its_job = history.platform.whole_by_name.get(last_job.name, BitMap())
    missed = count_after(runs_of_its_job, last_index)
    return missed < IDLE_AFTER_RUNS and as_of - last_job.time <= IDLE_AFTER
