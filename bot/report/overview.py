"""An assessment, arranged for the pages. It changes only when the history's jobs do, so the server keeps it."""

from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import PurePath

from bot.quarantine.entries import QuarantineEntry
from bot.report.csv_export import to_csv
from bot.report.details.runs import PlatformRuns
from bot.report.filters import page_id
from bot.report.incident_rows import IncidentRow, incident_row
from bot.report.links import Links
from bot.report.list_rows import RECENT, list_as_json
from bot.verdicts.assessment import Assessment
from bot.verdicts.identity.functions import function_of
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import State, Verdict, count_tests, group_by_test
from bot.verdicts.views.platform_table import PlatformRow, platform_table
from bot.verdicts.views.trends import Week, weeks
from collectors.records import Job, JobKey, Origin
from collectors.test_ids import own_name, same_test

MAX_STABLE_TESTS = 2000  # a fork's log can name any number of failing tests
NEEDS_ATTENTION = (State.BROKEN, State.FLAKY, State.SUSPECT)


class Overview:
    """What several pages, and the service's API, need of the verdicts and the jobs."""

    def __init__(self, assessment: Assessment, links: Links) -> None:
        self.assessment = assessment
        self.links = links

        every_test = group_by_test(assessment.verdicts)
        unstable = sum(verdicts[0].state is not State.STABLE for verdicts in every_test.values())
        # The worst test first, and each test's worst verdict first.
        self.tests = dict(islice(every_test.items(), unstable + MAX_STABLE_TESTS))
        self.stable_tests_left_out = len(every_test) - len(self.tests)
        self.ids = {test: page_id(test) for test in self.tests}
        self.test_by_id = {page: test for test, page in self.ids.items()}
        self.verdicts = [verdict for verdict in assessment.verdicts if verdict.test in self.tests]
        self.troubled = sum(verdicts[0].state in NEEDS_ATTENTION for verdicts in self.tests.values())
        self.counts = count_tests(self.verdicts)

        self.has_results = any(summary.passed + summary.failed for summary in assessment.jobs)
        self.ci_jobs = [summary for summary in assessment.jobs if summary.job.origin is Origin.CI]
        self.outages = [summary for summary in reversed(self.ci_jobs) if summary.outage]
        self.unread = [summary for summary in reversed(self.ci_jobs) if summary.gap or summary.problems]
        self.recently_unread = sum(assessment.as_of - summary.job.time < RECENT for summary in self.unread)

        self._rows: dict[str, IncidentRow] = {}
        self._runs: dict[str, PlatformRuns] = {}

    def prepare(self) -> None:
        """Work out the slow parts now, so that the server's first request does not have to."""
        _ = self.list_as_json, self.csv, self.weeks, self.platforms
        _ = self.functions, self._file_names, self._by_own_name

    # Incidents

    def incident_of(self, verdict: Verdict) -> Incident | None:
        """Return the verdict's incident, also where it is a suspect's or is over."""
        return self._incident_by_test.get((verdict.test, verdict.platform))

    @cached_property
    def _incident_by_test(self) -> dict[tuple[str, str], Incident]:
        incidents = self.assessment.all_incidents.values()
        return {(verdict.test, verdict.platform): incident for incident in incidents for verdict in incident.verdicts}

    def row_of(self, incident: Incident) -> IncidentRow:
        if incident.id not in self._rows:
            self._rows[incident.id] = incident_row(incident, self.assessment.as_of)
        return self._rows[incident.id]

    # Tests

    @cached_property
    def functions(self) -> dict[str, list[str]]:
        """Each function's cases, in the order of `tests`."""
        functions = defaultdict(list)
        for test in self.tests:
            functions[function_of(test)].append(test)
        return dict(functions)

    def verdict_for(self, entry: QuarantineEntry) -> Verdict | None:
        """Return the worst verdict of the entry's test on the platforms where the entry holds."""
        return next(iter(self.verdicts_held_by(entry)), None)

    def verdicts_held_by(self, entry: QuarantineEntry) -> list[Verdict]:
        namesakes = self._by_own_name.get(own_name(entry.test), ())
        return [
            verdict for verdict in namesakes if entry.holds_on(verdict.platform) and same_test(verdict.test, entry.test)
        ]

    @cached_property
    def _by_own_name(self) -> dict[str, list[Verdict]]:
        by_name: dict[str, list[Verdict]] = defaultdict(list)
        for test, verdicts in self.tests.items():
            by_name[own_name(test)] += verdicts
        return dict(by_name)

    @cached_property
    def list_as_json(self) -> str:
        as_of = self.assessment.as_of
        first_job_time = self.ci_jobs[0].job.time if self.ci_jobs else as_of
        return list_as_json(self.tests, self.incident_of, first_job_time, as_of)

    @cached_property
    def csv(self) -> bytes:
        return to_csv(self.verdicts, self.incident_of)

    # Jobs

    def name_of(self, job: Job) -> str:
        """Return what to call a job. One with neither a name nor a link is best known by its file."""
        return job.name or self._file_names.get(job.key) or f"run {job.run}"

    @cached_property
    def _file_names(self) -> dict[JobKey, str]:
        without_link = [summary for summary in self.assessment.jobs if summary.files and not summary.job.url]
        return {summary.job.key: PurePath(summary.files[0]).name for summary in without_link}

    def runs_on(self, platform: str) -> PlatformRuns:
        if platform not in self._runs:
            self._runs[platform] = PlatformRuns(self.assessment.jobs_on(platform))
        return self._runs[platform]

    @cached_property
    def weeks(self) -> list[Week]:
        return weeks(self.assessment)

    @cached_property
    def platforms(self) -> list[PlatformRow]:
        """The platforms, those with the most trouble first."""
        return platform_table(self.assessment.jobs, self.verdicts)
