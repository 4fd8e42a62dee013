"""Proposing to undo a quarantine that has turned out to hide a bug: any entry, or a skip of the bot's own."""

from datetime import date
from functools import partial

from bot.policy.holds import HeldTest, find_holds
from bot.policy.issues.causes import LOOK_BACK
from bot.policy.issues.tracking import issue_numbers
from bot.policy.ledger import PullState, Remedy, TrackedTest
from bot.policy.pulls.proposals import PullDraft, PullProposal, PullProposals
from bot.policy.pulls.reenable import files_without
from bot.policy.situation import Situation
from bot.quarantine.entries import QuarantineEntry
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import JobMark, State, Verdict
from bot.verdicts.statistics import rate_interval
from collectors.test_ids import parts

FEW_RUNS, MIN_FAILURES = 20, 3
CLEARLY_MORE = 1.5  # times the known rate, which is itself only an estimate


def propose_exposures(situation: Situation) -> PullProposals:
    found, holds = PullProposals(), {hold.key: hold for hold in find_holds(situation) if hold.test}
    for record in situation.ledger.pulls.values():
        for key in record.about if record.remedy is Remedy.UNQUARANTINE and record.fate is PullState.OPEN else ():
            if key not in holds:
                found.obsolete[Remedy.UNQUARANTINE, key] = "What it takes out is no longer there."
    for key, hold in holds.items():
        watch = situation.ledger.watches.get(key) or TrackedTest(hold.tests[0], hold.platform)
        verdict = situation.assessment.verdict(watch.name, watch.platform)
        reason = _why_it_fails_too_often(situation, hold)
        if isinstance(hold.cause, QuarantineEntry) or situation.pulls_about(key, Remedy.QUARANTINE, PullState.MERGED):
            reason = _why_it_is_a_bug(watch, verdict) or reason
        if reason is None:
            if verdict and verdict.clean_runs:
                found.obsolete[Remedy.UNQUARANTINE, key] = "The test has passed again."
            continue
        declined = situation.pulls_about(key, Remedy.UNQUARANTINE, PullState.DECLINED)
        if not declined and watch.name not in situation.ledger.ignored:
            draft, name = partial(_draft, situation, hold, watch, reason), parts(watch.name)[-1]
            found.wanted.append(PullProposal(Remedy.UNQUARANTINE, key, name, (key,), watch.platform, reason, draft))
    return found


def _why_it_is_a_bug(watch: TrackedTest, verdict: Verdict | None) -> str | None:
    if verdict and verdict.state is State.BROKEN:
        return f"It is broken now, not flaky. {verdict.reason}"
    if watch.fix and watch.fix.bug and not watch.insisted:
        return f"Measuring it points to a bug. {watch.fix.reason}"
    return None


def _why_it_fails_too_often(situation: Situation, hold: HeldTest) -> str | None:
    """A retry excuses any failure at its place that comes and goes. Only the rate can show that a new one has come."""
    entry, assessment = hold.cause, situation.assessment
    if not isinstance(entry, QuarantineEntry) or not entry.retry:
        return None
    runs = [
        run
        for run in assessment.timeline(hold.tests[0], hold.platform, LOOK_BACK)
        if run.counted and on_default(run.job, assessment.default_branch)
        if entry.date is None or run.job.time.date() > entry.date
    ]
    for recent in (runs[-FEW_RUNS:], runs):  # a steep rise shows in a few runs, and a mild one only in many
        failures = sum(run.mark is JobMark.FAILED for run in recent)
        if failures >= MIN_FAILURES and rate_interval(failures, len(recent))[0] > CLEARLY_MORE * entry.known_rate:
            known = f"{100 * entry.known_rate:.2g}%"
            return f"It failed in {failures} of its last {len(recent)} runs, and was known to fail in {known}."
    return None


def _draft(situation: Situation, hold: HeldTest, watch: TrackedTest, reason: str, _day: date) -> PullDraft:
    issue = issue_numbers(situation).get((watch.name, watch.platform))
    text = situation.wording.render("unquarantine.md", watch=watch, reason=reason, issue=issue)
    title = situation.wording.title("unquarantine", test=watch.name)
    return PullDraft(title, text, files_without(situation, [hold.cause]), {hold.key: watch}, (watch.name,))
