"""Proposes to undo a quarantine that has turned out to hide a bug: any entry, or a skip of the bot's own."""

from datetime import date
from functools import partial

from bot.policy.holds import HeldTest, find_held_tests
from bot.policy.issues.causes import recent_default_runs
from bot.policy.issues.tracking import issue_numbers
from bot.policy.ledger import PullState, Remedy, TrackedTest
from bot.policy.pulls.proposals import NO_LONGER_HELD, PullDraft, PullProposal, PullProposals
from bot.policy.pulls.reenable import files_without
from bot.policy.situation import Situation
from bot.quarantine.entries import QuarantineEntry
from bot.verdicts.model import JobMark, State, Verdict
from bot.verdicts.statistics import rate_interval
from collectors.test_ids import own_name

SHORT_WINDOW = 20  # runs
MIN_FAILURES = 3
MIN_RISE = 1.5  # times the known rate, which is itself only an estimate


def propose_unquarantines(situation: Situation) -> PullProposals:
    found = PullProposals()
    held_tests = {held.key: held for held in find_held_tests(situation) if held.test}
    for key in situation.ledger.keys_in_open_pulls(Remedy.UNQUARANTINE) - held_tests.keys():
        found.obsolete[Remedy.UNQUARANTINE, key] = NO_LONGER_HELD

    for key, held in held_tests.items():
        tracked = situation.ledger.watches.get(key) or TrackedTest(name=held.tests[0], platform=held.platform)
        verdict = situation.assessment.verdict(tracked.name, tracked.platform)
        reason = _why_it_is_a_bug(situation, held, tracked, verdict) or _why_it_fails_too_often(situation, held)
        if reason is None:
            if verdict and verdict.clean_runs:
                found.obsolete[Remedy.UNQUARANTINE, key] = "The test has passed again."
            continue
        if situation.is_ignored(tracked.name) or situation.pulls_about(key, Remedy.UNQUARANTINE, PullState.DECLINED):
            continue
        proposal = PullProposal(
            remedy=Remedy.UNQUARANTINE,
            key=key,
            name=own_name(tracked.name),
            about=(key,),
            platform=tracked.platform,
            reason=reason,
            draft=partial(_draft, situation, held, tracked, reason),
        )
        found.wanted.append(proposal)
    return found


def _why_it_is_a_bug(situation: Situation, held: HeldTest, tracked: TrackedTest, verdict: Verdict | None) -> str | None:
    if held.skip and not situation.pulls_about(held.key, Remedy.QUARANTINE, PullState.MERGED):
        return None  # a person wrote the skip, and may have meant it for a breakage
    if verdict and verdict.state is State.BROKEN:
        return f"It is broken now, not flaky. {verdict.reason}"
    if tracked.fix and tracked.fix.bug and not tracked.insisted:
        return f"Measuring it points to a bug. {tracked.fix.reason}"
    return None


def _why_it_fails_too_often(situation: Situation, held: HeldTest) -> str | None:
    """A retry excuses any failure at its place that comes and goes. Only the rate can show that a new one has come."""
    entry = held.cause
    if not isinstance(entry, QuarantineEntry) or not entry.retry:
        return None
    runs = recent_default_runs(situation.assessment, held.tests[0], held.platform)
    if entry.date:
        runs = [run for run in runs if run.job.time.date() > entry.date]

    for window in (runs[-SHORT_WINDOW:], runs):  # a steep rise shows in a few runs, and a mild one only in many
        failures = sum(run.mark is JobMark.FAILED for run in window)
        if failures < MIN_FAILURES:
            continue
        lowest_rate, _ = rate_interval(failures, len(window))
        if lowest_rate > MIN_RISE * entry.known_rate:
            known = f"{100 * entry.known_rate:.2g}%"
            return f"It failed in {failures} of its last {len(window)} runs, and was known to fail in {known}."
    return None


def _draft(situation: Situation, held: HeldTest, tracked: TrackedTest, reason: str, _day: date) -> PullDraft:
    issue = issue_numbers(situation).get((tracked.name, tracked.platform))
    return PullDraft(
        title=situation.wording.title("unquarantine", test=tracked.name),
        text=situation.wording.render("unquarantine.md", watch=tracked, reason=reason, issue=issue),
        files=files_without(situation, [held.cause]),
        tracked={held.key: tracked},
        tests=(tracked.name,),
    )
