"""The way into judging: `Assessment` runs the five stages that this package's docstring describes."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from pyroaring import BitMap

from bot.settings.load import Settings
from bot.verdicts.identity.catalog import Catalog
from bot.verdicts.incidents.build import Surroundings, as_one_incident
from bot.verdicts.incidents.model import Incident, StoppedJob
from bot.verdicts.incidents.ranking import find_incidents
from bot.verdicts.incidents.stopped_jobs import find_stopped_jobs
from bot.verdicts.jobs.merging import MergedJob, merge_job
from bot.verdicts.jobs.ordering import in_order_of_code, on_default
from bot.verdicts.jobs.outages import find_mass_failures
from bot.verdicts.jobs.platform import JobsOfTest, PlatformJobs
from bot.verdicts.jobs.positions import union_of
from bot.verdicts.jobs.selections import steady_selections
from bot.verdicts.judging.judge import judge
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.model import IDLE_AFTER, Cause, JobSummary, MassFailure, State, TimelinePoint, Verdict, group_causes
from bot.verdicts.snapshot import Snapshot
from collectors.errors import UserError
from collectors.masking.text import mask_test_id
from collectors.records import EVERY_PLATFORM, Job, JobKey, Origin

# What an incident costs now is counted over the longer of these two.
RECENT = timedelta(days=7)
RECENT_RUNS = 10

MAX_TESTS_OFFERED = 20  # where a name fits several
_SEVERITY = {state: rank for rank, state in enumerate(State)}


class Assessment:
    """Everything that a snapshot of the history shows. Verdicts and incidents are worked out when first asked for."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self.settings = settings.verdicts
        self.snapshot = snapshot
        self.default_branch = settings.default_branch or snapshot.default_branch or _guess_default_branch(snapshot)
        self.future_jobs = snapshot.future_jobs

        stored_jobs = in_order_of_code(snapshot.jobs, self.default_branch)
        self._catalog = Catalog(snapshot, [stored for stored in stored_jobs if self._is_default_ci(stored.job)])
        self.test_count = self._catalog.count

        merged_jobs = [merge_job(stored, self._catalog, self.default_branch) for stored in stored_jobs]
        self._platforms: dict[str, PlatformJobs] = {}
        for name, positions in _positions_by_platform(merged_jobs).items():
            platform = self._platform_of(name, [merged_jobs[position] for position in positions], snapshot.paths)
            self._platforms[name] = platform
            for position, merged in zip(positions, platform.jobs, strict=True):
                merged_jobs[position] = merged  # it now says whether it was a mass failure

        self.jobs: list[JobSummary] = [merged.summary for merged in merged_jobs]
        self.jobs.sort(key=lambda summary: summary.job.time)
        self.as_of = _newest_time([summary.job for summary in self.jobs])

        # By test and platform. `verdicts` fills these two, so that a later question about a failing test is cheap.
        self._known_jobs: dict[tuple[str, str], JobsOfTest] = {}
        self._known_verdicts: dict[tuple[str, str], Verdict] = {}

    def _platform_of(self, name: str, jobs: list[MergedJob], paths: Mapping[int, str]) -> PlatformJobs:
        selections = steady_selections(jobs)
        for index, outcome in find_mass_failures(jobs, selections, self._catalog.names, self.settings).items():
            summary = replace(jobs[index].summary, mass_failure=outcome)
            jobs[index] = replace(jobs[index], summary=summary)
        return PlatformJobs(name, jobs, selections, self._catalog, paths)

    def _is_default_ci(self, job: Job) -> bool:
        return job.origin is Origin.CI and on_default(job, self.default_branch)

    # Verdicts

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The verdicts of each test that failed outside an outage, wherever it failed. Worst first; some are stable."""
        for name, platform in self._platforms.items():
            for test_jobs in platform.jobs_of(self._failing_tests[name]):
                self._known_jobs[test_jobs.test, name] = test_jobs
                self._known_verdicts[test_jobs.test, name] = self._judge(test_jobs, name)
        return sorted(self._known_verdicts.values(), key=_worst_first)

    @cached_property
    def _failing_tests(self) -> dict[str, BitMap]:
        """The tests that `verdicts` covers, by platform."""
        outside_outages = {name: platform.failing_tests() for name, platform in self._platforms.items()}
        anywhere = union_of(outside_outages.values())
        return {
            name: outside_outages[name] | (platform.failing_tests(in_outages=True) & anywhere)
            for name, platform in self._platforms.items()
        }

    def all_verdicts(self) -> Iterator[Verdict]:
        """Yield `verdicts`, and then the verdict of every other test."""
        yield from self.verdicts
        for name, platform in self._platforms.items():
            others = platform.jobs_of(platform.known - self._failing_tests[name])
            yield from sorted((self._judge(test_jobs, name) for test_jobs in others), key=_worst_first)

    def verdict(self, test: str, platform: str) -> Verdict | None:
        """Return any test's verdict, under any spelling on record, or None if no job of that platform names it."""
        if (test, platform) in self._known_verdicts:
            return self._known_verdicts[test, platform]
        test_jobs = self._jobs_by_name(test, platform)
        return self._judge(test_jobs, platform) if test_jobs else None

    def verdicts_of(self, test: str) -> list[Verdict]:
        """Return the test's verdict on each platform that names it, worst first."""
        verdicts = [self.verdict(test, platform) for platform in self._platforms]
        return sorted((verdict for verdict in verdicts if verdict), key=_worst_first)

    def timeline(self, test: str, platform: str, limit: int | None = None) -> list[TimelinePoint]:
        """Return the jobs that tell of the test, or the newest `limit` of them, in the order of their code."""
        test_jobs = self._jobs_by_name(test, platform)
        return self._run_history(test_jobs, platform).timeline(limit) if test_jobs else []

    def jobs_of(self, verdict: Verdict) -> JobsOfTest:
        """Return the jobs behind one of `verdicts`, by their indexes in `jobs_on` its platform."""
        return self._known_jobs[verdict.test, verdict.platform]

    @cached_property
    def causes(self) -> list[Cause]:
        """The causes of the tests that are not stable, the most frequent first."""
        unstable = [verdict for verdict in self.verdicts if verdict.state is not State.STABLE]
        return group_causes(failure for verdict in unstable for failure in verdict.sightings)

    def _jobs_by_name(self, test: str, platform: str) -> JobsOfTest | None:
        if (test, platform) in self._known_jobs:
            return self._known_jobs[test, platform]
        test = mask_test_id(test)  # the quarantine list and the source have ids as a runner prints them
        if test not in self._catalog.numbers or platform not in self._platforms:
            return None
        [test_jobs] = self._platforms[platform].jobs_of(BitMap([self._catalog.numbers[test]]))
        is_named = test_jobs.passed or test_jobs.skipped or test_jobs.results
        return test_jobs if is_named else None

    def _run_history(self, test_jobs: JobsOfTest, platform: str) -> RunHistory:
        return RunHistory(test_jobs, self._platforms[platform], self.settings.broken_after)

    def _judge(self, test_jobs: JobsOfTest, platform: str) -> Verdict:
        return judge(self._run_history(test_jobs, platform), self.settings, self.as_of)

    # Incidents

    @cached_property
    def incidents(self) -> list[Incident]:
        """The incidents of the broken and the flaky tests, and of the stopped jobs. The costliest comes first."""
        failing = [verdict for verdict in self.verdicts if verdict.state in (State.BROKEN, State.FLAKY)]
        stopped_jobs: list[StoppedJob] = []
        for platform in self._platforms.values():
            stopped_jobs += find_stopped_jobs(platform, self.settings.broken_after, self.as_of)
        return find_incidents(failing, stopped_jobs, self._surroundings)

    def incidents_of(self, state: State) -> list[Incident]:
        """Return the incidents of one verdict. Suspects and fixed tests are grouped only when they are asked for."""
        if state in (State.BROKEN, State.FLAKY):
            return [incident for incident in self.incidents if incident.state is state]
        return self._other_incidents.get(state, [])

    @cached_property
    def _other_incidents(self) -> dict[State, list[Incident]]:
        by_state = {}
        taken_ids = {incident.id for incident in self.incidents}
        for state in (State.SUSPECT, State.FIXED):
            verdicts = [verdict for verdict in self.verdicts if verdict.state is state]
            by_state[state] = find_incidents(verdicts, (), self._surroundings, taken_ids)
            taken_ids.update(incident.id for incident in by_state[state])
        return by_state

    @cached_property
    def all_incidents(self) -> dict[str, Incident]:
        """Every incident by its id: those that are open, then the suspects, and then those that are over."""
        every = [*self.incidents, *self.incidents_of(State.SUSPECT), *self.incidents_of(State.FIXED)]
        return {incident.id: incident for incident in every}

    def as_one_incident(self, verdicts: Iterable[Verdict], causes: Container[str]) -> Incident:
        """Describe tests that were once an incident by their failures of those causes, whatever they are now."""
        return as_one_incident(verdicts, causes, self._surroundings)

    def incident_of(self, verdict: Verdict) -> Incident | None:
        return self._incident_by_test.get((verdict.test, verdict.platform))

    @cached_property
    def _incident_by_test(self) -> dict[tuple[str, str], Incident]:
        return {
            (verdict.test, verdict.platform): incident for incident in self.incidents for verdict in incident.verdicts
        }

    @cached_property
    def recent_since(self) -> datetime:
        """The time from which an incident's cost is counted."""
        run_starts: dict[str, datetime] = {}
        for summary in self.jobs:
            if self._is_default_ci(summary.job):
                run_starts.setdefault(summary.job.run, summary.job.time)
        newest_starts = sorted(run_starts.values())[-RECENT_RUNS:]
        return min([self.as_of - RECENT, *newest_starts])

    @cached_property
    def _surroundings(self) -> Surroundings:
        environments = {}
        for platform in self._platforms.values():
            distinct = {merged.environments for merged in platform.jobs if merged.environments}
            if len(distinct) > 1:
                environments.update({merged.job.key: merged.environments for merged in platform.jobs})
        return Surroundings(
            default_branch=self.default_branch,
            recent_since=self.recent_since,
            min_mass_failure_tests=self.settings.outage_failures,
            environments=environments,
            run_history_of=self._run_history_of,
        )

    def _run_history_of(self, verdict: Verdict) -> RunHistory:
        return self._run_history(self.jobs_of(verdict), verdict.platform)

    # Jobs and platforms

    @property
    def platforms(self) -> list[str]:
        return list(self._platforms)

    def jobs_on(self, platform: str) -> PlatformJobs:
        return self._platforms[platform]

    @cached_property
    def pending_outages(self) -> list[JobSummary]:
        """For each job of the default branch, its newest run that is a pending outage. No verdict shows those."""
        newest = {}
        for summary in self.jobs:
            if summary.mass_failure is MassFailure.PENDING:
                newest[summary.job.platform, summary.job.name] = summary
        return list(newest.values())

    @cached_property
    def ongoing_outages(self) -> list[JobSummary]:
        """The pending outages that are recent. A platform that broke is often taken out of CI, and stays pending."""
        return [summary for summary in self.pending_outages if self.as_of - summary.job.time <= IDLE_AFTER]

    @cached_property
    def old_outages(self) -> list[JobSummary]:
        """The pending outages that are no longer recent."""
        return [summary for summary in self.pending_outages if summary not in self.ongoing_outages]

    def summary_of(self, job: Job) -> JobSummary:
        return self._summaries[job.key]

    @cached_property
    def _summaries(self) -> dict[JobKey, JobSummary]:
        return {summary.job.key: summary for summary in self.jobs}

    def newest_time_on(self, platform: str) -> datetime:
        return self._newest_times[platform]

    @cached_property
    def _newest_times(self) -> dict[str, datetime]:
        return {summary.job.platform: summary.job.time for summary in self.jobs}

    def newest_whole_job(self, platform: str, name: str) -> Job | None:
        """Return the last run of that job on the default branch that got through its tests."""
        if platform not in self._platforms:
            return None
        platform_jobs = self._platforms[platform]
        whole = platform_jobs.whole_by_name.get(name)
        return platform_jobs.jobs[whole.max()].job if whole else None

    # Names of tests

    def spellings_of(self, test: str) -> list[str]:
        """Return all that a test has been called, given its name."""
        return self._catalog.spellings_of(test)

    def find(self, text: str) -> list[str]:
        """Return the tests that a person may mean by the text."""
        return self._catalog.find(text)

    def find_one(self, text: str) -> str:
        """Return the test that a person means by the text. Raise a `UserError` unless exactly one fits."""
        found = self.find(text)
        if not found:
            raise UserError(f"no test in the history is called {text}. `flakewarden status --all` lists them")
        if len(found) > 1:
            offered = "\n  ".join(found[:MAX_TESTS_OFFERED])
            raise UserError(f"{text} fits {len(found):,} tests. Name one:\n  {offered}")
        return found[0]


