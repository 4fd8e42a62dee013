"""Proposes a quarantine entry, or a skip in the source, for a flaky test. Never for what may be a real bug."""

import math
from collections.abc import Sequence
from functools import partial

from bot.policy.issues.causes import (
    ActionableCause,
    comes_and_goes,
    has_gone_quiet,
    in_ci_after,
    is_established,
    recent_default_runs,
    shows_a_bug,
    trusted_failures,
)
from bot.policy.issues.tracking import issue_of
from bot.policy.keys import is_skip_key, key_of
from bot.policy.ledger import CommandVerb, PullRecord, PullState, Remedy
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
from collectors.test_ids import own_name

MAX_TESTS = 20  # in one pull request
MIN_FAILURES = 2  # one alone may have been the machine's
MIN_NEW_FAILURES = 3  # before what a person undid is proposed again


def propose_quarantines(situation: Situation) -> PullProposals:
    """Gives one proposal for each cause."""
    return _Proposer(situation).propose()


class _Proposer:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._asked = situation.asked_to(CommandVerb.QUARANTINE)
        self._proposed = situation.ledger.keys_in_open_pulls(Remedy.QUARANTINE)
        self._room = _room_in_quarantine(situation)
        self._left_out = 0
        self._chosen: set[str] = set()  # for an earlier cause
        self._found = PullProposals()

    def propose(self) -> PullProposals:
        for cause in self._situation.causes.values():
            if choices := self._choose_tests(cause):
                self._found.wanted.append(self._proposal(cause, choices))
        if self._left_out:
            left_out = counted(self._left_out, "test")
            self._found.notes.append(f"The quarantine is full (policy.quarantine_share): {left_out} left out.")
        return self._found

    def _choose_tests(self, cause: ActionableCause) -> dict[str, QuarantineChoice]:
        situation = self._situation
        choices: dict[str, QuarantineChoice] = {}
        for verdict in self._candidates(cause):
            key = key_of(verdict)
            if key in self._chosen:
                continue
            is_asked = key in self._asked
            is_proposed = key in self._proposed
            if not (is_asked or is_proposed or _is_due(situation, cause, verdict)):
                continue
            if objection := _objection(situation, cause, verdict, asked=is_asked):
                self._found.obsolete.setdefault((Remedy.QUARANTINE, key), objection)  # its main cause comes first
                continue
            if not is_proposed and self._room <= 0:
                self._left_out += 1
                continue
            if len(choices) >= MAX_TESTS:
                continue
            try:
                choices[key] = choose(situation, cause, verdict)
            except UserError as problem:  # it takes no room, or it would hold up the others for ever
                self._found.notes.append(f"No quarantine pull request for {own_name(verdict.test)}: {problem}")
                continue
            self._chosen.add(key)
            if not is_proposed:
                self._room -= 1
        return choices

    def _candidates(self, cause: ActionableCause) -> list[Verdict]:
        """A cause speaks for the tests that are due to it, and for others whose newest failure it has."""
        candidates = list(cause.due)
        if not self._asked and not self._proposed:
            return candidates  # the others matter only if they were asked for, or are proposed already
        due_ids = {id(verdict) for verdict in cause.due}
        for verdict in cause.verdicts:
            if id(verdict) not in due_ids and cause_key(trusted_failures(verdict)[-1]) == cause.key:
                candidates.append(verdict)
        return candidates

    def _proposal(self, cause: ActionableCause, choices: dict[str, QuarantineChoice]) -> PullProposal:
        first = next(iter(choices.values())).verdict
        return PullProposal(
            remedy=Remedy.QUARANTINE,
            key=cause.key,
            name=own_name(first.test),
            about=tuple(choices),
            platform=first.platform,
            reason=first.reason,
            draft=partial(draft_quarantine, self._situation, cause, list(choices.values())),
            asked=any(key in self._asked for key in choices),
        )


def check_quarantine(situation: Situation, verdict: Verdict) -> None:
    """Raises UserError with the reason why a test cannot be quarantined, even for a person who asks."""
    cause = situation.causes[cause_key(trusted_failures(verdict)[-1])]
    if objection := _objection(situation, cause, verdict, asked=True):
        raise UserError(objection)
    is_proposed = key_of(verdict) in situation.ledger.keys_in_open_pulls(Remedy.QUARANTINE)
    if not is_proposed and _room_in_quarantine(situation) <= 0:
        raise UserError("The quarantine is full. Fix a test that is in it, or raise policy.quarantine_share.")
    # Only writing it shows whether it can be written.
    draft_quarantine(situation, cause, [choose(situation, cause, verdict)], situation.now.date())


def _room_in_quarantine(situation: Situation) -> int:
    """Gives how many more tests may be held. A test counts once for each platform."""
    assessment = situation.assessment
    suite_size = assessment.test_count
    for summary in assessment.jobs:
        if summary.on_default_branch:  # a log of dots counts more tests than it names
            suite_size = max(suite_size, summary.passed + summary.failed + summary.skipped)
    held = {key for key, tracked in situation.ledger.watches.items() if tracked.held and not is_skip_key(key)}
    proposed = situation.ledger.keys_in_open_pulls(Remedy.QUARANTINE)
    return math.ceil(suite_size * situation.policy.quarantine_share) - len(held | proposed)


