"""An assessment, arranged for the pages. It changes only when the history's jobs do, so the server keeps it."""

import hashlib
from collections import Counter, defaultdict
from functools import cached_property
from itertools import islice
from pathlib import PurePath

from bot.quarantine.entries import QuarantineEntry
from bot.report.csv_export import to_csv
from bot.report.list_rows import RECENT, Row, as_json, row_of
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import Cause, State, Verdict
from bot.verdicts.views.platform_table import PlatformRow, platform_table
from bot.verdicts.views.trends import Week, weeks
from collectors.records import Job, JobKey, Origin
from collectors.test_ids import own_name, same_test

MAX_STABLE_TESTS = 2000  # a fork's log can name any number of failing tests
_NEEDS_ATTENTION = (State.BROKEN, State.FLAKY, State.SUSPECT)


def page_id(text: str) -> str:
    """Return an id that lasts, and is safe in a file name or an address whatever the text holds."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


class Overview:
    """What several pages, and the service's API, need of the verdicts and the jobs."""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment

        self.tests = _by_test(assessment.verdicts)  # the worst test first, and each test's worst verdict first
        self.ids = {test: page_id(test) for test in self.tests}
        self.test_by_id = {page: test for test, page in self.ids.items()}
        self.verdicts = [verdict for verdict in assessment.verdicts if verdict.test in self.tests]
        self.troubled = sum(verdicts[0].state in _NEEDS_ATTENTION for verdicts in self.tests.values())
        self.counts: Counter[State] = Counter()  # of tests: one that is broken here and flaky there is in both
        for verdicts in self.tests.values():
            self.counts.update({verdict.state for verdict in verdicts})

        self.has_results = any(summary.passed + summary.failed for summary in assessment.jobs)
        self.ci_jobs = [summary for summary in assessment.jobs if summary.job.origin is Origin.CI]
        self.outages = [summary for summary in reversed(self.ci_jobs) if summary.outage]
        self.unread = [summary for summary in reversed(self.ci_jobs) if summary.gap or summary.problems]
        self.recently_unread = sum(assessment.as_of - summary.job.time < RECENT for summary in self.unread)

    def prepare(self) -> None:
        """Work out the slow parts now, so that the server's first request need not wait for them."""
        _ = self.rows_as_json, self.csv, self.weeks, self.platforms, self.shared_causes
        _ = self._file_names, self._by_own_name

    def name_of(self, job: Job) -> str:
        """Return what to call a job. One with neither a name nor a link is best known by its file."""
        return job.name or self._file_names.get(job.key) or f"run {job.run}"

    @cached_property
    def _file_names(self) -> dict[JobKey, str]:
        without_link = [summary for summary in self.assessment.jobs if summary.files and not summary.job.url]
        return {summary.job.key: PurePath(summary.files[0]).name for summary in without_link}

    def verdict_for(self, entry: QuarantineEntry) -> Verdict | None:
        """Return the worst verdict of the entry's test on the platforms where the entry holds."""
        for verdict in self._by_own_name.get(own_name(entry.test), ()):
            if entry.holds_on(verdict.platform) and same_test(verdict.test, entry.test):
                return verdict
        return None

    @cached_property
    def _by_own_name(self) -> dict[str, list[Verdict]]:
        by_name: dict[str, list[Verdict]] = defaultdict(list)
        for test, verdicts in self.tests.items():
            by_name[own_name(test)] += verdicts
        return dict(by_name)

    @cached_property
    def rows(self) -> list[Row]:
        """The list of tests, with a row for each verdict."""
        as_of = self.assessment.as_of
        new_tests = self._new_tests()
        rows = []
        for verdict in self.verdicts:
            is_new = bool(verdict.sightings) and verdict.test in new_tests
            rows.append(row_of(verdict, self.ids[verdict.test], as_of, is_new))
        return rows

    def _new_tests(self) -> set[str]:
        """Return the tests that have no failure, on any platform, that is older than `RECENT`."""
        as_of = self.assessment.as_of
        if not self.ci_jobs or as_of - self.ci_jobs[0].job.time <= 2 * RECENT:
            return set()  # in a history of a few days, every test would be new
        failing = [verdict for verdict in self.verdicts if verdict.sightings]
        old_tests = {verdict.test for verdict in failing if as_of - verdict.sightings[0].job.time > RECENT}
        return self.tests.keys() - old_tests

    @cached_property
    def rows_as_json(self) -> str:
        return as_json(self.rows)

    @cached_property
    def csv(self) -> bytes:
        return to_csv(self.verdicts)

    @cached_property
    def weeks(self) -> list[Week]:
        return weeks(self.assessment)

    @cached_property
    def platforms(self) -> list[PlatformRow]:
        """The platforms, those with the most trouble first."""
        return platform_table(self.assessment.jobs, self.verdicts)

    @cached_property
    def causes(self) -> list[tuple[Cause, list[str]]]:
        """Each cause with its tests, those that affect the most tests first."""
        with_tests = [(cause, cause.tests) for cause in self.assessment.causes]
        return sorted(with_tests, key=lambda pair: -len(pair[1]))

    @cached_property
    def shared_causes(self) -> dict[str, tuple[Cause, list[str]]]:
        """The causes that have a page, by its id. The cause of one test alone needs none beside that test's."""
        return {page_id(cause.key): (cause, tests) for cause, tests in self.causes if len(tests) > 1}


def _by_test(verdicts: list[Verdict]) -> dict[str, list[Verdict]]:
    """Group verdicts that come worst first, and leave out the stable tests beyond `MAX_STABLE_TESTS`."""
    by_test = defaultdict(list)
    for verdict in verdicts:
        by_test[verdict.test].append(verdict)
    unstable = sum(own[0].state is not State.STABLE for own in by_test.values())
    return dict(islice(by_test.items(), unstable + MAX_STABLE_TESTS))
