"""Everything that a snapshot of the history shows. It runs the five stages of judging, each a pure function:

1. `catalog`: which spellings are one test.
2. `outages`: which jobs say nothing of any test.
3. `implied`: which tests passed, in a log that names only failures.
4. `judging`: a verdict for each test and platform.
5. `incidents`: which of those belong together, and what to fix first.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from pyroaring import BitMap

from bot.settings.load import Settings
from bot.verdicts.identity.catalog import Catalog
from bot.verdicts.incidents.build import Surroundings, as_one_incident, find_incidents
from bot.verdicts.incidents.model import Incident
from bot.verdicts.incidents.stopped_jobs import find_halts
from bot.verdicts.jobs.merging import MergedJob, merge_job
from bot.verdicts.jobs.ordering import in_order_of_code, on_default
from bot.verdicts.jobs.outages import find_mass_failures
from bot.verdicts.jobs.platform import JobsOfTest, PlatformJobs
from bot.verdicts.judging.rules import judge
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.model import (
    IDLE_AFTER,
    Cause,
    JobMark,
    JobSummary,
    MassFailure,
    State,
    TimelinePoint,
    Verdict,
    group_causes,
)
from bot.verdicts.snapshot import Snapshot
from collectors.errors import UserError
from collectors.masking.text import mask_test_id
from collectors.records import EVERY_PLATFORM, Job, Origin

RECENT, RECENT_RUNS = timedelta(days=7), 10  # what an incident costs now is counted over the longer of these
_SEVERITY = {state: rank for rank, state in enumerate(State)}


class Assessment:
    """Worked out when first asked for, from the snapshot and the settings alone."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._settings = settings.verdicts
        self.default_branch = settings.default_branch or snapshot.default_branch or _usual_branch(snapshot)
        self.future_jobs = snapshot.future_jobs
        stored = in_order_of_code(snapshot.jobs, self.default_branch)
        self._catalog = Catalog(snapshot, [each for each in stored if self._is_default_ci(each.job)])
        self.test_count = self._catalog.count
        merged = [merge_job(each, self._catalog, self.default_branch) for each in stored]
        self._platforms: dict[str, PlatformJobs] = {}
        for name, numbers in _by_platform(merged).items():
            mass_failures = find_mass_failures([merged[at] for at in numbers], self._catalog.names, self._settings)
            for place, outcome in mass_failures.items():
                each = merged[numbers[place]]
                merged[numbers[place]] = replace(each, summary=replace(each.summary, mass_failure=outcome))
            jobs = [merged[at] for at in numbers]
            self._platforms[name] = PlatformJobs(name, jobs, self._catalog.names, self._catalog.renames, snapshot.paths)
        self.jobs: list[JobSummary] = sorted((each.summary for each in merged), key=lambda summary: summary.job.time)
        self.as_of = _newest_time([summary.job for summary in self.jobs])
        self._evidence_of_failing: dict[tuple[str, str], JobsOfTest] = {}  # these two are filled by `verdicts`
        self._verdict_of_failing: dict[tuple[str, str], Verdict] = {}

    @property
    def platforms(self) -> list[str]:
        return list(self._platforms)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """Of each test that failed outside an outage, wherever it failed, worst first. Some of them are stable."""
        for platform in self._platforms.values():
            for evidence in platform.evidence(self._failing_tests[platform.name]):
                self._evidence_of_failing[evidence.test, platform.name] = evidence
                self._verdict_of_failing[evidence.test, platform.name] = self._judge(evidence, platform)
        return sorted(self._verdict_of_failing.values(), key=_worst_first)

    @cached_property
    def _failing_tests(self) -> dict[str, BitMap]:
        own = {name: platform.failing_tests() for name, platform in self._platforms.items()}
        anywhere = BitMap().union(BitMap(), *own.values())
        return {
            name: own[name] | (platform.failing_tests(in_outages=True) & anywhere)
            for name, platform in self._platforms.items()
        }

    def all_verdicts(self) -> Iterator[Verdict]:
        yield from self.verdicts
        for platform in self._platforms.values():
            others = platform.evidence(platform.known - self._failing_tests[platform.name])
            yield from sorted((self._judge(evidence, platform) for evidence in others), key=_worst_first)

    @cached_property
    def incidents(self) -> list[Incident]:
        """Of the broken and the flaky tests, the costliest first."""
        failing = (verdict for verdict in self.verdicts if verdict.state in (State.BROKEN, State.FLAKY))
        platforms = self._platforms.values()
        halts = (halt for each in platforms for halt in find_halts(each, self._settings.broken_after, self.as_of))
        return find_incidents(failing, halts, self._surroundings)

    def incidents_of(self, state: State) -> list[Incident]:
        """Suspects and fixed tests are grouped too, but only when they are asked for."""
        if state in (State.BROKEN, State.FLAKY):
            return [incident for incident in self.incidents if incident.state is state]
        if state is State.STABLE:
            return []
        return find_incidents((one for one in self.verdicts if one.state is state), (), self._surroundings)

    def as_one_incident(self, verdicts: Iterable[Verdict], causes: Container[str]) -> Incident:
        return as_one_incident(verdicts, causes, self._surroundings)

    def incident_of(self, verdict: Verdict) -> Incident | None:
        return self._incident_by_test.get((verdict.test, verdict.platform))

    @cached_property
    def _incident_by_test(self) -> dict[tuple[str, str], Incident]:
        return {(one.test, one.platform): incident for incident in self.incidents for one in incident.verdicts}

    @cached_property
    def recent_since(self) -> datetime:
        starts = {each.job.run: each.job.time for each in reversed(self.jobs) if self._is_default_ci(each.job)}
        return min([self.as_of - RECENT, *sorted(starts.values())[-RECENT_RUNS:]])

    @cached_property
    def _surroundings(self) -> Surroundings:
        varied = (one for one in self._platforms.values() if len({each.environments for each in one.jobs} - {()}) > 1)
        return Surroundings(
            default_branch=self.default_branch,
            recent_since=self.recent_since,
            mass_failures=self._settings.outage_failures,
            environments={each.job.key: each.environments for platform in varied for each in platform.jobs},
            record_of=lambda one: self._record(self._evidence_of_failing[one.test, one.platform], one.platform),
        )

    @cached_property
    def causes(self) -> list[Cause]:
        """Of the tests that are not stable, the most frequent first."""
        unstable = (verdict for verdict in self.verdicts if verdict.state is not State.STABLE)
        return group_causes(sighting for verdict in unstable for sighting in verdict.sightings)

    @cached_property
    def pending_outages(self) -> list[JobSummary]:
        """For each job of the default branch, its newest run that is a pending outage. No verdict shows those."""
        pending = (summary for summary in self.jobs if summary.mass_failure is MassFailure.PENDING)
        return list({(summary.job.platform, summary.job.name): summary for summary in pending}.values())

    @cached_property
    def ongoing_outages(self) -> list[JobSummary]:
        """A platform that broke is often taken out of CI, and its last job is no news for ever."""
        return [summary for summary in self.pending_outages if self.as_of - summary.job.time <= IDLE_AFTER]

    def summary_of(self, job: Job) -> JobSummary:
        return self._summaries[job.key]

    @cached_property
    def _summaries(self) -> dict[tuple[str, int, str, str], JobSummary]:
        return {summary.job.key: summary for summary in self.jobs}

    def newest_time_on(self, platform: str) -> datetime:
        return self._newest_times[platform]

    @cached_property
    def _newest_times(self) -> dict[str, datetime]:
        return {summary.job.platform: summary.job.time for summary in self.jobs}

    def newest_whole_job(self, platform: str, name: str) -> Job | None:
        """The last run of that job on the default branch that got through its tests."""
        places = self._platforms[platform].whole_by_name.get(name) if platform in self._platforms else None
        return self._platforms[platform].jobs[places.max()].job if places else None

    def verdict(self, test: str, platform: str) -> Verdict | None:
        """The verdict of any test, under any spelling on record. None if no job of that platform names it."""
        if (test, platform) in self._verdict_of_failing:
            return self._verdict_of_failing[test, platform]
        evidence = self._evidence(test, platform)
        return self._judge(evidence, self._platforms[platform]) if evidence else None

    def verdicts_of(self, test: str) -> list[Verdict]:
        return sorted(filter(None, (self.verdict(test, platform) for platform in self._platforms)), key=_worst_first)

    def timeline(self, test: str, platform: str, limit: int | None = None) -> list[TimelinePoint]:
        """The jobs that tell of the test, or the newest `limit` of them, in the order of their code."""
        if not (evidence := self._evidence(test, platform)):
            return []
        record = self._record(evidence, platform)
        failed = record.failed | BitMap(record.excuses)
        marks = [(JobMark.RETRIED, record.retried), (JobMark.FAILED, failed), (JobMark.PASSED, evidence.passed)]
        marks += [(JobMark.IMPLIED, evidence.implied), (JobMark.SKIPPED, evidence.skipped)]
        shown = BitMap(list(BitMap().union(*(places for _, places in marks)))[-(limit or 0) :])
        marked = {place: mark for mark, places in reversed(marks) for place in places & shown}
        return [TimelinePoint(record.job(place), marked[place], place in record.counted) for place in shown]

    def spellings_of(self, test: str) -> list[str]:
        return self._catalog.spellings_of(test)

    def find(self, text: str) -> list[str]:
        return self._catalog.find(text)

    def find_one(self, text: str) -> str:
        found = self.find(text)
        if not found:
            raise UserError(f"no test in the history is called {text}. `flakewarden status --all` lists them")
        if len(found) > 1:
            raise UserError(f"{text} fits {len(found):,} tests. Name one:\n  " + "\n  ".join(found[:20]))
        return found[0]

    def _evidence(self, test: str, platform: str) -> JobsOfTest | None:
        if (test, platform) in self._evidence_of_failing:
            return self._evidence_of_failing[test, platform]
        test = mask_test_id(test)  # the quarantine list and the source have ids as a runner prints them
        if test not in self._catalog.numbers or platform not in self._platforms:
            return None
        evidence = next(self._platforms[platform].evidence(BitMap([self._catalog.numbers[test]])))
        return evidence if evidence.passed or evidence.skipped or evidence.results else None

    def _record(self, evidence: JobsOfTest, platform: str) -> RunHistory:
        return RunHistory(evidence, self._platforms[platform], self._settings.broken_after)

    def _judge(self, evidence: JobsOfTest, platform: PlatformJobs) -> Verdict:
        return judge(self._record(evidence, platform.name), self._settings, self.as_of)

    def _is_default_ci(self, job: Job) -> bool:
        return job.origin is Origin.CI and on_default(job, self.default_branch)


