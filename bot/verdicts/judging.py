"""The five verdicts, each with a reason that a person can check. `docs/verdicts.md` gives the rules."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.verdicts.model import Excuse, State, Verdict
from bot.verdicts.record import Record, Spell, after, up_to
from bot.verdicts.statistics import rate_interval, runs_to_rule_out
from bot.words import counted, percent, short
from collectors.records import Job, Origin

GONE_AFTER_JOBS = 50  # a test that so many jobs have not even skipped was deleted or renamed
CLEARED_AFTER_RUNS = 299  # rules out a rate of 1%

_EXCUSES = {
    Excuse.FORK: "in a fork's run",
    Excuse.OUTAGE: "in an outage",
    Excuse.PULL_REQUEST: "on a pull request's own changes",
    Excuse.EDIT: "on edited code",
}


@dataclass(frozen=True, slots=True)
class Finding:
    state: State
    reason: str
    rate_floor: float | None = None
    first_bad_commit: str | None = None
    was: State | None = None


def judge(record: Record, settings: VerdictSettings, as_of: datetime) -> Verdict:
    failures, runs = record.tally(record.counted)
    trial_failures, trial_runs = record.tally(record.trials)
    clean = _clean_since_last_failure(record)
    implied = record.evidence.implied
    finding = _find(record, clean, settings, as_of) if record.failed else _never_failed(record, runs + trial_runs)
    implied_runs = record.counted.intersection_cardinality(implied)
    note = f" {implied_runs:,} of the {runs:,} runs are implied passes: the log did not list it as failing."
    return Verdict(
        test=record.evidence.test,
        platform=record.platform.name,
        state=finding.state,
        reason=finding.reason + (note if implied_runs else ""),
        runs=runs,
        failures=failures,
        implied=implied_runs,
        interval=rate_interval(failures, runs) if runs else None,
        trial_runs=trial_runs,
        trial_failures=trial_failures,
        was=finding.was,
        first_bad_commit=finding.first_bad_commit,
        old_rate_floor=finding.rate_floor,
        clean_runs=record.tally(clean)[1],
        real_clean_runs=record.tally(clean - implied)[1],
        sightings=record.sightings(record.failed),
        excused=record.sightings(record.excuses),
    )


def _never_failed(record: Record, runs: int) -> Finding:
    reason = f"Passed {counted(runs, 'run')}." if runs else "No run of it counts yet."
    if not runs and record.evidence.skipped:
        reason = f"Skipped in {counted(len(record.evidence.skipped), 'job')}, and never run."
    if excuses := Counter(record.excuses.values()):
        reason += f" Failures that do not count: {', '.join(f'{n} {_EXCUSES[why]}' for why, n in excuses.items())}."
    return Finding(State.STABLE, reason)


def _find(record: Record, clean: BitMap, settings: VerdictSettings, as_of: datetime) -> Finding:
    keep = timedelta(days=settings.fixed_days)
    last_seen = (record.counted | record.trials | (record.evidence.skipped & record.platform.trusted)).max()
    jobs_since = len(record.platform.default) - record.platform.default.rank(last_seen)
    if jobs_since >= GONE_AFTER_JOBS and as_of - record.job(last_seen).time > keep:
        return Finding(State.STABLE, f"No job has named it since {record.job(last_seen).time:%Y-%m-%d}.")
    finding = _broken(record, settings)
    if finding is None:
        finding = _flaky(record, settings) or _was_broken(record, settings) or _suspect(record)
        finding = _in_view_of_clean_runs(finding, record, clean, as_of - keep)
    skips = len(after(record.evidence.skipped & record.platform.default, (record.counted | record.trials).max()))
    since = f" It has been skipped in the {counted(skips, 'job')} since it last ran." if skips else ""
    return replace(finding, reason=finding.reason + since)


def _clean_since_last_failure(record: Record) -> BitMap:
    """CI's passes on the default branch, and the trials of the newest code that was tried: they clear no other."""
    if not record.failed:
        return record.clean & record.platform.default
    last = record.failed.max()
    clean = after(record.clean & record.platform.default, last)
    trials = after(record.trials, last)
    if record.failed.intersect(record.platform.ci):  # then only code that CI has merged can show a cure
        trials = BitMap([place for place in trials if record.on_code_of(place).intersect(record.platform.default)])
    if trials and not record.on_code_of(trials.max()).intersect(record.failed):
        clean |= trials & record.on_code_of(trials.max())
    return clean


