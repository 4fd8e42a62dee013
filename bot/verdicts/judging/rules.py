"""The fourth stage of judging: a verdict, with a reason that a person can check. `docs/verdicts.md` gives the rules."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from pyroaring import BitMap

from bot.settings.verdicts import VerdictSettings
from bot.support.formatting import counted, percent, short_commit
from bot.verdicts.jobs.positions import after, count_after, up_to
from bot.verdicts.judging.onset import find_onset, onset_in_words
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.model import IDLE_AFTER, Basis, Excuse, Onset, State, Verdict
from bot.verdicts.statistics import rate_interval, runs_to_rule_out
from collectors.records import Job, Origin

GONE_AFTER_RUNS = 10  # a test that so many runs have not even skipped, for `fixed_days`, was deleted
IDLE_AFTER_RUNS = 2  # of its job, without it
LAPSES_AFTER_RUNS = 30  # without a failure, a suspect is one no longer
UNCLEAR_SHARE = 0.1  # of its runs: with more jobs that hide their passes, a rate would be too high

_EXCUSES = {
    Excuse.FORK: "in a fork's run",
    Excuse.OUTAGE: "in an outage",
    Excuse.PULL_REQUEST: "on a pull request's own changes",
    Excuse.EDIT: "on edited code",
}


@dataclass(slots=True)
class Conclusion:
    state: State
    basis: Basis
    reason: str
    rate_floor: float | None = None
    onset: Onset | None = None
    was: State | None = None


def judge(record: RunHistory, settings: VerdictSettings, as_of: datetime) -> Verdict:
    evidence = record.evidence
    failures, runs = record.tally(record.counted)
    trial_failures, trial_runs = record.tally(record.trials)
    clean = _clean_since_last_failure(record)
    finding = _find(record, clean, settings, as_of) if record.failed else _never_failed(record, runs + trial_runs)
    reason = finding.reason
    implied_runs = record.counted.intersection_cardinality(evidence.implied)
    if implied_runs:
        reason += f" {implied_runs:,} of the {runs:,} runs are implied passes: the log did not list it as failing."
    passes_are_known = len(evidence.unclear) <= UNCLEAR_SHARE * runs
    if not passes_are_known:
        hiding = counted(len(evidence.unclear), "job")
        reason += f" Its rate is unknown, since {hiding} did not name passing tests: use -v or JUnit XML."
    if evidence.renames:
        reason += f" It was renamed by {short_commit(evidence.renames[-1].commit)}."
    return Verdict(
        test=evidence.test,
        platform=record.platform.name,
        state=finding.state,
        basis=finding.basis,
        reason=reason,
        runs=runs,
        failures=failures,
        implied=implied_runs,
        interval=rate_interval(failures, runs) if runs and passes_are_known else None,
        trial_runs=trial_runs,
        trial_failures=trial_failures,
        was=finding.was,
        onset=finding.onset,
        old_rate_floor=finding.rate_floor,
        clean_runs=record.tally(clean)[1],
        real_clean_runs=record.tally(clean - evidence.implied)[1],
        is_running=_is_running(record, as_of),
        sightings=record.sightings(record.failed),
        excused=record.sightings(record.excuses) if record.excuses else (),
    )


def _is_running(record: RunHistory, as_of: datetime) -> bool:
    """Whether CI still runs it, as far as the default branch shows."""
    on_default = (record.counted & record.platform.default) | record.evidence.unclear
    if not on_default:
        return True
    last = record.job(on_default.max())
    missed = count_after(record.platform.whole_by_name.get(last.name, BitMap()), on_default.max())
    return missed < IDLE_AFTER_RUNS and as_of - last.time <= IDLE_AFTER


def _never_failed(record: RunHistory, runs: int) -> Conclusion:
    reason = f"Passed {counted(runs, 'run')}." if runs else "No run of it counts yet."
    if not runs and record.evidence.skipped:
        reason = f"Skipped in {counted(len(record.evidence.skipped), 'job')}, and never run."
    if excuses := Counter(record.excuses.values()):
        reason += f" Failures that do not count: {', '.join(f'{n} {_EXCUSES[why]}' for why, n in excuses.items())}."
    return Conclusion(State.STABLE, Basis.NO_FAILURE, reason)


def _find(record: RunHistory, clean: BitMap, settings: VerdictSettings, as_of: datetime) -> Conclusion:
    long_ago, skipped = as_of - timedelta(days=settings.fixed_days), record.evidence.skipped
    last_run = (record.counted | record.trials).max()
    last_seen = max([last_run, *(skipped & record.platform.trusted)[-1:]])
    if count_after(record.platform.whole_runs, last_seen) >= GONE_AFTER_RUNS and record.job(last_seen).time < long_ago:
        return Conclusion(State.STABLE, Basis.GONE, f"No job has named it since {record.job(last_seen).time:%Y-%m-%d}.")
    finding = _broken(record, settings)
    if finding is None:
        finding = _flaky(record, settings) or _was_broken(record, settings) or _suspect(record)
        _weigh_clean_runs(finding, record, clean, settings, long_ago)
    if skips := count_after(skipped & record.platform.default, last_run):
        finding.reason += f" It has been skipped in the {counted(skips, 'job')} since it last ran."
    return finding


def _clean_since_last_failure(record: RunHistory) -> BitMap:
    """CI's passes on the default branch, and the trials of the newest code that was tried: they clear no other."""
    if not record.failed:
        return record.clean & record.platform.default
    last = record.failed.max()
    clean = after(record.clean & record.platform.default, last)
    if not (trials := after(record.trials, last)):
        return clean
    if record.failed.intersect(record.platform.ci):  # then only code that CI has merged can show a cure
        trials = BitMap([place for place in trials if record.on_code_of(place).intersect(record.platform.default)])
    if trials and not record.on_code_of(trials.max()).intersect(record.failed):
        clean |= trials & record.on_code_of(trials.max())
    return clean


