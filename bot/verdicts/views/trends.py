"""What CI's jobs failed of, and the time that flakes cost, week by week.

A week's figures rest only on the jobs up to its end, so later weeks never change them: see `weekly/`.

A job that flaky tests alone turned red is lost whole. In any other job only the failed tries of a test that passed on a
retry are lost. Forks' jobs, trials and the time that people spent waiting are left out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from bot.verdicts.assessment import Assessment
from bot.verdicts.jobs.merging import MergedJob, merge_job
from bot.verdicts.jobs.ordering import in_order_of_code
from bot.verdicts.snapshot import StoredJob
from bot.verdicts.weekly.blame import PlatformRecord
from bot.verdicts.weekly.blamed_job import Blame, BlamedJob
from bot.verdicts.weekly.first_names import FirstNames
from bot.verdicts.weekly.runs import runs_by_week
from collectors.records import Job, Origin

MAX_WEEKS = 26
WEEK = timedelta(days=7)


@dataclass(frozen=True, slots=True, kw_only=True)
class Week:
    """One week of CI. Its fields are the keys of /api/v1/weeks."""

    start: date  # a Monday, in UTC
    jobs: int  # whose result is known. Each is in just one of the next six, the first that fits
    flaky_jobs: int  # in which a test flaked
    outage_jobs: int
    broken_jobs: int
    undecided_jobs: int  # with failures that could not be told apart by the week's end
    pull_request_jobs: int  # that failed on a pull request's own changes
    clean_jobs: int
    unknown_jobs: int  # that show no failure, but were not read in full; they are not among `jobs`
    maybe_flaky_jobs: int  # of `jobs`, those that show no flake but may have had one
    flaky_failures: int
    flaky_tests: int
    broken_tests: int
    undecided_tests: int
    lost_seconds: float
    untimed_jobs: int  # flaky jobs whose cost is not known, and so is not all in `lost_seconds`
    undecided_seconds: float  # that were lost as well, if the undecided failures were flakes

    @property
    def flaky_share(self) -> float | None:
        return self.flaky_jobs / self.jobs if self.jobs else None

    @property
    def highest_flaky_share(self) -> float | None:
        return (self.flaky_jobs + self.maybe_flaky_jobs) / self.jobs if self.jobs else None

    def is_over(self, now: datetime) -> bool:
        return self.start + WEEK <= now.astimezone(UTC).date()


def weeks(assessment: Assessment) -> list[Week]:
    """Return the last `MAX_WEEKS` weeks, oldest first, ending with that of the newest job."""
    last_monday = _monday(assessment.as_of)
    shown = {last_monday - weeks_ago * WEEK for weeks_ago in range(MAX_WEEKS)}
    tallies: dict[date, _Tally] = defaultdict(_Tally)
    for monday, blamed in _blamed_jobs(assessment):
        if monday in shown:
            tallies[monday].add(blamed)
    for summary in assessment.jobs:
        if summary.gap and _counts(summary.job) and _monday(summary.job.time) in shown:
            tallies[_monday(summary.job.time)].unknown_jobs += 1
    if not tallies:
        return []
    first_monday = min(tallies)
    return [tallies[monday].as_week(monday) for monday in sorted(shown) if monday >= first_monday]


def _blamed_jobs(assessment: Assessment) -> Iterator[tuple[date, BlamedJob]]:
    """Yield each job that counts and was read, with its week."""
    settings = assessment.settings
    default_branch = assessment.default_branch
    stored_by_week = _by_week(filter(_is_evidence, assessment.snapshot.jobs), default_branch)
    tests = FirstNames(stored_by_week.values(), assessment.snapshot.spellings)

    by_platform: dict[str, dict[date, list[MergedJob]]] = defaultdict(lambda: defaultdict(list))
    for monday, jobs in stored_by_week.items():
        for stored in jobs:
            by_platform[stored.job.platform][monday].append(merge_job(stored, tests, default_branch))

    for merged_by_week in by_platform.values():
        record = PlatformRecord(settings, default_branch)
        for monday, runs in runs_by_week(merged_by_week, tests.names, settings).items():
            for blamed in record.add_week(runs):
                if _counts(blamed.merged.job):
                    yield monday, blamed


def _by_week(jobs: Iterable[StoredJob], default_branch: str) -> Mapping[date, Sequence[StoredJob]]:
    """Return each week's jobs in the order of their code, the oldest week first."""
    by_week = defaultdict(list)
    for stored in jobs:
        by_week[_monday(stored.job.time)].append(stored)
    return {monday: in_order_of_code(by_week[monday], default_branch) for monday in sorted(by_week)}


def _is_evidence(stored: StoredJob) -> bool:
    """Say whether the job tells of the project's tests. A trial does, unless it ran edited code."""
    if stored.gap or stored.job.fork:
        return False
    return stored.job.origin is Origin.CI or not stored.job.edit


def _counts(job: Job) -> bool:
    return job.origin is Origin.CI and not job.fork


def _monday(time: datetime) -> date:
    day = time.astimezone(UTC).date()
    return day - timedelta(days=day.weekday())


class _Tally:
    """Adds up the jobs of one week."""

    def __init__(self) -> None:
        self.unknown_jobs = 0
        self._jobs: Counter[Blame | None] = Counter()  # None: clean
        self._tests: dict[Blame, set[int]] = defaultdict(set)
        self._maybe_flaky_jobs = 0
        self._flaky_failures = 0
        self._lost_seconds = 0.0
        self._untimed_jobs = 0
        self._undecided_seconds = 0.0

    def add(self, blamed: BlamedJob) -> None:
        blame = blamed.blame
        if blame is None and blamed.merged.summary.problems:
            self.unknown_jobs += 1
            return
        self._jobs[blame] += 1
        self._maybe_flaky_jobs += blamed.may_hide_a_flake
        for its_blame, failures in blamed.failures.items():
            self._tests[its_blame].update(failure.test for failure in failures)
        self._flaky_failures += sum(flake.result.failed_tries for flake in blamed.flakes)
        cost = blamed.cost()
        self._lost_seconds += cost.lost_seconds
        self._untimed_jobs += not cost.is_known
        self._undecided_seconds += cost.undecided_seconds

    def as_week(self, monday: date) -> Week:
        return Week(
            start=monday,
            jobs=self._jobs.total(),
            flaky_jobs=self._jobs[Blame.FLAKE],
            outage_jobs=self._jobs[Blame.OUTAGE],
            broken_jobs=self._jobs[Blame.BREAKAGE],
            undecided_jobs=self._jobs[Blame.UNDECIDED],
            pull_request_jobs=self._jobs[Blame.PULL_REQUEST],
            clean_jobs=self._jobs[None],
            unknown_jobs=self.unknown_jobs,
            maybe_flaky_jobs=self._maybe_flaky_jobs,
            flaky_failures=self._flaky_failures,
            flaky_tests=len(self._tests[Blame.FLAKE]),
            broken_tests=len(self._tests[Blame.BREAKAGE]),
            undecided_tests=len(self._tests[Blame.UNDECIDED]),
            lost_seconds=self._lost_seconds,
            untimed_jobs=self._untimed_jobs,
            undecided_seconds=self._undecided_seconds,
        )
