"""Proposing a quarantine entry, or a skip in the source, for a flaky test. Never for what may be a real bug."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from bot.policy.issues.causes import (
    LOOK_BACK,
    ActionableCause,
    comes_and_goes,
    established,
    has_gone_quiet,
    in_ci_after,
    shows_a_bug,
    trusted,
)
from bot.policy.issues.tracking import issue_of
from bot.policy.ledger import PullState, Remedy
from bot.policy.markers import watch_key
from bot.policy.pulls.proposals import PullProposal, PullProposals
from bot.policy.pulls.quarantine_drafts import QuarantineChoice, choose, draft_quarantine
from bot.policy.pulls.tolerance import objection_to_patch
from bot.policy.situation import Situation
from bot.support.formatting import counted
from bot.verdicts.identity.accidents import changes_each_run
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import JobMark, Occurrence, State, Verdict, cause_key
from collectors.errors import UserError
from collectors.records import Kind, Origin
from collectors.test_ids import parts

MAX_TESTS = 20  # in one pull request
MIN_FAILURES = 2  # one alone may have been the machine's
NEW_EVIDENCE = 3  # failures, at the least, before what a person undid is proposed again


def propose_quarantines(situation: Situation) -> PullProposals:
    found, asked = PullProposals(), situation.asked("quarantine")
    proposed = _already_proposed(situation)
    room, held_back = room_in_quarantine(situation), 0
    seen: set[str] = set()
    for case in situation.cases.values():
        chosen: dict[str, QuarantineChoice] = {}
        for verdict in _candidates(situation, case, bool(asked or proposed)):
            key = watch_key(verdict.test, verdict.platform)
            if key in seen or not (key in asked or key in proposed or _is_due(situation, case, verdict)):
                continue
            if objection := objection_to_quarantine(situation, case, verdict, key in asked):
                found.obsolete.setdefault((Remedy.QUARANTINE, key), objection)  # its main cause comes first
            elif key not in proposed and room <= 0:
                held_back += 1
            elif len(chosen) < MAX_TESTS:
                try:
                    chosen[key] = choose(situation, case, verdict)
                except UserError as problem:  # it takes no room, or it would hold up the others for ever
                    found.notes.append(f"No quarantine pull request for {parts(verdict.test)[-1]}: {problem}")
                    continue
                if key not in proposed:
                    room -= 1
                seen.add(key)
        if chosen:
            found.wanted.append(_proposal(situation, case, chosen))
    if held_back:
        found.notes.append(f"The quarantine is full (policy.quarantine_share): {counted(held_back, 'test')} left out.")
    return found


def _proposal(situation: Situation, case: ActionableCause, chosen: dict[str, QuarantineChoice]) -> PullProposal:
    first = next(iter(chosen.values())).verdict
    return PullProposal(
        remedy=Remedy.QUARANTINE,
        key=case.key,
        name=parts(first.test)[-1],
        about=tuple(chosen),
        platform=first.platform,
        reason=first.reason,
        draft=partial(draft_quarantine, situation, case, list(chosen.values())),
        asked=not chosen.keys().isdisjoint(situation.asked("quarantine")),
    )


def room_in_quarantine(situation: Situation) -> int:
    assessment, watches = situation.assessment, situation.ledger.watches
    # A log of dots counts more tests than it names.
    counted = (one.passed + one.failed + one.skipped for one in assessment.jobs if one.on_default_branch)
    suite = max(assessment.test_count, max(counted, default=0))
    held = {key for key, watch in watches.items() if watch.held and not key.startswith("skip-")}
    return math.ceil(suite * situation.policy.quarantine_share) - len(held | _already_proposed(situation))


def objection_to_quarantine(situation: Situation, case: ActionableCause, verdict: Verdict, asked: bool) -> str | None:
    """A person who asks takes the place of some evidence, but cannot have a broken test or a NaN excused."""
    watch, own = situation.watch(verdict.test, verdict.platform), case.of(verdict)
    if verdict.state is State.BROKEN:
        return f"The test is broken, not flaky. {verdict.reason}"
    if verdict.state in (State.FIXED, State.STABLE):
        return f"The test has stopped failing. {verdict.reason}"
    if watch.held:
        return "The test is quarantined already."
    if changes_each_run(verdict.test):
        return "Its id changes from run to run, so nothing can name it. Give its cases ids of their own."
    if any(one.signature.kind in (Kind.NAN, Kind.SHAPE) for one in own):
        return "A NaN or a wrong shape is a bug, not noise."
    if not established(trusted(verdict), situation.assessment.default_branch):
        return "It has failed in only one pull request or branch."
    if asked:
        return None
    if not situation.policy.quarantine_prs:
        return "Quarantine pull requests are switched off."
    if verdict.test in situation.ledger.ignored:
        return f"{situation.ledger.ignored[verdict.test]} asked to ignore the test."
    if watch.fix and watch.fix.bug:
        return f"Measuring it points to a bug. {watch.fix.reason}"
    if shows_a_bug(own):
        return "A recent failure looks like a bug, not like noise."
    if verdict.state is State.FLAKY and not comes_and_goes(own):  # a suspect may only have lost its trials
        return "This failure has not been seen to come and go, so it may be a breakage."
    for key in {cause_key(one) for one in _failing_now(situation, verdict)} - {case.key}:
        if not comes_and_goes(situation.cases[key].of(verdict)):
            return "The test now fails on the default branch in another way."
    if objection_to_patch(situation, watch) is None:
        return "A verified tolerance patch takes its place."
    return None


def check_quarantine(situation: Situation, verdict: Verdict) -> None:
    """Raises UserError with the reason why it cannot be done, even for a person who asks."""
    case = situation.cases[cause_key(trusted(verdict)[-1])]
    if objection := objection_to_quarantine(situation, case, verdict, asked=True):
        raise UserError(objection)
    if room_in_quarantine(situation) <= 0 and watch_key(verdict.test, verdict.platform) not in _already_proposed(
        situation
    ):
        raise UserError("The quarantine is full. Fix a test that is in it, or raise policy.quarantine_share.")
    draft_quarantine(situation, case, [choose(situation, case, verdict)], situation.now.date())


def is_new_evidence(
    sightings: Sequence[Occurrence], situation: Situation, key: str, remedy: Remedy, *fates: PullState
) -> bool:
    """After people have said no, it takes as many failures again as they knew of."""
    ended = max((one.ended for one in situation.pulls_about(key, remedy, *fates) if one.ended), default=None)
    if ended is None:
        return True
    known = sum(one.job.origin is Origin.CI and one.job.time <= ended for one in sightings)
    return len(in_ci_after(sightings, ended)) >= max(NEW_EVIDENCE, known)


def _already_proposed(situation: Situation) -> set[str]:
    records = situation.ledger.pulls.values()
    return {
        key for one in records if one.remedy is Remedy.QUARANTINE and one.fate is PullState.OPEN for key in one.about
    }


def _candidates(situation: Situation, case: ActionableCause, any_verdict: bool) -> list[Verdict]:
    """A case speaks for the tests that are due to it, and for others whose newest failure it has."""
    if not any_verdict:
        return list(case.due)
    due = {id(verdict) for verdict in case.due}
    others = (one for one in case.verdicts if id(one) not in due and case.of(one)[-1] is trusted(one)[-1])
    return [*case.due, *others]


def _is_due(situation: Situation, case: ActionableCause, verdict: Verdict) -> bool:
    if situation.policy.issues and situation.forge.has_issues:
        issue = issue_of(situation, verdict)
        if issue is None or issue.closed:
            return False
    if not any(verdict is one for one in case.due):
        return False
    key, own = watch_key(verdict.test, verdict.platform), case.of(verdict)
    if sum(one.failures for one in own) < MIN_FAILURES or has_gone_quiet(verdict, situation.assessment.as_of):
        return False
    if len({one.job.key for one in _failing_now(situation, verdict)}) > 1:
        return False
    watch = situation.watch(verdict.test, verdict.platform)
    mended = [one.ended for one in situation.pulls_about(key, Remedy.TOLERANCE, PullState.MERGED)]
    if since := max(filter(None, [watch.lifted, *mended]), default=None):
        news = [one for one in in_ci_after(own, since) if on_default(one.job, situation.assessment.default_branch)]
        if len(news) < (NEW_EVIDENCE if watch.by_hand else 1):
            return False
    skipped = any(
        run.mark is JobMark.SKIPPED for run in situation.assessment.timeline(verdict.test, verdict.platform, 1)
    )
    return not skipped and is_new_evidence(own, situation, key, Remedy.QUARANTINE, PullState.DECLINED)


def _failing_now(situation: Situation, verdict: Verdict) -> list[Occurrence]:
    """Its failures on the default branch since it last passed there. A skip would hide a breakage among them."""
    default_branch = situation.assessment.default_branch
    runs = situation.assessment.timeline(verdict.test, verdict.platform, LOOK_BACK)
    newest_first = (run for run in reversed(runs) if run.counted and on_default(run.job, default_branch))
    red = {run.job.key for run in takewhile(lambda run: run.mark is JobMark.FAILED, newest_first)}
    return [one for one in trusted(verdict) if one.job.key in red]