def _broken(record: Record, settings: VerdictSettings) -> Finding | None:
    if not record.default_spells:
        return None
    spell = record.default_spells[-1]
    if after((record.passing & record.platform.default) | record.blind, spell.places[-1]):
        return None
    trial_failures, trial_runs = record.tally(record.trials & record.on_code_of(spell.places[-1]))
    confirmed = trial_failures == trial_runs >= settings.broken_after
    if not confirmed and (len(spell.places) < settings.broken_after or spell.by_chance):
        return None
    commit, origin = _origin_of(record, spell)
    reason = f"Failed the last {counted(len(spell.places), 'run')} on the default branch"
    if trial_runs:
        reason += f", and {trial_failures:,} of {counted(trial_runs, 'trial run')} at the newest of those commits"
    floor = rate_interval(len(spell.places), len(spell.places))[0]
    return Finding(State.BROKEN, f"{reason}. {origin}", floor, commit, State.BROKEN)


def _origin_of(record: Record, spell: Spell) -> tuple[str | None, str]:
    """The first bad commit, if it can be named, and the words for it."""
    first = spell.places[0]
    bad, before = record.job(first), up_to(record.passing & record.platform.default, first)
    if not bad.commit:
        return None, f"It first failed on {bad.time:%Y-%m-%d}, at an unknown commit."
    if not before:
        return None, f"It has failed since {short(bad.commit)}, and no earlier pass is on record."
    good = record.job(before.max())
    if good.commit == bad.commit:
        return None, f"It first failed at {short(bad.commit)}, where it had passed: look for a change outside the code."
    between = after(up_to(record.platform.unread | record.blind, first), before.max())
    if unread := sum(record.job(place).commit not in (good.commit, bad.commit) for place in between):
        span = f"after {short(good.commit)} and by {short(bad.commit)}"
        return None, f"It broke {span}: {counted(unread, 'job')} between them could not be read or judged."
    return bad.commit, f"The first bad commit is {short(bad.commit)}; it last passed at {short(good.commit)}."


def _flaky(record: Record, settings: VerdictSettings) -> Finding | None:
    proof = _flip_in_words(record) if record.flips else _scatter_in_words(record, settings)
    if not proof:
        return None
    failures, runs = record.tally(record.counted)
    trial_failures, trial_runs = record.tally(record.trials)
    counts = [f"{failures:,} of {counted(runs, 'run')}"] * bool(failures)
    counts += [f"{trial_failures:,} of {counted(trial_runs, 'trial run')}"] * bool(trial_runs)
    broken = sum(len(spell.places) for spell in _breakages(record, settings))
    aside = f", {broken:,} of them while it was broken" if broken else ""
    reason = f"Failed {' and '.join(counts)}{aside}. {proof}"
    return Finding(State.FLAKY, reason, _flake_rate_floor(record, settings), was=State.FLAKY)


def _flip_in_words(record: Record) -> str:
    codes = len({record.on_code_of(place).min() for place in record.flips})
    where = _code_in_words(record.job(record.flips.max()))
    return f"It both failed and passed on the same code {f'{codes} times, last ' if codes > 1 else ''}{where}."


def _code_in_words(job: Job) -> str:
    where = f"at {short(job.commit)}" if job.commit else f"on {job.time:%Y-%m-%d}"
    if job.pr is not None:
        return f"{where} in pull request {job.pr}"
    return f"{where} with uncommitted changes" if job.edit else where


