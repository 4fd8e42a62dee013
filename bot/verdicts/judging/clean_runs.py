"""Whether a test has stopped failing: which passes are clean runs, and how many of them it takes.

A flaky test is fixed once `(1 - rate) ** clean runs < DOUBT`, where the rate is the lower 95% bound of its old one.
"""

from dataclasses import replace
from datetime import datetime

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.support.formatting import counted, percent
from bot.verdicts.jobs.positions import after, count_after, up_to
from bot.verdicts.judging.conclusion import Conclusion
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.model import Basis, State
from bot.verdicts.statistics import lowest_rate, runs_to_rule_out

LAPSES_AFTER_RUNS = 30  # without a failure, a suspect is one no longer


def find_clean_jobs(history: RunHistory, conclusion: Conclusion, settings: VerdictSettings) -> BitMap:
    """Return the jobs since the last failure that speak for a fix.

    A pass in a pull request does not, nor one in a job that failed for no known reason.
    """
    on_default_branch = (history.clean & history.platform.default) - history.platform.unexplained
    if not history.failed:
        return on_default_branch
    last_failure = history.failed.max()
    clean = after(on_default_branch, last_failure) | _clean_trials_after(history, last_failure)
    if conclusion.state is State.FLAKY and history.breakages and len(clean) >= settings.broken_after:
        # A breakage that came later, and has ended, does not make a fixed flake flaky again.
        flakes = history.flips | (history.failed - history.while_broken)
        clean |= after(on_default_branch, flakes.max())
    return clean


def _clean_trials_after(history: RunHistory, last_failure: int) -> BitMap:
    """Return the trials of the newest code that was tried. A trial clears no other code than its own."""
    trials = after(history.trials, last_failure)
    if trials and history.failed.intersect(history.platform.ci):
        # It failed in CI, so only code that has been merged can show a fix.
        trials = BitMap([index for index in trials if history.on_code_of(index).intersect(history.platform.default)])
    if not trials:
        return trials
    on_newest_code = history.on_code_of(trials.max())
    if on_newest_code.intersect(history.failed):
        return BitMap()  # that very code has failed
    return trials & on_newest_code


def flake_rate_floor(history: RunHistory) -> float:
    """Return the lower bound of the test's rate while it flaked.

    Its breakages are left out: they would raise the rate, and so have it ruled out too soon.
    """
    breakages = history.while_broken
    flakes = (history.failed & history.platform.ci) - breakages
    if not flakes:
        failed_trials = history.failed - history.platform.ci
        if failed_trials:
            return lowest_rate(*history.tally(history.trials_on_code_of(failed_trials.max())))
        # Every failure is in a breakage, so there is nothing else to measure.
        flakes = history.failed
        breakages = BitMap()

    runs = up_to(history.counted - breakages, flakes.max())
    # A flake that began late is measured from its first failure, which was not drawn at random and so is left out.
    since_first_flake = after(runs, flakes.min())
    return max(lowest_rate(*history.tally(span)) for span in (runs, since_first_flake) if span)


def weigh_clean_runs(
    conclusion: Conclusion, history: RunHistory, clean: BitMap, settings: VerdictSettings, long_ago: datetime
) -> Conclusion:
    """Return what the clean runs make of a flaky test or a suspect: stable, fixed, or the same as before."""
    runs = history.count_runs(clean)

    if conclusion.state is State.SUSPECT and _has_lapsed(conclusion, history, runs, long_ago):
        return _lapsed(conclusion, history, runs)
    if not conclusion.rate_floor:
        return conclusion  # it has no rate that clean runs could rule out

    needed = runs_to_rule_out(conclusion.rate_floor)
    if conclusion.basis is Basis.STREAK_ENDED and len(history.default_streaks) == 1:
        # It has failed at no other time, so as many passes end its breakage as failures began it.
        needed = min(needed, settings.broken_after)
    if not runs:
        return conclusion
    reason = f"{conclusion.reason} It has passed {counted(runs, 'run')} since"
    if runs < needed:
        return replace(conclusion, reason=f"{reason}; {needed:,} would show that it is fixed.")

    state = State.STABLE if _time_of_fix(history, clean, needed) < long_ago else State.FIXED
    if conclusion.basis is Basis.STREAK_ENDED:
        return replace(conclusion, state=state, reason=f"{reason}.")
    reason += f", which rules out its old rate of at least {percent(conclusion.rate_floor)}."
    return replace(conclusion, state=state, basis=Basis.RATE_RULED_OUT, reason=reason)


def _has_lapsed(suspect: Conclusion, history: RunHistory, clean_runs: int, long_ago: datetime) -> bool:
    """Say whether a suspect has gone so long without a failure that it is one no longer."""
    if not suspect.rate_floor and clean_runs >= LAPSES_AFTER_RUNS:
        return True  # one that has a rate must have it ruled out instead
    # Jobs that hide their passes may not have run it, so it takes weeks of those.
    last_failure = history.failed.max()
    unclear_runs = count_after(history.test_jobs.unclear, last_failure)
    return history.job(last_failure).time < long_ago and unclear_runs >= LAPSES_AFTER_RUNS


def _lapsed(suspect: Conclusion, history: RunHistory, clean_runs: int) -> Conclusion:
    reason = f"It last failed on {history.job(history.failed.max()).time:%Y-%m-%d}"
    if clean_runs:
        reason += f", and has passed {counted(clean_runs, 'run')} since"
    return replace(suspect, state=State.STABLE, basis=Basis.LAPSED, reason=f"{reason}.")


def _time_of_fix(history: RunHistory, clean: BitMap, needed: int) -> datetime:
    """Return when the clean runs became enough, or the time of the last failure if that is later."""
    deciding_job = clean[min(needed, len(clean)) - 1]  # one job can hold many runs
    return max(history.job(deciding_job).time, history.job(history.failed.max()).time)