def _positions_by_platform(jobs: Sequence[MergedJob]) -> dict[str, list[int]]:
    """Return where each platform's jobs stand among all the jobs."""
    names = sorted({merged.job.platform for merged in jobs} - {EVERY_PLATFORM})
    by_platform: dict[str, list[int]] = {name: [] for name in names}
    for position, merged in enumerate(jobs):
        if merged.job.platform == EVERY_PLATFORM:
            # A run whose jobs were never listed is a gap on every platform.
            for positions in by_platform.values():
                positions.append(position)
        else:
            by_platform[merged.job.platform].append(position)
    return by_platform


def _worst_first(verdict: Verdict) -> tuple[int, float, str, str]:
    """Sort by the verdict, then by the rate's lower bound, so that 1 failure in 2 runs does not outrank 40 in 200."""
    lowest_rate = verdict.interval[0] if verdict.interval else 0.0
    return _SEVERITY[verdict.state], -lowest_rate, verdict.test, verdict.platform


def _guess_default_branch(snapshot: Snapshot) -> str:
    seen = {stored.job.branch for stored in snapshot.jobs if stored.job.pr is None and not stored.job.fork}
    if "master" in seen and "main" not in seen:
        return "master"
    return "main"


def _newest_time(jobs: list[Job]) -> datetime:
    """Return the time of the newest trusted CI job, or of the newest job of any kind where there is none."""
    in_ci = [job for job in jobs if job.origin is Origin.CI and not job.fork]
    return max((job.time for job in in_ci or jobs), default=datetime.fromtimestamp(0, UTC))
