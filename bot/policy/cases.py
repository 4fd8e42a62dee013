"""A case is a cause, cut down to the failures that the bot may act on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.policy.markers import short_hash
from bot.verdicts.assessment import Assessment, cause_key
from bot.verdicts.identity import parts
from bot.verdicts.model import RECENT_FAILURES, Sighting, State, Verdict
from collectors.records import Job, Origin
from collectors.signatures import suspected_bugs

OWN_CASE_AFTER = 3  # failures that make a test's lesser cause worth an issue of its own


@dataclass(frozen=True, slots=True)
class Case:
    key: str
    sightings: tuple[Sighting, ...]  # oldest first
    verdicts: tuple[Verdict, ...]  # of every test and platform in them, worst first
    due: tuple[Verdict, ...]  # those that are flaky or broken, and mainly for this cause

    @property
    def last_failure(self) -> datetime:
        return self.sightings[-1].job.time

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(verdict.test for verdict in (*self.due, *self.verdicts)))

    @property
    def names(self) -> tuple[str, ...]:
        """What stays the same when a test is spelt more fully, or its failure is worded anew."""
        return tuple(sorted({short_hash(parts(test)[-2:]) for test in self.tests[:20]}))

    def of(self, verdict: Verdict) -> list[Sighting]:
        return [one for one in trusted(verdict) if cause_key(one) == self.key]


def find_cases(assessment: Assessment) -> dict[str, Case]:
    """Worst first."""
    sightings: dict[str, list[Sighting]] = defaultdict(list)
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
            for key in _main_causes(verdict, keys):
                due[key].append(verdict)
    return {
        key: Case(
            key, tuple(sorted(sightings[key], key=lambda one: one.job.time)), tuple(verdicts[key]), tuple(due[key])
        )
        for key in dict.fromkeys([*due, *verdicts])
    }


def trusted(verdict: Verdict | None) -> list[Sighting]:
    """Its failures on the repository's own, committed code."""
    return [one for one in verdict.sightings if not one.job.fork and not one.job.edit] if verdict else []


def on_default(job: Job, default_branch: str) -> bool:
    return job.pr is None and not job.fork and job.branch in (None, default_branch)


def established(sightings: Sequence[Sighting], default_branch: str) -> bool:
    """Whether it is the project's problem: what only one pull request or branch shows may be that one's own."""
    jobs = [one.job for one in sightings]
    pulls = {job.pr for job in jobs if job.pr is not None}
    branches = {job.branch for job in jobs} - {job.branch for job in jobs if job.pr is not None}
    return any(on_default(job, default_branch) for job in jobs) or len(pulls) + len(branches) > 1


def shows_a_bug(sightings: Sequence[Sighting]) -> bool:
    """Among the newest of one test's failures, so that a breakage that was mended is not held against it for ever."""
    return bool(suspected_bugs([one.signature for one in sightings[-RECENT_FAILURES:]]))


def in_ci_after(sightings: Iterable[Sighting], time: datetime) -> list[Sighting]:
    return [one for one in sightings if one.job.origin is Origin.CI and one.job.time > time]


def _main_causes(verdict: Verdict, keys: list[str]) -> list[str]:
    if verdict.state is State.BROKEN:
        return keys[-1:]
    ranked = Counter(reversed(keys)).most_common()  # of equals, the newest first
    return [key for rank, (key, count) in enumerate(ranked) if rank == 0 or count >= OWN_CASE_AFTER]
