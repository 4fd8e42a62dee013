"""What the page of one test shows."""

from collections import defaultdict
from dataclasses import dataclass

from bot.report import charts
from bot.report.details.commands import Command, commands_for
from bot.report.details.errors import Errors, errors_over_time
from bot.report.details.limits import Limits
from bot.report.failure_words import Hint, as_hint
from bot.report.filters import argument
from bot.report.overview import Overview
from bot.verdicts.identity.functions import function_of
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import Occurrence, State, Verdict, cause_key, diagnosis_of


@dataclass(frozen=True, slots=True, kw_only=True)
class PlatformOfTest:
    """A test on one platform."""

    verdict: Verdict
    incident: Incident | None
    first_failure: Occurrence  # of those that the verdict is about
    newest_failure: Occurrence
    strip: charts.Strip | None


@dataclass(frozen=True, slots=True, kw_only=True)
class CauseOfTest:
    """One cause of a test's failures."""

    newest: Occurrence
    failures: int
    hint: Hint


@dataclass(frozen=True, slots=True, kw_only=True)
class DetailsOfTest:
    """What `test.html` shows."""

    test: str
    function: str
    other_cases: int  # of its function, that have failed
    is_over: bool
    platforms: list[PlatformOfTest]  # that are drawn
    other_verdicts: list[Verdict]
    causes: list[CauseOfTest]
    all_causes: int
    errors: Errors
    failures: list[Occurrence]  # newest first
    all_failures: int
    commands: list[Command]


def details_of_test(overview: Overview, test: str, limits: Limits) -> DetailsOfTest:
    verdicts = overview.tests[test]
    counted = _by_time([failure for verdict in verdicts for failure in verdict.sightings])
    excused = _by_time([failure for verdict in verdicts for failure in verdict.excused])
    causes = _causes(counted or excused)
    platforms = [_platform(overview, verdict, limits) for verdict in verdicts[: limits.platforms]]
    function = function_of(test)
    return DetailsOfTest(
        test=test,
        function=function,
        other_cases=len(overview.functions[function]) - 1,
        is_over=verdicts[0].state is State.FIXED,
        platforms=platforms,
        other_verdicts=verdicts[limits.platforms :],
        causes=causes[: limits.causes],
        all_causes=len(causes),
        errors=errors_over_time(counted, limits.points),
        failures=_failures_to_list(counted, excused, limits.failures),
        all_failures=len(counted) + len(excused),
        commands=_commands(platforms[0], is_bug=causes[0].hint.bug),
    )


def _platform(overview: Overview, verdict: Verdict, limits: Limits) -> PlatformOfTest:
    failures = verdict.telling_failures() or verdict.excused
    return PlatformOfTest(
        verdict=verdict,
        incident=overview.incident_of(verdict),
        first_failure=failures[0],
        newest_failure=(verdict.sightings or verdict.excused)[-1],
        strip=charts.strip(overview.assessment.timeline(verdict.test, verdict.platform, limits.runs)),
    )


def _failures_to_list(counted: list[Occurrence], excused: list[Occurrence], limit: int) -> list[Occurrence]:
    """Return the newest failures and the very first, newest first."""
    # An outage or a fork must not push the failures that count off the page.
    room_for_excused = max(limit - len(counted), limit // 4)
    listed = _first_and_newest(counted, limit) + _first_and_newest(excused, room_for_excused)
    return _by_time(listed)[::-1]


def _first_and_newest(failures: list[Occurrence], limit: int) -> list[Occurrence]:
    if len(failures) <= limit:
        return failures
    return [failures[0], *failures[len(failures) - limit + 1 :]]


def _by_time(failures: list[Occurrence]) -> list[Occurrence]:
    return sorted(failures, key=lambda failure: failure.job.time)


def _causes(failures: list[Occurrence]) -> list[CauseOfTest]:
    """Group one test's failures, the newest cause first: a rare new NaN matters more than the usual rounding."""
    by_key = defaultdict(list)
    for failure in reversed(failures):
        by_key[cause_key(failure)].append(failure)
    return [
        CauseOfTest(
            newest=newest_first[0],
            failures=sum(failure.failures for failure in newest_first),
            hint=as_hint(diagnosis_of(newest_first[::-1])),
        )
        for newest_first in by_key.values()
    ]


def _commands(worst: PlatformOfTest, *, is_bug: bool) -> list[Command]:
    test = argument(worst.verdict.test)
    if test is None:
        return []
    show = Command("See all its evidence", f"flakewarden show {test}")
    is_bug = is_bug or worst.verdict.suspected_bug() is not None
    return [show, *commands_for(worst.newest_failure, worst.verdict.state, is_bug=is_bug)]
