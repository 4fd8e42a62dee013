"""What the page of one test or one cause shows. Every list is cut short, so that thousands of pages stay cheap."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.report import charts
from bot.report.failure_words import Hint, as_hint
from bot.report.filters import argument
from bot.report.overview import Overview, page_id
from bot.verdicts.model import Cause, Occurrence, Verdict, cause_key, diagnosis_of
from collectors.signatures import absolute_limit, error_size

MAX_CAUSE_TESTS = 300


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """How much a test's page shows."""

    platforms: int  # whose runs are drawn
    runs: int
    points: int  # in a chart of errors
    causes: int
    failures: int


FULL = Limits(platforms=10, runs=150, points=50, causes=5, failures=20)
BRIEF = Limits(platforms=1, runs=80, points=12, causes=2, failures=5)


@dataclass(frozen=True, slots=True, kw_only=True)
class CauseOfTest:
    """One cause of a test's failures."""

    newest: Occurrence
    failures: int
    page: str | None  # of its cause, if other tests share that
    other_tests: int
    hint: Hint


@dataclass(frozen=True, slots=True, kw_only=True)
class Errors:
    """The two charts of errors against their tolerance."""

    absolute: charts.ErrorChart | None
    relative: charts.ErrorChart | None


@dataclass(frozen=True, slots=True, kw_only=True)
class DetailsOfTest:
    """What `test.html` shows."""

    test: str
    argument: str | None  # its name for a shell
    platforms: list[tuple[Verdict, charts.Strip | None]]
    causes: list[CauseOfTest]
    all_causes: int
    errors: Errors
    failures: list[Occurrence]  # newest first
    all_failures: int


@dataclass(frozen=True, slots=True, kw_only=True)
class DetailsOfCause:
    """What `cause.html` shows."""

    cause: Cause
    tests: list[tuple[Verdict, int]]  # each test's worst verdict where it had this cause, and how often it had
    all_tests: int
    errors: Errors
    failures: list[Occurrence]


def details_of_test(overview: Overview, test: str, limits: Limits) -> DetailsOfTest:
    verdicts = overview.tests[test]
    platforms = []
    for position, verdict in enumerate(verdicts):
        strip = None
        if position < limits.platforms:
            strip = charts.strip(overview.assessment.timeline(test, verdict.platform, limits.runs))
        platforms.append((verdict, strip))

    counted = _by_time([failure for verdict in verdicts for failure in verdict.sightings])
    excused = _by_time([failure for verdict in verdicts for failure in verdict.excused])
    causes = _causes_of_test(overview, counted or excused)
    # An outage or a fork must not push the failures that count off the page.
    room_for_excused = max(limits.failures - len(counted), limits.failures // 4)
    shown = _by_time(counted[-limits.failures :] + excused[-room_for_excused:])
    return DetailsOfTest(
        test=test,
        argument=argument(test),
        platforms=platforms,
        causes=causes[: limits.causes],
        all_causes=len(causes),
        errors=_errors(counted[-limits.points :]),
        failures=shown[::-1],
        all_failures=len(counted) + len(excused),
    )


def details_of_cause(overview: Overview, page: str) -> DetailsOfCause:
    cause, tests = overview.shared_causes[page]
    affected = {(failure.test, failure.job.platform) for failure in cause.sightings}
    worst_verdicts = []
    for test, count in Counter(failure.test for failure in cause.sightings).most_common(MAX_CAUSE_TESTS):
        worst = next(verdict for verdict in overview.tests[test] if (test, verdict.platform) in affected)
        worst_verdicts.append((worst, count))
    return DetailsOfCause(
        cause=cause,
        tests=worst_verdicts,
        all_tests=len(tests),
        errors=_errors(cause.sightings[-FULL.points :]),
        failures=list(reversed(cause.sightings[-FULL.failures :])),
    )


def _by_time(failures: list[Occurrence]) -> list[Occurrence]:
    return sorted(failures, key=lambda failure: failure.job.time)


def _causes_of_test(overview: Overview, failures: list[Occurrence]) -> list[CauseOfTest]:
    """Group one test's failures, the newest cause first: a rare new NaN matters more than the usual rounding."""
    by_key = defaultdict(list)
    for failure in reversed(failures):
        by_key[cause_key(failure)].append(failure)
    causes = []
    for key, newest_first in by_key.items():
        newest = newest_first[0]
        page = page_id(key)
        other_tests = 0
        if page in overview.shared_causes:
            _, tests = overview.shared_causes[page]
            other_tests = len(tests) - 1 if newest.test in tests else len(tests)
        cause = CauseOfTest(
            newest=newest,
            failures=sum(failure.failures for failure in newest_first),
            page=page if other_tests else None,
            other_tests=other_tests,
            hint=as_hint(diagnosis_of(newest_first[::-1])),
        )
        causes.append(cause)
    return causes


def _errors(failures: Sequence[Occurrence]) -> Errors:
    absolute = [(failure, error_size(failure.signature), absolute_limit(failure.signature)) for failure in failures]
    relative = [(failure, failure.signature.max_rel, failure.signature.rtol) for failure in failures]
    return Errors(absolute=charts.error_chart(absolute), relative=charts.error_chart(relative))