def _clean_since_last_flake(record: RunHistory) -> BitMap:
    """A breakage that came later, and has ended, does not make a cured flake flaky again."""
    flakes = record.flips | (record.failed - record.while_broken)
    return after(record.clean & record.platform.default, flakes.max())


def _broken(record: RunHistory, settings: VerdictSettings) -> Conclusion | None:
    if not record.default_spells:
        return None
    spell = record.default_spells[-1]
    if count_after((record.passing & record.platform.default) | record.evidence.unclear, spell.places[-1]):
        return None
    trial_failures, trial_runs = record.tally(record.trials & record.on_code_of(spell.places[-1]))
    if spell in record.breakages:
        basis = Basis.STREAK
    elif trial_failures == trial_runs >= settings.broken_after:
        basis = Basis.TRIAL
    else:
        return None
    onset = find_onset(record, spell)
    reason = f"Failed the last {counted(len(spell.places), 'run')} on the default branch"
    if trial_runs:
        reason += f", and {trial_failures:,} of {counted(trial_runs, 'trial run')} at the newest of those commits"
    floor = rate_interval(len(spell.places), len(spell.places))[0]
    return Conclusion(State.BROKEN, basis, f"{reason}. {onset_in_words(onset)}", floor, onset, State.BROKEN)


def _flaky(record: RunHistory, settings: VerdictSettings) -> Conclusion | None:
    basis = Basis.SAME_CODE if record.flips else Basis.SCATTER
    proof = _flip_in_words(record) if record.flips else _scatter_in_words(record, settings)
    if not proof:
        return None
    failures, runs = record.tally(record.counted)
    trial_failures, trial_runs = record.tally(record.trials)
    counts = []
    if failures:
        counts.append(f"{failures:,} of {counted(runs, 'run')}")
    if trial_runs:
        counts.append(f"{trial_failures:,} of {counted(trial_runs, 'trial run')}")
    broken = sum(len(spell.places) for spell in record.breakages)
    aside = f", {broken:,} of them while it was broken" if broken else ""
    reason = f"Failed {' and '.join(counts)}{aside}. {proof}"
    return Conclusion(State.FLAKY, basis, reason, _flake_rate_floor(record), was=State.FLAKY)


def _flip_in_words(record: RunHistory) -> str:
    codes = len({record.on_code_of(place).min() for place in record.flips})
    where = _code_in_words(record.job(record.flips.max()))
    return f"It both failed and passed on the same code {f'{codes} times, last ' if codes > 1 else ''}{where}."


def _code_in_words(job: Job) -> str:
    where = f"at {short_commit(job.commit)}" if job.commit else f"on {job.time:%Y-%m-%d}"
    if job.pr is not None:
        return f"{where} in pull request {job.pr}"
    return f"{where} with uncommitted changes" if job.edit else where


def _scatter_in_words(record: RunHistory, settings: VerdictSettings) -> str | None:
    """On one branch: three people who each break a test on their own have not shown it to be flaky."""
    for brief in record.brief_spells:
        if len(brief) < settings.scattered_failures:
            continue
        signatures = [record.results[spell.places[0]].failures[-1].signature for spell in brief]
        if len({(signature.kind, signature.exception) for signature in signatures}) < len(brief):
            name = record.job(brief[0].places[0]).branch or "the default branch"
            return f"It failed {len(brief)} separate times on {name}, with passes in between."
    return None