def _scatter_in_words(record: Record, settings: VerdictSettings) -> str | None:
    """On one branch: three people who each break a test on their own have not shown it to be flaky."""
    if len(record.failed) < settings.scattered_failures:
        return None
    for brief in record.brief_spells:
        signatures = [record.results[spell.places[0]].failures[-1].signature for spell in brief]
        ways = {(signature.kind, signature.exception) for signature in signatures}
        if len(brief) >= settings.scattered_failures and len(ways) < len(brief):
            name = record.job(brief[0].places[0]).branch or "the default branch"
            return f"It failed {len(brief)} separate times on {name}, with passes in between."
    return None


def _breakages(record: Record, settings: VerdictSettings) -> list[Spell]:
    long_ones = (spell for spell in record.default_spells if len(spell.places) >= settings.broken_after)
    return [spell for spell in long_ones if not spell.by_chance]


def _flake_rate_floor(record: Record, settings: VerdictSettings) -> float:
    """The lower bound of its rate while it flaked. A breakage would raise that, and bring `fixed` too soon."""
    breakages = BitMap([place for spell in _breakages(record, settings) for place in spell.places])
    failed = (record.failed & record.platform.ci) - breakages
    if not failed and (failed := record.failed - record.platform.ci):
        return rate_interval(*record.tally(record.trials & record.on_code_of(failed.max())))[0]
    if not failed:
        failed, breakages = record.failed, BitMap()
    runs = up_to(record.counted - breakages, failed.max())
    # A flake that began late is measured from its first failure, which was not drawn at random and so is left out.
    return max(rate_interval(*record.tally(span))[0] for span in (runs, after(runs, failed.min())) if span)


def _was_broken(record: Record, settings: VerdictSettings) -> Finding | None:
    breakages = _breakages(record, settings)
    if breakages and record.on_code_of(breakages[-1].places[-1]).max() >= record.failed.max():
        runs = len(breakages[-1].places)
        commit, origin = _origin_of(record, breakages[-1])
        reason = f"It was broken for {runs:,} runs on the default branch. {origin}"
        return Finding(State.SUSPECT, reason, rate_interval(runs, runs)[0], commit, State.BROKEN)
    failures, runs = record.tally(record.trials & record.on_code_of(record.failed.max()))
    if failures >= settings.broken_after and not record.failed.intersect(record.platform.ci):
        reason = f"Failed all {runs:,} trial runs {_code_in_words(record.job(record.failed.max()))}."
        return Finding(State.SUSPECT, reason, rate_interval(failures, runs)[0])
    return None


def _suspect(record: Record) -> Finding:
    failures, runs = record.tally(record.counted | record.trials)
    last = record.job(record.failed.max())
    where = _code_in_words(last) + (" in a trial" if last.origin is not Origin.CI else "")
    reason = f"Failed {failures:,} of {counted(runs, 'run')}, last {where}: too little to tell a flake from a breakage."
    if record.blind:
        reason += f" {counted(len(record.blind), 'job')} did not name passing tests: use -v or JUnit XML."
    return Finding(State.SUSPECT, reason)


def _in_view_of_clean_runs(finding: Finding, record: Record, clean: BitMap, long_ago: datetime) -> Finding:
    runs = record.tally(clean)[1]
    since = f"passed {counted(runs, 'run')} since"
    if not finding.rate_floor:
        if runs >= CLEARED_AFTER_RUNS and record.job(record.failed.max()).time < long_ago:
            return Finding(
                State.STABLE, f"It last failed on {record.job(record.failed.max()).time:%Y-%m-%d}, and has {since}."
            )
        return finding
    needed = runs_to_rule_out(finding.rate_floor)
    if runs < needed:
        waiting = f" It has {since}; {needed:,} would rule out its old rate." if runs else ""
        return replace(finding, reason=finding.reason + waiting)
    cured = record.job(clean[min(needed, len(clean)) - 1]).time
    reason = f"{finding.reason} It has {since}, which rules out its old rate of at least {percent(finding.rate_floor)}."
    return replace(finding, state=State.STABLE if cured < long_ago else State.FIXED, reason=reason)
