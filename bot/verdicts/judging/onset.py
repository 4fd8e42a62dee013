"""Where a breakage began: the last good job, the first bad one, and what lies between them."""

from bot.support.formatting import counted, short_commit
from bot.verdicts.jobs.positions import after, up_to
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.judging.streaks import FailureStreak
from bot.verdicts.model import Onset


def find_onset(record: RunHistory, spell: FailureStreak) -> Onset:
    platform, first = record.platform, spell.places[0]
    bad, passes = record.job(first), up_to(record.passing & platform.default, first)
    good = record.job(passes.max()) if passes else None
    between = up_to(platform.unread | record.evidence.unclear, first)
    if passes:
        between = after(between, passes.max())
    in_outages = [place for place in between if place in record.excuses]
    return Onset(
        first_bad=bad,
        last_good=good,
        unread=sum(record.job(place).commit not in (good.commit, bad.commit) for place in between) if good else 0,
        outage=record.job(in_outages[0]) if in_outages else None,
        is_mass_failure=first in platform.lasting_mass_failures,
        is_first_run=not up_to(platform.whole_runs, first) or record.job(platform.whole_runs.min()).run == bad.run,
    )


def onset_in_words(onset: Onset) -> str:
    words = _where_it_began(onset)
    if onset.outage:
        words += f" It had failed in the outage at {short_commit(onset.outage.commit)} too."
    return words


def _where_it_began(onset: Onset) -> str:
    bad, good = onset.first_bad, onset.last_good
    if not bad.commit:
        return f"It first failed on {bad.time:%Y-%m-%d}, at an unknown commit."
    if not good:
        return f"It has failed since {short_commit(bad.commit)}, and no earlier pass is on record."
    if good.commit == bad.commit:
        return (
            f"It first failed at {short_commit(bad.commit)}, where it had passed: look for a change outside the code."
        )
    if onset.unread:
        span = f"after {short_commit(good.commit)} and by {short_commit(bad.commit)}"
        return f"It broke {span}: {counted(onset.unread, 'job')} between them could not be read or judged."
    return f"The first bad commit is {short_commit(bad.commit)}; it last passed at {short_commit(good.commit)}."
