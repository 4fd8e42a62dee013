"""What the page of one test or one cause shows. Every list is cut short, so that thousands of pages stay cheap."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.report import charts
from bot.report.filters import Hint, argument, as_hint
from bot.report.overview import Overview, page_id
from bot.verdicts.model import Cause, Occurrence, Verdict, cause_key, diagnosis_of
from collectors.signatures import absolute_limit, error_size

MAX_CAUSE_TESTS = 300


@dataclass(frozen=True, slots=True)
class Limits:
    platforms: int  # whose runs are drawn
    runs: int
    points: int
    causes: int
    failures: int


FULL = Limits(platforms=10, runs=150, points=50, causes=5, failures=20)
BRIEF = Limits(platforms=1, runs=80, points=12, causes=2, failures=5)


@dataclass(frozen=True, slots=True)
class Way:
    """One way in which a test fails."""

    newest: Occurrence
    failures: int
    page: str | None  # of its cause, if other tests share that
    other_tests: int
    hint: Hint


@dataclass(frozen=True, slots=True)
class Errors:
    absolute: charts.ErrorChart | None
    relative: charts.ErrorChart | None


@dataclass(frozen=True, slots=True)
class DetailsOfTest:
    test: str
    argument: str | None
    platforms: list[tuple[Verdict, charts.Strip | None]]
    ways: list[Way]
    more_ways: int
    errors: Errors
    failures: list[Occurrence]  # newest first
    all_failures: int


@dataclass(frozen=True, slots=True)
class DetailsOfCause:
    cause: Cause
    tests: list[tuple[Verdict, int]]  # each one's worst verdict where this cause struck, and its failures from it
    all_tests: int
    errors: Errors
    failures: list[Occurrence]


def details_of_test(findings: Overview, test: str, limits: Limits) -> DetailsOfTest:
    verdicts = findings.tests[test]
    timelines = [
        findings.assessment.timeline(test, each.platform, limits.runs) for each in verdicts[: limits.platforms]
    ]
    strips = [*map(charts.strip, timelines), *[None] * len(verdicts[limits.platforms :])]
    counted = _by_time([sighting for verdict in verdicts for sighting in verdict.sightings])
    excused = _by_time([sighting for verdict in verdicts for sighting in verdict.excused])
    ways = _ways(findings, counted or excused)
    # An outage or a fork must not push the failures that count off the page.
    room = max(limits.failures - len(counted), limits.failures // 4)
    return DetailsOfTest(
        test=test,
        argument=argument(test),
        platforms=list(zip(verdicts, strips, strict=True)),
        ways=ways[: limits.causes],
        more_ways=len(ways[limits.causes :]),
        errors=_errors(counted[-limits.points :]),
        failures=_by_time(counted[-limits.failures :] + excused[-room:])[::-1],
        all_failures=len(counted) + len(excused),
    )


def details_of_cause(findings: Overview, page: str) -> DetailsOfCause:
    cause, tests = findings.shared_causes[page]
    struck = {(each.test, each.job.platform) for each in cause.sightings}
    worst = [
        (next(each for each in findings.tests[test] if (test, each.platform) in struck), count)
        for test, count in Counter(each.test for each in cause.sightings).most_common(MAX_CAUSE_TESTS)
    ]
    return DetailsOfCause(
        cause, worst, len(tests), _errors(cause.sightings[-FULL.points :]), [*cause.sightings[-FULL.failures :]][::-1]
    )


def _by_time(sightings: list[Occurrence]) -> list[Occurrence]:
    return sorted(sightings, key=lambda each: each.job.time)


def _ways(findings: Overview, sightings: list[Occurrence]) -> list[Way]:
    """The newest first: a rare new NaN matters more than the usual rounding."""
    groups = defaultdict(list)
    for sighting in reversed(sightings):
        groups[cause_key(sighting)].append(sighting)
    ways = []
    for key, alike in groups.items():
        _, tests = findings.shared_causes.get(page := page_id(key), (None, []))
        others = len(tests) - (alike[0].test in tests)
        failures, hint = sum(each.failures for each in alike), as_hint(diagnosis_of(alike[::-1]))
        ways.append(Way(alike[0], failures, page if others else None, others, hint))
    return ways


def _errors(newest: Sequence[Occurrence]) -> Errors:
    return Errors(
        charts.error_chart([(each, error_size(each.signature), absolute_limit(each.signature)) for each in newest]),
        charts.error_chart([(each, each.signature.max_rel, each.signature.rtol) for each in newest]),
    )
