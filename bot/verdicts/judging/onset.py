"""Where a breakage began: the last good job, the first bad one, and what lies between them.

The first bad commit is the first that CI tested and saw fail. Commits that CI skipped may hold the fault.
"""

from bot.support.formatting import counted, short_commit
from bot.verdicts.jobs.positions import after, up_to
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.judging.streaks import FailureStreak
from bot.verdicts.model import Onset


def find_onset(history: RunHistory, streak: FailureStreak) -> Onset:
    """Return where a streak on the default branch began."""
    platform = history.platform
    first = streak.jobs[0]
    first_bad = history.job(first)
    earlier_passes = up_to(history.passing & platform.default, first)
    silent_jobs = up_to(platform.unread | history.test_jobs.unclear, first)

    last_good = None
    unread = 0
    if earlier_passes:
        last_good = history.job(earlier_passes.max())
        silent_jobs = after(silent_jobs, earlier_passes.max())
        # A job of either end's commit hides no other commit.
        unread = sum(history.job(index).commit not in (last_good.commit, first_bad.commit) for index in silent_jobs)

    failed_in_outages = [index for index in silent_jobs if index in history.excuses]
    earlier_runs = up_to(platform.whole_runs, first)
    return Onset(
        first_bad=first_bad,
        last_good=last_good,
        unread=unread,
        outage=history.job(failed_in_outages[0]) if failed_in_outages else None,
        is_mass_failure=first in platform.lasting_mass_failures,
        is_first_run=not earlier_runs or history.job(earlier_runs.min()).run == first_bad.run,
    )


def onset_in_words(onset: Onset) -> str:
    words = _where_it_began(onset)
    if onset.outage:
        words += f" It had failed in the outage at {short_commit(onset.outage.commit)} too."
    return words


def _where_it_began(onset: Onset) -> str:
    if not onset.first_bad.commit:
        return f"It first failed on {onset.first_bad.time:%Y-%m-%d}, at an unknown commit."
    bad = short_commit(onset.first_bad.commit)
    if not onset.last_good:
        return f"It has failed since {bad}, and no earlier pass is on record."
    if onset.last_good.commit == onset.first_bad.commit:
        return f"It first failed at {bad}, where it had passed: look for a change outside the code."
    good = short_commit(onset.last_good.commit)
    if onset.unread:
        unread = counted(onset.unread, "job")
        return f"It broke after {good} and by {bad}: {unread} between them could not be read or judged."
    return f"The first bad commit is {bad}; it last passed at {good}."
