"""An incident, from which `status`, `show`, issues and the digest all print."""

from collections import defaultdict
from dataclasses import dataclass

from bot.verdicts.identity.functions import function_of
from bot.verdicts.model import JobSummary, Occurrence, Onset, State, Verdict
from collectors.records import Job
from collectors.signatures import is_unexpected_pass


@dataclass(frozen=True, slots=True)
class EnvironmentChange:
    """Something that differs between the jobs that pass and those that fail. None: the log does not list it."""

    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        if self.before is not None and self.after is not None:
            return f"{self.name} {self.before} -> {self.after}"
        if self.after:
            return f"{self.name} {self.after} (new)"
        return f"{self.name} {self.before} (gone)"


@dataclass(frozen=True, slots=True)
class Cost:
    """What an incident has cost since `Assessment.recent_since`."""

    red_jobs: int = 0  # on the default branch
    blocked_pulls: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class NewWay:
    """Where a test that was already broken began to fail as it does now."""

    last_before: Job
    first: Job


@dataclass(frozen=True, slots=True, kw_only=True)
class StoppedJob:
    """A job of the default branch that has stopped getting through its tests, so that no test can be blamed."""

    jobs: tuple[JobSummary, ...]  # since it last did, oldest first
    last_good: Job | None
    problem: str  # as most of its newest logs have it


@dataclass(frozen=True, slots=True, kw_only=True)
class Incident:
    """Tests that began to fail together in a like way, or jobs that stopped. Templates read these fields by name."""

    id: str
    state: State
    subject: str  # which tests, in a few words
    what: str  # how they fail, likewise
    verdicts: tuple[Verdict, ...] = ()  # the cases of its main function come first
    halts: tuple[StoppedJob, ...] = ()  # stopped jobs, instead of verdicts
    onset: Onset | None
    first_failure: Occurrence | None = None
    example: Occurrence | None = None  # a recent failure that stands for the rest
    likely_bug: Occurrence | None = None  # a recent failure, of any of its tests, that looks like a real bug
    earlier: tuple[Occurrence, ...] = ()  # failures like its first, before its start; oldest first
    cost: Cost
    changed: tuple[EnvironmentChange, ...] = ()
    next_step: str

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.what}"

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(verdict.test for verdict in self.verdicts))

    @property
    def running_tests(self) -> set[str]:
        """Those of its tests that CI still runs."""
        return {verdict.test for verdict in self.verdicts if verdict.is_running}

    @property
    def platforms(self) -> list[str]:
        with_stopped_jobs = {stopped.jobs[0].job.platform for stopped in self.halts}
        return sorted(with_stopped_jobs | {verdict.platform for verdict in self.verdicts})

    @property
    def functions(self) -> dict[str, list[Verdict]]:
        """The verdicts by function, the main function first."""
        functions = defaultdict(list)
        for verdict in self.verdicts:
            functions[function_of(verdict.test)].append(verdict)
        return dict(functions)

    @property
    def first_job(self) -> Job:
        if self.onset:
            return self.onset.first_bad
        assert self.first_failure
        return self.first_failure.job

    @property
    def newest_job(self) -> Job:
        jobs = [verdict.sightings[-1].job for verdict in self.verdicts]
        jobs += [stopped.jobs[-1].job for stopped in self.halts]
        return max(jobs, key=lambda job: job.time)

    @property
    def passes_unexpectedly(self) -> bool:
        return self.example is not None and is_unexpected_pass(self.example.signature)

    @property
    def is_running(self) -> bool:
        return bool(self.halts) or any(verdict.is_running for verdict in self.verdicts)
