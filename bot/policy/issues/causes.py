"""A case is a cause, cut down to the failures that the bot may act on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.verdicts.assessment import Assessment
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.model import RECENT_FAILURES, JobMark, Occurrence, State, Verdict, cause_key
from collectors.records import Job, Origin
from collectors.signatures import suspected_bugs

OWN_CASE_AFTER = 3  # failures that make a test's lesser cause worth an issue of its own
LOOK_BACK = 100  # jobs, for a run of the default branch
QUIET_FOR, QUIET_RUNS = timedelta(days=14), 30
_MERGE_QUEUE = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-\w+")


@dataclass(frozen=True, slots=True)
class ActionableCause:
    key: str
    sightings: tuple[Occurrence, ...]  # oldest first
    verdicts: tuple[Verdict, ...]  # of every test and platform in them, worst first
    due: tuple[Verdict, ...]  # those that are flaky or broken, and mainly for this cause

    @property
    def last_failure(self) -> datetime:
        return self.sightings[-1].job.time

    def of(self, verdict: Verdict) -> list[Occurrence]:
        return [one for one in trusted(verdict) if cause_key(one) == self.key]


def find_cases(assessment: Assessment) -> dict[str, ActionableCause]:
    """Worst first."""
    sightings: dict[str, list[Occurrence]] = defaultdict(list)
    verdicts: dict[str, list[Verdict]] = defaultdict(list)
    due: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in assessment.verdicts:
        own = trusted(verdict)
        keys = [cause_key(one) for one in own]
        for key, one in zip(keys, own, strict=True):
            sightings[key].append(one)
        for key in dict.fromkeys(keys):
            verdicts[key].append(verdict)
        if verdict.state in (State.FLAKY, State.BROKEN) and established(own, assessment.default_branch):
            for key in _main_causes(verdict, own, keys, assessment.default_branch):
                due[key].append(verdict)
    return {
        key: ActionableCause(
            key, tuple(sorted(sightings[key], key=lambda one: one.job.time)), tuple(verdicts[key]), tuple(due[key])
        )
        for key in dict.fromkeys([*due, *verdicts])
    }


def trusted(verdict: Verdict | None) -> list[Occurrence]:
    """Its failures on the repository's own, committed code."""
    return [one for one in verdict.sightings if not one.job.fork and not one.job.edit] if verdict else []


def established(sightings: Sequence[Occurrence], default_branch: str) -> bool:
    """Whether it is the project's problem: what only one pull request or branch shows may be that one's own."""
    jobs = [one.job for one in sightings]
    if any(on_default(job, default_branch) for job in jobs):
        return True
    pulls = {job.branch: job.pr for job in jobs if job.pr is not None}
    return len({_pull_of(job) or pulls.get(job.branch) or job.branch for job in jobs}) > 1


def _pull_of(job: Job) -> int | None:
    queued = _MERGE_QUEUE.fullmatch(job.branch or "")
    return int(queued[1]) if queued else job.pr


def comes_and_goes(alike: Sequence[Occurrence]) -> bool:
    """Whether one failure is itself a flake. A flaky test can break too, and that failure is none."""
    return any(one.flip for one in alike) or sum(one.brief for one in alike) > 1


def has_gone_quiet(verdict: Verdict, as_of: datetime) -> bool:
    """A rare flake takes very long to be ruled out. That is no reason to start on it weeks after its last failure."""
    is_out_of_the_way = verdict.clean_runs >= QUIET_RUNS or not verdict.is_running
    return is_out_of_the_way and (verdict.last_failure or as_of) < as_of - QUIET_FOR


def shows_a_bug(sightings: Sequence[Occurrence]) -> bool:
    """Among the newest of one test's failures, so that a breakage that was mended is not held against it for ever."""
    return bool(suspected_bugs([one.signature for one in sightings[-RECENT_FAILURES:]]))


def in_ci_after(sightings: Iterable[Occurrence], time: datetime) -> list[Occurrence]:
    return [one for one in sightings if one.job.origin is Origin.CI and one.job.time > time]


def passes_in_ci(
    assessment: Assessment,
    test: str,
    platform: str,
    since: datetime | None,
    marks: Sequence[JobMark] = (JobMark.PASSED,),
) -> int:
    """On the default branch. As a rule only those that a runner or the gate named: an implied one may be a skip."""
    return sum(
        run.mark in marks
        and run.counted
        and on_default(run.job, assessment.default_branch)
        and (since is None or run.job.time > since)
        for run in assessment.timeline(test, platform)
    )


def _main_causes(verdict: Verdict, own: list[Occurrence], keys: list[str], default_branch: str) -> list[str]:
    if verdict.state is State.BROKEN:
        return keys[-1:]
    causes = defaultdict(list)
    for key, one in zip(keys, own, strict=True):
        causes[key].append(one)
    flakes = {key for key, alike in causes.items() if comes_and_goes(alike)}
    # Scatter can make a test flaky although no two of its failures are alike.
    flakes = flakes or {key for key, alike in causes.items() if any(one.brief for one in alike)}
    ours = {key for key in flakes if established(causes[key], default_branch)}
    ranked = Counter(key for key in reversed(keys) if key in ours).most_common()  # of equals, the newest first
    return [key for rank, (key, count) in enumerate(ranked) if rank == 0 or count >= OWN_CASE_AFTER]
