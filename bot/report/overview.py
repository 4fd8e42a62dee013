"""An assessment, arranged for the pages. It changes only when the history's jobs do, so the server keeps it."""

import hashlib
import json
from collections import Counter, defaultdict
from datetime import timedelta
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from bot.quarantine.entries import QuarantineEntry
from bot.report import charts
from bot.report.csv_export import to_csv
from bot.report.filters import Hint, as_hint, day, headline, hint, split_name
from bot.support.formatting import counted, percent
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import Cause, Occurrence, State, Verdict, diagnosis_of
from bot.verdicts.views.platform_table import PlatformRow, platform_table
from bot.verdicts.views.trends import Week, weeks
from collectors.records import Job, Origin, Signature
from collectors.signatures import HEADROOM, error_size
from collectors.test_ids import parts, same_test

RECENT = timedelta(days=7)
MAX_STABLE_TESTS = 2000  # a fork's log can name any number of failing tests
_MAX_DIAGNOSED = 50
_TROUBLE = (State.BROKEN, State.FLAKY, State.SUSPECT)


def page_id(text: str) -> str:
    """Lasting, and safe in a file name or an address whatever the text holds."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


class Row(NamedTuple):
    """A verdict as the list of tests shows it. report.js reads these fields by name."""

    page: str
    holder: str
    name: str
    platform: str
    state: str
    rate: float | None
    percent: str
    counts: str
    failures: int
    last: str
    order: float  # the last failure's time, to sort by
    hint: str
    bug: bool
    message: str
    spark: str
    new: bool


class Overview:
    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment
        self.tests = _by_test(assessment.verdicts)  # worst first
        self.ids = {test: page_id(test) for test in self.tests}
        self.test_by_id = {page: test for test, page in self.ids.items()}
        self.verdicts = [verdict for verdict in assessment.verdicts if verdict.test in self.tests]
        self.counts = Counter(state for each in self.tests.values() for state in {verdict.state for verdict in each})
        self.troubled = sum(each[0].state in _TROUBLE for each in self.tests.values())
        self.has_results = any(summary.passed + summary.failed for summary in assessment.jobs)
        self.ci_jobs = [summary for summary in assessment.jobs if summary.job.origin is Origin.CI]
        self.outages = [summary for summary in reversed(self.ci_jobs) if summary.outage]
        self.unread = [summary for summary in reversed(self.ci_jobs) if summary.gap or summary.problems]
        self.recently_unread = sum(assessment.as_of - summary.job.time < RECENT for summary in self.unread)

    def prepare(self) -> None:
        """Works out now what would else be left to the first page that needs it."""
        for name, member in vars(Overview).items():
            if isinstance(member, cached_property):
                getattr(self, name)

    def name_of(self, job: Job) -> str:
        """A job with neither a name nor a link is best known by its file."""
        return job.name or self._bare_files.get(job.key) or f"run {job.run}"

    @cached_property
    def _bare_files(self) -> dict[tuple[str, int, str, str], str]:
        bare = (each for each in self.assessment.jobs if each.files and not each.job.url)
        return {each.job.key: PurePath(each.files[0]).name for each in bare}

    def verdict_for(self, entry: QuarantineEntry) -> Verdict | None:
        """The worst on the platforms where that entry of the quarantine list holds."""
        namesakes = self._by_name.get(parts(entry.test)[-1], ())
        fitting = (each for each in namesakes if entry.holds_on(each.platform) and same_test(each.test, entry.test))
        return next(fitting, None)

    @cached_property
    def _by_name(self) -> dict[str, list[Verdict]]:
        by_name: dict[str, list[Verdict]] = defaultdict(list)
        for test, verdicts in self.tests.items():
            by_name[parts(test)[-1]] += verdicts
        return dict(by_name)

    @cached_property
    def weeks(self) -> list[Week]:
        return weeks(self.assessment)

    @cached_property
    def rows(self) -> list[Row]:
        """In a history of a few days, nothing is called new."""
        as_of = self.assessment.as_of
        has_past = bool(self.ci_jobs) and as_of - self.ci_jobs[0].job.time > 2 * RECENT
        old = {each.test for each in self.verdicts if each.sightings and as_of - each.sightings[0].job.time > RECENT}
        return [self._row(each, has_past and bool(each.sightings) and each.test not in old) for each in self.verdicts]

    @cached_property
    def rows_as_json(self) -> str:
        """Each distinct value is sent once, and a row is a list of their places: names and messages repeat a lot."""
        places: dict[tuple[type, object], int] = {}
        rows = [[places.setdefault((type(value), value), len(places)) for value in row] for row in self.rows]
        return json.dumps(
            {"fields": Row._fields, "values": [value for _, value in places], "rows": rows}, separators=(",", ":")
        )

    @cached_property
    def csv(self) -> bytes:
        return to_csv(self.verdicts)

    def _row(self, verdict: Verdict, new: bool) -> Row:
        last = (verdict.sightings or verdict.excused)[-1]
        failures, runs, rate, where = verdict.failures, verdict.runs, verdict.rate, ""
        if verdict.trial_failures and not failures:
            failures, runs, where = verdict.trial_failures, verdict.trial_runs, " in trials"
            rate = failures / runs
        signature, (words, bug, _) = self._most_telling(verdict.sightings or verdict.excused)
        holder, name = split_name(verdict.test)
        return Row(
            page=self.ids[verdict.test],
            holder=holder,
            name=name,
            platform=verdict.platform,
            state=verdict.state,
            rate=rate and round(rate, 6),
            percent="–" if rate is None else percent(rate),
            counts=f"{failures:,} of {runs:,}{where}"
            if rate is not None or not failures
            else counted(failures, "failure"),
            failures=failures,
            last=day(last.job.time),
            order=round(last.job.time.timestamp()),
            hint=words,
            bug=bug,
            message=headline(signature),
            spark=charts.spark(verdict.sightings, self.assessment.as_of),
            new=new,
        )

    def _most_telling(self, sightings: tuple[Occurrence, ...]) -> tuple[Signature, Hint]:
        """The newest failure, unless a recent one looks like a bug: the usual noise must not cover yesterday's NaN."""
        since = self.assessment.as_of - RECENT
        recent = [each for each in sightings[-_MAX_DIAGNOSED:] if each.job.time > since] or sightings[-1:]
        hints = [(each.signature, hint(each.signature)) for each in reversed(recent)]
        signature, found = max(hints, key=lambda pair: pair[1].bug)
        sizes = [size for each in recent if (size := error_size(each.signature))]
        if not found.bug and sizes and max(sizes) > HEADROOM * min(sizes):  # one may stand out from the others
            return signature, as_hint(diagnosis_of(recent))
        return signature, found

    @cached_property
    def causes(self) -> list[tuple[Cause, list[str]]]:
        """Each with its tests, those that reach the most tests first."""
        return sorted(((cause, cause.tests) for cause in self.assessment.causes), key=lambda pair: -len(pair[1]))

    @cached_property
    def shared_causes(self) -> dict[str, tuple[Cause, list[str]]]:
        """By page id. The cause of one test alone needs no page beside that test's."""
        return {page_id(cause.key): (cause, tests) for cause, tests in self.causes if len(tests) > 1}

    @cached_property
    def platforms(self) -> list[PlatformRow]:
        """Those with the most trouble first."""
        return platform_table(self.assessment.jobs, self.verdicts)


def _by_test(verdicts: list[Verdict]) -> dict[str, list[Verdict]]:
    tests = defaultdict(list)
    for verdict in verdicts:
        tests[verdict.test].append(verdict)
    unstable = sum(each[0].state is not State.STABLE for each in tests.values())
    return dict(list(tests.items())[: unstable + MAX_STABLE_TESTS])