def _by_platform(jobs: Sequence[MergedJob]) -> dict[str, list[int]]:
    """The numbers of each platform's jobs. A run whose jobs were never listed is a gap on every platform."""
    names = sorted({each.job.platform for each in jobs} - {EVERY_PLATFORM})
    by_platform: dict[str, list[int]] = {name: [] for name in names}
    for number, each in enumerate(jobs):
        for name in names if each.job.platform == EVERY_PLATFORM else [each.job.platform]:
            by_platform[name].append(number)
    return by_platform


def _worst_first(verdict: Verdict) -> tuple[int, float, str, str]:
    """By the rate's lower bound, so that 1 failure in 2 runs does not outrank 40 in 200."""
    return _SEVERITY[verdict.state], -(verdict.interval or (0.0,))[0], verdict.test, verdict.platform


def _usual_branch(snapshot: Snapshot) -> str:
    seen = {stored.job.branch for stored in snapshot.jobs if stored.job.pr is None and not stored.job.fork}
    return "master" if "master" in seen and "main" not in seen else "main"


def _newest_time(jobs: list[Job]) -> datetime:
    in_ci = [job for job in jobs if job.origin is Origin.CI and not job.fork]
    return max((job.time for job in in_ci or jobs), default=datetime.fromtimestamp(0, UTC))
