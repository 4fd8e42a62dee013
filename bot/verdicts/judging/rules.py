"""The rules that give a verdict, in order. The first that fits decides.

1. stable   No failure of the test counts.
2. stable   It is gone: no job has named it for weeks.
3. broken   It is failing now on the default branch, and chance does not explain that.
4. flaky    It failed and passed on the same code.
5. flaky    It failed several separate, brief times on one branch.
6. suspect  It was broken, and has passed since.
7. suspect  It has failed only in trials, and failed every run of the last one.
8. suspect  It has failed, and there is too little evidence to say why.

A test that fits one of rules 4 to 8 may have stopped failing. So `clean_runs.py` then weighs its passes since, which
can make it fixed or stable.
"""

from collections import Counter
from datetime import datetime

from bot.settings.verdicts import VerdictSettings
from bot.support.formatting import counted, short_commit
from bot.verdicts.jobs.positions import count_after
from bot.verdicts.judging.clean_runs import flake_rate_floor
from bot.verdicts.judging.conclusion import Conclusion
from bot.verdicts.judging.onset import find_onset, onset_in_words
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.model import Basis, Excuse, State
from bot.verdicts.statistics import lowest_rate
from collectors.records import Job, Origin

GONE_AFTER_RUNS = 10  # a test that so many runs have not even skipped, for `fixed_days`, was deleted

_EXCUSES = {
    Excuse.FORK: "in a fork's run",
    Excuse.OUTAGE: "in an outage",
    Excuse.PULL_REQUEST: "on a pull request's own changes",
    Excuse.EDIT: "on edited code",
}


def apply_rules(history: RunHistory, settings: VerdictSettings, long_ago: datetime) -> Conclusion:
    """Return the conclusion of the first rule that fits. `long_ago` is `fixed_days` before the newest job."""
    return (
        _never_failed(history)
        or _gone(history, long_ago)
        or _broken(history, settings)
        or _flaky_on_the_same_code(history)
        or _flaky_by_scatter(history, settings)
        or _was_broken(history)
        or _failed_a_whole_trial(history, settings)
        or _too_little_evidence(history)
    )


def _never_failed(history: RunHistory) -> Conclusion | None:
    """Rule 1. A skip is no pass, and an excused failure is not the test's fault, but the reason tells of both."""
    if history.failed:
        return None
    runs = history.count_runs(history.counted | history.trials)
    if runs:
        reason = f"Passed {counted(runs, 'run')}."
    elif history.test_jobs.skipped:
        reason = f"Skipped in {counted(len(history.test_jobs.skipped), 'job')}, and never run."
    else:
        reason = "No run of it counts yet."
    if history.excuses:
        excused = [f"{count} {_EXCUSES[excuse]}" for excuse, count in Counter(history.excuses.values()).items()]
        reason += f" Failures that do not count: {', '.join(excused)}."
    return Conclusion(State.STABLE, Basis.NO_FAILURE, reason)


def _gone(history: RunHistory, long_ago: datetime) -> Conclusion | None:
    """Rule 2. A deleted test never passes again, so it would otherwise stay broken or flaky for ever."""
    last_named = history.last_run
    skipped = history.test_jobs.skipped & history.platform.trusted
    if skipped:
        # A test that is skipped is still there.
        last_named = max(last_named, skipped.max())
    last_time = history.job(last_named).time
    if last_time >= long_ago or count_after(history.platform.whole_runs, last_named) < GONE_AFTER_RUNS:
        return None
    return Conclusion(State.STABLE, Basis.GONE, f"No job has named it since {last_time:%Y-%m-%d}.")


def _broken(history: RunHistory, settings: VerdictSettings) -> Conclusion | None:
    """Rule 3. It comes before the rules for flakes, since a flaky test that starts to fail every time has a new bug."""
    if not history.default_streaks:
        return None
    streak = history.default_streaks[-1]
    newest_failure = streak.jobs[-1]
    may_have_passed = (history.passing & history.platform.default) | history.test_jobs.unclear
    if count_after(may_have_passed, newest_failure):
        return None  # the streak has ended

    trial_failures, trial_runs = history.tally(history.trials_on_code_of(newest_failure))
    if streak in history.breakages:
        basis = Basis.STREAK
    elif trial_runs >= settings.broken_after and trial_failures == trial_runs:
        # A trial at that commit has settled what CI would need more runs for.
        basis = Basis.TRIAL
    else:
        return None

    runs = len(streak.jobs)
    onset = find_onset(history, streak)
    reason = f"Failed the last {counted(runs, 'run')} on the default branch"
    if trial_runs:
        reason += f", and {trial_failures:,} of {counted(trial_runs, 'trial run')} at the newest of those commits"
    reason += f". {onset_in_words(onset)}"
    return Conclusion(State.BROKEN, basis, reason, rate_floor=lowest_rate(runs, runs), onset=onset, was=State.BROKEN)


