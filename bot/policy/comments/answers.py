"""Decides, for each failure in a pull request, whether the change may be at fault.

A failure is put down to something else only if it is the same failure, with an error of the usual size.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, partial

from bot.policy.comments.jobs import name_of, ran_tests
from bot.policy.issues.causes import MAX_JOBS_BACK, comes_and_goes, is_established, trusted_failures
from bot.policy.issues.tracking import issue_numbers, issue_of_failure
from bot.policy.situation import Situation
from bot.quarantine.entries import QuarantineEntry
from bot.quarantine.new_entries import CannotQuarantine, entry_for
from bot.verdicts.assessment import Assessment
from bot.verdicts.identity.functions import function_of
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import JobMark, JobSummary, Occurrence, State, Verdict, cause_key
from bot.verdicts.statistics import DOUBT
from collectors.records import Job, Kind
from collectors.signatures import looks_like_a_bug, telling_words
from collectors.test_ids import same_test

MIN_SUSPICIOUS_STREAK = 3  # failed jobs in a row, before a flake can be said to fail too often


class Blame(StrEnum):
    """The sections of the comment, in their order."""

    NEW = "new"
    BROKEN = "broken"
    FLAKE = "flake"
    UNKNOWN = "unknown"


class Reason(StrEnum):
    """Why a failure is in its section. `comment.md` has a sentence for each value."""

    PASSES_ON_DEFAULT = "passes on default"
    NEVER_FAILED_ON_DEFAULT = "never failed on default"
    FLAKY_DIFFERENTLY = "flaky differently"
    FAR_LARGER = "far larger"
    TOO_OFTEN = "too often"
    BROKEN = "broken"
    QUARANTINED = "quarantined"
    FLAKE = "flake"
    BROKEN_DIFFERENTLY = "broken differently"
    BUG = "bug"
    GENERIC = "generic"
    SEEN_ELSEWHERE = "seen elsewhere"
    NO_BASELINE = "no baseline"


_BLAME_FOR = {
    Reason.PASSES_ON_DEFAULT: Blame.NEW,
    Reason.NEVER_FAILED_ON_DEFAULT: Blame.NEW,
    Reason.FLAKY_DIFFERENTLY: Blame.NEW,
    Reason.FAR_LARGER: Blame.NEW,
    Reason.TOO_OFTEN: Blame.NEW,
    Reason.BROKEN: Blame.BROKEN,
    Reason.QUARANTINED: Blame.FLAKE,
    Reason.FLAKE: Blame.FLAKE,
    Reason.BROKEN_DIFFERENTLY: Blame.UNKNOWN,
    Reason.BUG: Blame.UNKNOWN,
    Reason.GENERIC: Blame.UNKNOWN,
    Reason.SEEN_ELSEWHERE: Blame.UNKNOWN,
    Reason.NO_BASELINE: Blame.UNKNOWN,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """One line of the comment. `comment.md` reads these fields."""

    sighting: Occurrence  # the failure
    why: Reason
    issue: int | None = None
    # What else it stands for, once folded:
    failures: int = 1
    other_tests: int = 0
    other_platforms: int = 0

    @property
    def blame(self) -> Blame:
        return _BLAME_FOR[self.why]


class Answerer:
    """Judges the failures of pull requests. What several of them have in common is worked out once."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._issues = issue_numbers(situation)
        self._entries: dict[tuple[int, ...], QuarantineEntry | None] = {}  # by the ids of the failures that made each
        self._reason_from_default_branch = cache(partial(_reason_from_default_branch, situation.assessment))

    def answer(self, failure: Occurrence, number: int, summaries: list[JobSummary], *, roughly: bool) -> Answer:
        """Judges a failure in the pull request of that number, whose jobs are `summaries`.

        `roughly` takes the usual size of an error from all failures, this pull request's too, so that one reckoning
        serves every pull request. That shows whether an earlier answer still holds, but it must never be posted.
        """
        test, platform = failure.test, failure.job.platform
        verdict = self._situation.assessment.verdict(test, platform)
        assert verdict
        why = self._reason_from_failures(failure, verdict, number, roughly)
        if why is None:
            # Nothing like it has been seen, so no issue is about it.
            return Answer(sighting=failure, why=self._reason_from_default_branch(test, platform))
        if _BLAME_FOR[why] is Blame.FLAKE and _fails_too_often(verdict, failure.job, summaries):
            why = Reason.TOO_OFTEN
        issue = issue_of_failure(self._situation, failure) or self._issues.get((test, platform))
        return Answer(sighting=failure, why=why, issue=issue)

    def _reason_from_failures(self, failure: Occurrence, verdict: Verdict, number: int, roughly: bool) -> Reason | None:
        """Compares a failure with the test's failures outside the pull request. None means that they say nothing."""
        default_branch = self._situation.assessment.default_branch
        cause = cause_key(failure)
        anywhere = trusted_failures(verdict)
        elsewhere = [other for other in anywhere if other.job.pr != number]
        if verdict.state is State.BROKEN:
            on_default_branch = [other for other in elsewhere if on_default(other.job, default_branch)]
            if on_default_branch and cause_key(on_default_branch[-1]) == cause:
                return Reason.BROKEN
            return Reason.BROKEN_DIFFERENTLY
        if _is_quarantined(self._situation, failure):
            return Reason.QUARANTINED

        alike_anywhere = [other for other in anywhere if cause_key(other) == cause]
        alike = [other for other in alike_anywhere if other.job.pr != number]
        is_flaky_elsewhere = verdict.state is State.FLAKY and is_established(elsewhere, default_branch)
        if not alike:
            return Reason.FLAKY_DIFFERENTLY if is_flaky_elsewhere else None
        if is_flaky_elsewhere and comes_and_goes(alike):
            return self._reason_beside_a_flake(failure, alike_anywhere if roughly else alike)
        return Reason.SEEN_ELSEWHERE

    def _reason_beside_a_flake(self, failure: Occurrence, alike: list[Occurrence]) -> Reason:
        """A failure is the known flake only if a quarantine entry for that flake would excuse it."""
        if failure.signature.kind in (Kind.NAN, Kind.SHAPE):
            return Reason.BUG
        if looks_like_a_bug(failure.signature) and not all(looks_like_a_bug(other.signature) for other in alike):
            return Reason.FAR_LARGER
        entry = self._entry_for(alike)
        if entry is None:
            return Reason.GENERIC
        return Reason.FAR_LARGER if entry.objection(failure.signature) else Reason.FLAKE

    def _entry_for(self, alike: list[Occurrence]) -> QuarantineEntry | None:
        ids = tuple(failure.failure_id for failure in alike)
        if ids not in self._entries:
            try:
                self._entries[ids] = entry_for(alike[-1].test, None, [failure.signature for failure in alike])
            except CannotQuarantine:
                self._entries[ids] = None
        return self._entries[ids]


