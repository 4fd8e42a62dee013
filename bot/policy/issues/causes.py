"""Causes, cut down to the failures that the bot may act on, and the questions that it asks of such failures."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.verdicts.assessment import Assessment
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import RECENT_FAILURES, JobMark, Occurrence, State, TimelinePoint, Verdict, cause_key
from collectors.records import Job, Origin
from collectors.signatures import suspected_bugs

MIN_LESSER_CAUSE_FAILURES = 3  # that make a test's lesser cause worth acting on as well
MAX_JOBS_BACK = 100  # to look for a test's runs on the default branch
MIN_QUIET_TIME = timedelta(days=14)
MIN_QUIET_RUNS = 30
_MERGE_QUEUE = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-\w+")


@dataclass(frozen=True, slots=True, kw_only=True)
class ActionableCause:
    """The trusted failures that have one cause key."""

    key: str
    failures: tuple[Occurrence, ...]  # oldest first
    verdicts: tuple[Verdict, ...]  # of every test and platform in them, worst first
    due: tuple[Verdict, ...]  # those that are flaky or broken, and mainly for this cause

    @property
    def last_failure(self) -> datetime:
        return self.failures[-1].job.time

    def failures_of(self, verdict: Verdict) -> list[Occurrence]:
        return [failure for failure in trusted_failures(verdict) if cause_key(failure) == self.key]


def find_causes(assessment: Assessment) -> dict[str, ActionableCause]:
    """Gives the causes by key, the worst first."""
    failures: dict[str, list[Occurrence]] = defaultdict(list)
    verdicts: dict[str, list[Verdict]] = defaultdict(list)
    due: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in assessment.verdicts:
        trusted = trusted_failures(verdict)
        for key, alike in _by_cause(trusted).items():
            failures[key] += alike
            verdicts[key].append(verdict)
        if verdict.state in (State.FLAKY, State.BROKEN) and is_established(trusted, assessment.default_branch):
            for key in _main_causes(verdict, trusted, assessment.default_branch):
                due[key].append(verdict)

    causes = {}
    for key in dict.fromkeys([*due, *verdicts]):
        oldest_first = sorted(failures[key], key=lambda failure: failure.job.time)
        causes[key] = ActionableCause(
            key=key, failures=tuple(oldest_first), verdicts=tuple(verdicts[key]), due=tuple(due[key])
        )
    return causes


def _by_cause(failures: list[Occurrence]) -> dict[str, list[Occurrence]]:
    by_cause = defaultdict(list)
    for failure in failures:
        by_cause[cause_key(failure)].append(failure)
    return by_cause


def _main_causes(verdict: Verdict, failures: list[Occurrence], default_branch: str) -> list[str]:
    """Gives the keys of the causes for which a test is flaky or broken."""
    if verdict.state is State.BROKEN:
        return [cause_key(failures[-1])]

    by_cause = _by_cause(failures)
    flakes = {key for key, alike in by_cause.items() if comes_and_goes(alike)}
    if not flakes:  # scatter can make a test flaky although no two of its failures are alike
        flakes = {key for key, alike in by_cause.items() if any(failure.brief for failure in alike)}
    established = {key for key in flakes if is_established(by_cause[key], default_branch)}

    # Of equally common causes, the newest comes first.
    newest_first = (cause_key(failure) for failure in reversed(failures))
    ranked = Counter(key for key in newest_first if key in established).most_common()
    return [key for rank, (key, count) in enumerate(ranked) if rank == 0 or count >= MIN_LESSER_CAUSE_FAILURES]


def trusted_failures(verdict: Verdict | None) -> list[Occurrence]:
    """Gives a test's failures on the repository's own, committed code, oldest first."""
    if verdict is None:
        return []
    return [failure for failure in verdict.sightings if not failure.job.fork and not failure.job.edit]


def is_established(failures: Sequence[Occurrence], default_branch: str) -> bool:
    """Whether failures are the project's problem: what only one pull request or branch shows may be its own."""
    jobs = [failure.job for failure in failures]
    if any(on_default(job, default_branch) for job in jobs):
        return True
    pull_by_branch = {job.branch: job.pr for job in jobs if job.pr is not None}
    pulls_or_branches = {_pull_of(job) or pull_by_branch.get(job.branch) or job.branch for job in jobs}
    return len(pulls_or_branches) > 1


def _pull_of(job: Job) -> int | None:
    """A pull request and its turn in the merge queue are one."""
    queued = _MERGE_QUEUE.fullmatch(job.branch or "")
    return int(queued[1]) if queued else job.pr


def comes_and_goes(alike: Sequence[Occurrence]) -> bool:
    """Whether one way of failing is itself a flake. A flaky test can break too, and that failure is none."""
    if any(failure.flip for failure in alike):
        return True
    return sum(failure.brief for failure in alike) > 1


def has_gone_quiet(verdict: Verdict, as_of: datetime) -> bool:
    """Whether a test last failed too long ago to start on it, although a rare flake takes very long to rule out."""
    if verdict.is_running and verdict.clean_runs < MIN_QUIET_RUNS:
        return False
    return verdict.last_failure is not None and verdict.last_failure < as_of - MIN_QUIET_TIME


def shows_a_bug(failures: Sequence[Occurrence]) -> bool:
    """Whether a test's newest failures look like a bug. A breakage that was fixed is not held against it for ever."""
    return bool(suspected_bugs([failure.signature for failure in failures[-RECENT_FAILURES:]]))


def in_ci_after(failures: Iterable[Occurrence], time: datetime) -> list[Occurrence]:
    return [failure for failure in failures if failure.job.origin is Origin.CI and failure.job.time > time]


def recent_default_runs(assessment: Assessment, test: str, platform: str) -> list[TimelinePoint]:
    """Gives a test's recent runs that count on the default branch, oldest first."""
    timeline = assessment.timeline(test, platform, MAX_JOBS_BACK)
    return [run for run in timeline if run.counted and on_default(run.job, assessment.default_branch)]


def passes_in_ci(
    assessment: Assessment, test: str, platform: str, since: datetime | None, *, implied_too: bool = False
) -> int:
    """Counts a test's passes on the default branch. As a rule an implied pass is left out, since it may be a skip."""
    marks = (JobMark.PASSED, JobMark.IMPLIED) if implied_too else (JobMark.PASSED,)
    passes = 0
    for run in assessment.timeline(test, platform):
        if since is not None and run.job.time <= since:
            continue
        if run.unexplained:
            continue
        if run.mark in marks and run.counted and on_default(run.job, assessment.default_branch):
            passes += 1
    return passes