def _flake_rate_floor(record: RunHistory) -> float:
    """The lower bound of its rate while it flaked. A breakage would raise that, and bring `fixed` too soon."""
    breakages = record.while_broken
    failed = (record.failed & record.platform.ci) - breakages
    if not failed and (failed := record.failed - record.platform.ci):
        return rate_interval(*record.tally(record.trials & record.on_code_of(failed.max())))[0]
    if not failed:
        failed, breakages = record.failed, BitMap()
    runs = up_to(record.counted - breakages, failed.max())
    # A flake that began late is measured from its first failure, which was not drawn at random and so is left out.
    return max(rate_interval(*record.tally(span))[0] for span in (runs, after(runs, failed.min())) if span)


def _was_broken(record: RunHistory, settings: VerdictSettings) -> Conclusion | None:
    if record.breakages and record.on_code_of(record.breakages[-1].places[-1]).max() >= record.failed.max():
        runs, onset = len(record.breakages[-1].places), find_onset(record, record.breakages[-1])
        reason = f"It was broken for {runs:,} runs on the default branch. {onset_in_words(onset)}"
        return Conclusion(State.SUSPECT, Basis.STREAK_ENDED, reason, rate_interval(runs, runs)[0], onset, State.BROKEN)
    if record.failed.intersect(record.platform.ci):
        return None
    failures, runs = record.tally(record.trials & record.on_code_of(record.failed.max()))
    if failures < settings.broken_after:
        return None
    reason = f"Failed all {runs:,} trial runs {_code_in_words(record.job(record.failed.max()))}."
    return Conclusion(State.SUSPECT, Basis.TRIAL, reason, rate_interval(failures, runs)[0])


def _suspect(record: RunHistory) -> Conclusion:
    failures, runs = record.tally(record.counted | record.trials)
    last = record.job(record.failed.max())
    where = _code_in_words(last) + (" in a trial" if last.origin is not Origin.CI else "")
    reason = f"Failed {failures:,} of {counted(runs, 'run')}, last {where}: too little to tell a flake from a breakage."
    return Conclusion(State.SUSPECT, Basis.TOO_LITTLE, reason)


def _weigh_clean_runs(
    finding: Conclusion, record: RunHistory, clean: BitMap, settings: VerdictSettings, long_ago: datetime
) -> None:
    """Changes the finding of a test that is not failing now, by the runs since its last failure."""
    if finding.state is State.FLAKY and record.breakages and len(clean) >= settings.broken_after:
        clean |= _clean_since_last_flake(record)
    runs = record.tally(clean)[1]
    if finding.state is State.SUSPECT and _has_lapsed(record, runs if not finding.rate_floor else 0, long_ago):
        finding.state, finding.basis = State.STABLE, Basis.LAPSED
        finding.reason = f"It last failed on {record.job(record.failed.max()).time:%Y-%m-%d}"
        finding.reason += f", and has passed {counted(runs, 'run')} since." if runs else "."
        return
    if not finding.rate_floor:
        return
    is_one_streak = finding.basis is Basis.STREAK_ENDED and len(record.default_spells) == 1
    needed = runs_to_rule_out(finding.rate_floor)
    if is_one_streak:
        needed = min(needed, settings.broken_after)
    since = f"It has passed {counted(runs, 'run')} since"
    if runs < needed:
        if runs:
            finding.reason += f" {since}; {needed:,} would show that it is fixed."
        return
    cured = max(record.job(clean[min(needed, len(clean)) - 1]).time, record.job(record.failed.max()).time)
    finding.state = State.STABLE if cured < long_ago else State.FIXED
    if finding.basis is Basis.STREAK_ENDED:
        finding.reason += f" {since}."
    else:
        finding.basis = Basis.RATE_RULED_OUT
        finding.reason += f" {since}, which rules out its old rate of at least {percent(finding.rate_floor)}."


def _has_lapsed(record: RunHistory, clean_runs: int, long_ago: datetime) -> bool:
    """Jobs that hide their passes may not have run it, so it takes weeks of those."""
    if clean_runs >= LAPSES_AFTER_RUNS:
        return True
    last = record.failed.max()
    return record.job(last).time < long_ago and count_after(record.evidence.unclear, last) >= LAPSES_AFTER_RUNS