def _flaky_on_the_same_code(history: RunHistory) -> Conclusion | None:
    """Rule 4. Where a retry, a rerun or a trial passed on the code that failed, the code did not decide the outcome."""
    if not history.flips:
        return None
    times = history.count_codes(history.flips)
    where = _code_in_words(history.job(history.flips.max()))
    if times > 1:
        where = f"{times} times, last {where}"
    return _flaky(history, Basis.SAME_CODE, f"It both failed and passed on the same code {where}.")


def _flaky_by_scatter(history: RunHistory, settings: VerdictSettings) -> Conclusion | None:
    """Rule 5. Nobody breaks and fixes one test again and again, for a run or two each time.

    The failures must be on one branch: three people who each break a test on their own have not shown it to be flaky.
    """
    for streaks in history.brief_streaks_by_branch:
        if len(streaks) < settings.scattered_failures:
            continue
        signatures = [history.last_failure_in(streak.jobs[0]).signature for streak in streaks]
        ways = {(signature.kind, signature.exception) for signature in signatures}
        if len(ways) == len(streaks):
            continue  # each failed in another way, as separate mistakes do
        branch = history.job(streaks[0].jobs[0]).branch or "the default branch"
        proof = f"It failed {len(streaks)} separate times on {branch}, with passes in between."
        return _flaky(history, Basis.SCATTER, proof)
    return None


def _was_broken(history: RunHistory) -> Conclusion | None:
    """Rule 6. Its last failures were a breakage. One pass may be luck, so it is a suspect until more have come."""
    if not history.breakages:
        return None
    breakage = history.breakages[-1]
    if history.failed.max() > history.on_code_of(breakage.jobs[-1]).max():
        return None  # it has failed on later code, which the breakage does not explain
    runs = len(breakage.jobs)
    onset = find_onset(history, breakage)
    reason = f"It was broken for {runs:,} runs on the default branch. {onset_in_words(onset)}"
    return Conclusion(
        State.SUSPECT, Basis.STREAK_ENDED, reason, rate_floor=lowest_rate(runs, runs), onset=onset, was=State.BROKEN
    )


def _failed_a_whole_trial(history: RunHistory, settings: VerdictSettings) -> Conclusion | None:
    """Rule 7. The fault may lie with the trial's machine, so only CI can show that the test is broken."""
    if history.failed.intersect(history.platform.ci):
        return None
    last_failure = history.failed.max()
    failures, runs = history.tally(history.trials_on_code_of(last_failure))
    if failures < settings.broken_after:
        return None
    # Had any run passed on that code, rule 4 would have fitted.
    reason = f"Failed all {runs:,} trial runs {_code_in_words(history.job(last_failure))}."
    return Conclusion(State.SUSPECT, Basis.TRIAL, reason, rate_floor=lowest_rate(failures, runs))


def _too_little_evidence(history: RunHistory) -> Conclusion:
    """Rule 8. A failure or two may be a flake, or a bug that was soon fixed. More runs or a trial will tell."""
    failures, runs = history.tally(history.counted | history.trials)
    last_job = history.job(history.failed.max())
    where = _code_in_words(last_job)
    if last_job.origin is not Origin.CI:
        where += " in a trial"
    reason = f"Failed {failures:,} of {counted(runs, 'run')}, last {where}: too little to tell a flake from a breakage."
    return Conclusion(State.SUSPECT, Basis.TOO_LITTLE, reason)


def _flaky(history: RunHistory, basis: Basis, proof: str) -> Conclusion:
    """Return the conclusion of rules 4 and 5, whose reason gives the counts and then the proof."""
    failures, runs = history.tally(history.counted)
    trial_failures, trial_runs = history.tally(history.trials)
    counts = []
    if failures:
        counts.append(f"{failures:,} of {counted(runs, 'run')}")
    if trial_runs:
        counts.append(f"{trial_failures:,} of {counted(trial_runs, 'trial run')}")
    reason = f"Failed {' and '.join(counts)}"
    if history.breakages:
        reason += f", {len(history.while_broken):,} of them while it was broken"
    return Conclusion(State.FLAKY, basis, f"{reason}. {proof}", rate_floor=flake_rate_floor(history), was=State.FLAKY)


def _code_in_words(job: Job) -> str:
    where = f"at {short_commit(job.commit)}" if job.commit else f"on {job.time:%Y-%m-%d}"
    if job.pr is not None:
        return f"{where} in pull request {job.pr}"
    if job.edit:
        return f"{where} with uncommitted changes"
    return where
