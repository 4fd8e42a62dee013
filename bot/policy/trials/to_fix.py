"""Finds the flaky tests to send to `fix`, and what it has to know of their failures in CI."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from bot.policy.issues.causes import ActionableCause, has_gone_quiet, in_ci_after, trusted_failures
from bot.policy.issues.tracking import record_of
from bot.policy.keys import key_of
from bot.policy.ledger import PullState, Remedy, TrialPurpose
from bot.policy.pulls.quarantine import has_new_evidence
from bot.policy.pulls.tolerance import objection_to_patch
from bot.policy.situation import Situation
from bot.policy.trials.budget import has_room_to_spare
from bot.policy.trials.candidate import TrialCandidate, commit_to_run, may_be_tried
from bot.verdicts.incidents.repeat_command import is_python
from bot.verdicts.model import Occurrence, State, Verdict
from collectors.records import Kind, Origin, Signature
from collectors.signatures import error_size

MAX_LOGGED_ERRORS = 5  # of each kind
MAX_DIAGNOSED_TESTS = 3  # of those that fail in one way
MIN_MEASURING_INTERVAL = timedelta(days=7)
_NUMERICAL_KINDS = (Kind.TOLERANCE, Kind.BOUND)


def to_measure(situation: Situation) -> Iterator[TrialCandidate]:
    """Gives the flaky tolerances and bounds, which are the likeliest to get a patch."""
    for cause in situation.causes.values():
        if cause.failures[-1].signature.kind in _NUMERICAL_KINDS:
            yield from _to_fix(situation, cause, cause.due, "A tolerance or a bound may be too tight.")


def to_diagnose(situation: Situation) -> Iterator[TrialCandidate]:
    """Gives all other flakes. They must not hold up tomorrow's suspect, whose quarantine waits for its trial."""
    if not has_room_to_spare(situation.ledger, situation.policy, situation.now):
        return
    for cause in situation.causes.values():
        signature = cause.failures[-1].signature
        if signature.kind in _NUMERICAL_KINDS:
            continue
        verdicts = [verdict for verdict in cause.due if _can_be_diagnosed(situation, verdict, signature)]
        yield from _to_fix(situation, cause, verdicts[:MAX_DIAGNOSED_TESTS], "The cause of the flake is to be found.")


def _can_be_diagnosed(situation: Situation, verdict: Verdict, signature: Signature) -> bool:
    if not is_python(verdict.test, signature.file):
        return False  # in other languages, `fix` knows only tolerances
    return verdict.platform in situation.machines.platforms and not has_gone_quiet(verdict, situation.assessment.as_of)


def _to_fix(
    situation: Situation, cause: ActionableCause, verdicts: Sequence[Verdict], reason: str
) -> Iterator[TrialCandidate]:
    if not verdicts or not situation.policy.tolerance_prs:
        return
    if _was_closed(situation, cause) or _is_being_fixed(situation, cause):
        return
    for verdict in verdicts:
        commit = commit_to_run(situation, verdict.platform)
        if commit and _needs_measuring(situation, cause, verdict):
            yield TrialCandidate(
                purpose=TrialPurpose.FIX,
                platform=verdict.platform,
                commit=commit,
                tracked=[(key_of(verdict), situation.tracked(verdict.test, verdict.platform))],
                reason=f"{reason} {verdict.reason}",
                logged=logged_failures(verdict, cause.failures_of(verdict)),
            )


def _was_closed(situation: Situation, cause: ActionableCause) -> bool:
    """Whether the issues of all its tests were closed after its last failure."""
    records = (record_of(situation, verdict) for verdict in cause.due)
    return all(record and record.settled and cause.last_failure <= record.settled for record in records)


def _is_being_fixed(situation: Situation, cause: ActionableCause) -> bool:
    """A cause's tests fail at one assertion, so their patches would collide: it gets one at a time."""
    keys = tuple(key_of(verdict) for verdict in cause.due)
    for trial in situation.ledger.trials.values():
        if trial.purpose is TrialPurpose.FIX and not set(trial.about).isdisjoint(keys):
            return True
    return any(objection_to_patch(situation, tracked) is None for tracked in situation.ledger.tracked_among(keys))


def _needs_measuring(situation: Situation, cause: ActionableCause, verdict: Verdict) -> bool:
    key = key_of(verdict)
    tracked = situation.tracked(verdict.test, verdict.platform)
    if verdict.state is not State.FLAKY or not may_be_tried(situation, key, tracked, verdict.test):
        return False
    if tracked.held and situation.repository.skip_of(verdict.test, verdict.platform, tracked.file):
        return False  # it would not run
    failures = cause.failures_of(verdict)
    if tracked.lifted and not tracked.by_hand and not in_ci_after(failures, tracked.lifted):
        return False  # it has earned its way out of quarantine
    if tracked.fixed_at and not tracked.is_patch_outdated:
        fails_in_a_new_way = tracked.fixed_at < failures[0].job.time <= situation.now  # CI's clock may be ahead
        still_fails = in_ci_after(failures, tracked.fixed_at + MIN_MEASURING_INTERVAL)
        if not fails_in_a_new_way and not still_fails:
            return False
    reviewed = situation.pulls_about(key, Remedy.TOLERANCE, PullState.MERGED, PullState.DECLINED)
    return has_new_evidence(failures, reviewed)


def logged_failures(verdict: Verdict | None, to_explain: Sequence[Occurrence]) -> list[Signature]:
    """Gives CI's newest NaN or wrong shape, its worst numbers, and the newest of the failures to explain."""
    in_ci = _signatures_in_ci(trusted_failures(verdict))
    bugs = [signature for signature in in_ci if signature.kind in (Kind.NAN, Kind.SHAPE)]
    errors = [signature for signature in in_ci if signature.kind is Kind.TOLERANCE]
    errors.sort(key=lambda signature: -(error_size(signature) or 0))
    bounds = [signature for signature in in_ci if signature.kind is Kind.BOUND]
    bounds.sort(key=lambda signature: -_distance_past_the_bound(signature))
    logged = bugs[-1:] + errors[:MAX_LOGGED_ERRORS] + bounds[:MAX_LOGGED_ERRORS]
    newest = _signatures_in_ci(to_explain)[-1:]
    return logged + [
        signature for signature in newest if signature.kind not in _NUMERICAL_KINDS and signature not in logged
    ]


def _signatures_in_ci(failures: Sequence[Occurrence]) -> list[Signature]:
    return [failure.signature for failure in failures if failure.job.origin is Origin.CI]


def _distance_past_the_bound(signature: Signature) -> float:
    if signature.value is None or signature.limit is None:
        return 0
    return abs(signature.value - signature.limit)