def _objection(situation: Situation, cause: ActionableCause, verdict: Verdict, *, asked: bool) -> str | None:
    """Says why a test must not be quarantined. An open pull request is withdrawn for any such reason."""
    if objection := _objection_to_anyone(situation, cause, verdict):
        return objection
    if asked:
        return None  # a person who asks takes the place of some evidence
    return _objection_to_the_bot(situation, cause, verdict)


def _objection_to_anyone(situation: Situation, cause: ActionableCause, verdict: Verdict) -> str | None:
    if verdict.state is State.BROKEN:
        return f"The test is broken, not flaky. {verdict.reason}"
    if verdict.state in (State.FIXED, State.STABLE):
        return f"The test has stopped failing. {verdict.reason}"
    if situation.tracked(verdict.test, verdict.platform).held:
        return "The test is quarantined already."
    if changes_each_run(verdict.test):
        return "Its id changes from run to run, so nothing can name it. Give its cases ids of their own."
    if any(failure.signature.kind in (Kind.NAN, Kind.SHAPE) for failure in cause.failures_of(verdict)):
        return "A NaN or a wrong shape is a bug, not noise."
    if not is_established(trusted_failures(verdict), situation.assessment.default_branch):
        return "It has failed in only one pull request or branch."
    return None


def _objection_to_the_bot(situation: Situation, cause: ActionableCause, verdict: Verdict) -> str | None:
    tracked = situation.tracked(verdict.test, verdict.platform)
    failures = cause.failures_of(verdict)
    if not situation.policy.quarantine_prs:
        return "Quarantine pull requests are switched off."
    if situation.is_ignored(verdict.test):
        return f"{situation.ledger.ignored[verdict.test]} asked to ignore the test."
    if tracked.fix and tracked.fix.bug:
        return f"Measuring it points to a bug. {tracked.fix.reason}"
    if shows_a_bug(failures):
        return "A recent failure looks like a bug, not like noise."
    if verdict.state is State.FLAKY and not comes_and_goes(failures):  # a suspect may only have lost its trials
        return "This failure has not been seen to come and go, so it may be a breakage."
    other_causes = {cause_key(failure) for failure in _failing_now(situation, verdict)} - {cause.key}
    for key in other_causes:
        if not comes_and_goes(situation.causes[key].failures_of(verdict)):
            return "The test now fails on the default branch in another way."
    if objection_to_patch(situation, tracked) is None:
        return "A verified patch takes its place."
    return None


def _is_due(situation: Situation, cause: ActionableCause, verdict: Verdict) -> bool:
    """Whether it is time to propose a quarantine that nobody asked for. An open one is not withdrawn over this."""
    if situation.policy.issues and situation.forge.has_issues:
        issue = issue_of(situation, verdict)
        if issue is None or issue.closed:
            return False
    if not any(verdict is due for due in cause.due):
        return False
    failures = cause.failures_of(verdict)
    if sum(failure.failures for failure in failures) < MIN_FAILURES:
        return False
    if has_gone_quiet(verdict, situation.assessment.as_of):
        return False
    if len({failure.job.key for failure in _failing_now(situation, verdict)}) > 1:
        return False  # it may be breaking
    if not _has_failed_since_its_fix(situation, verdict, failures):
        return False
    newest_run = situation.assessment.timeline(verdict.test, verdict.platform, 1)
    if any(run.mark is JobMark.SKIPPED for run in newest_run):
        return False
    declined = situation.pulls_about(key_of(verdict), Remedy.QUARANTINE, PullState.DECLINED)
    return has_new_evidence(failures, declined)


def _has_failed_since_its_fix(situation: Situation, verdict: Verdict, failures: list[Occurrence]) -> bool:
    """A test that was re-enabled, or patched, must first fail again on the default branch."""
    tracked = situation.tracked(verdict.test, verdict.platform)
    merged = situation.pulls_about(key_of(verdict), Remedy.TOLERANCE, PullState.MERGED)
    fix_times = [record.ended for record in merged if record.ended]
    if tracked.lifted:
        fix_times.append(tracked.lifted)
    if not fix_times:
        return True
    default_branch = situation.assessment.default_branch
    since_then = [
        failure for failure in in_ci_after(failures, max(fix_times)) if on_default(failure.job, default_branch)
    ]
    needed = MIN_NEW_FAILURES if tracked.by_hand else 1
    return len(since_then) >= needed


def has_new_evidence(failures: Sequence[Occurrence], closed_pulls: list[PullRecord]) -> bool:
    """Whether to propose again what people have closed. That takes as many failures again as they knew of."""
    ended = max((record.ended for record in closed_pulls if record.ended), default=None)
    if ended is None:
        return True
    known = sum(failure.job.origin is Origin.CI and failure.job.time <= ended for failure in failures)
    return len(in_ci_after(failures, ended)) >= max(MIN_NEW_FAILURES, known)


def _failing_now(situation: Situation, verdict: Verdict) -> list[Occurrence]:
    """Gives a test's failures on the default branch since it last passed there. They may be a breakage."""
    streak = set()
    for run in reversed(recent_default_runs(situation.assessment, verdict.test, verdict.platform)):
        if run.mark is not JobMark.FAILED:
            break
        streak.add(run.job.key)
    return [failure for failure in trusted_failures(verdict) if failure.job.key in streak]