def _is_quarantined(situation: Situation, failure: Occurrence) -> bool:
    for entry in situation.repository.entries():
        is_for_the_test = entry.holds_on(failure.job.platform) and same_test(entry.test, failure.test)
        if is_for_the_test and entry.excuses(failure.signature):
            return True
    return False


def _reason_from_default_branch(assessment: Assessment, test: str, platform: str) -> Reason:
    verdict = assessment.verdict(test, platform)
    assert verdict
    timeline = assessment.timeline(test, platform, MAX_JOBS_BACK)
    runs = [run for run in timeline if on_default(run.job, assessment.default_branch)]
    if runs and runs[-1].mark is JobMark.FAILED and not runs[-1].counted:
        return Reason.NO_BASELINE  # it has just failed there too, in what may be an outage

    if counted_runs := [run for run in runs if run.counted]:
        has_passed = counted_runs[-1].mark in (JobMark.PASSED, JobMark.IMPLIED)
        return Reason.PASSES_ON_DEFAULT if has_passed else Reason.NO_BASELINE

    # The default branch has not named the test, which may be a new one.
    on_platform = (summary for summary in assessment.jobs if summary.job.platform == platform)
    if not verdict.sightings and any(summary.on_default_branch and summary.passed for summary in on_platform):
        return Reason.NEVER_FAILED_ON_DEFAULT
    return Reason.NO_BASELINE


def _fails_too_often(verdict: Verdict, job: Job, summaries: list[JobSummary]) -> bool:
    """Whether a flake's streak in a pull request is too long for its rate. A change can make a rare failure steady."""
    runs = [summary.job for summary in summaries if name_of(summary.job) == name_of(job) and ran_tests(summary)]
    if len(runs) < MIN_SUSPICIOUS_STREAK:
        return False  # which spares going through all of the test's failures
    failed_jobs = {failure.job.key for failure in (*verdict.sightings, *verdict.excused) if not failure.passes}
    streak = 0
    for run in reversed(runs):
        if run.key not in failed_jobs:
            break
        streak += 1
    if streak < MIN_SUSPICIOUS_STREAK:
        return False
    rate_in_trials = verdict.trial_failures / (verdict.trial_runs or 1)
    rate = max(verdict.rate or 0, rate_in_trials)
    return rate ** (streak - 1) < DOUBT


def folded(situation: Situation, answers: list[Answer]) -> list[Answer]:
    """Gives one answer for each incident, and for each way in which the other tests fail. The largest come first."""
    groups = defaultdict(list)
    for answer in answers:
        groups[answer.why, answer.issue, _subject_of(situation, answer)].append(answer)
    return [
        replace(
            group[0],
            failures=len(group),
            other_tests=len({answer.sighting.test for answer in group}) - 1,
            other_platforms=len({answer.sighting.job.platform for answer in group}) - 1,
        )
        for group in sorted(groups.values(), key=len, reverse=True)
    ]


def _subject_of(situation: Situation, answer: Answer) -> str:
    failure = answer.sighting
    verdict = situation.assessment.verdict(failure.test, failure.job.platform)
    incident = situation.assessment.incident_of(verdict) if verdict else None
    if incident and answer.blame in (Blame.BROKEN, Blame.FLAKE):
        return incident.id
    return telling_words(failure.signature) or function_of(failure.test)
