"""The list of tests, packed for `list.js` to draw.

With many tests on many platforms nearly everything repeats. So each distinct value, result and list of verdicts is
written once, and is named by its position after that.
"""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Generic, NamedTuple, TypeVar

from bot.report import charts
from bot.report.failure_words import Hint, as_hint, headline, hint
from bot.report.figures import figures_of
from bot.report.filters import clip, page_id, split_name
from bot.report.times import day
from bot.verdicts.identity.functions import split_case
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import Occurrence, Verdict, diagnosis_of
from collectors.records import Signature
from collectors.signatures import NOISE_FACTOR, error_size

RECENT = timedelta(days=7)
MAX_DIAGNOSED = 50  # of a test's newest failures
MAX_SEARCHED = 1000  # characters of a test's id

T = TypeVar("T", bound=Hashable)


class ListedResult(NamedTuple):
    """How a test fares on a platform. `list.js` reads these fields by name."""

    state: str
    incident: str | None
    idle: bool  # CI no longer runs it
    rate: float | None
    percent: str
    counts: str
    failures: int
    last: str  # the day of the last failure
    order: int  # the last failure's time, to sort by
    hint: str
    bug: bool
    message: str
    spark: str


class ListedTest(NamedTuple):
    """`list.js` reads these fields by name."""

    page: str
    id: str
    function: int
    parameters: str
    new: bool  # its first failure on record is recent
    verdicts: int  # a list in which the numbers of a platform and of a result take turns


class _Numbered(Generic[T]):
    """Gives each distinct value the next number."""

    def __init__(self) -> None:
        self._numbers: dict[T, int] = {}

    def number(self, value: T) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def values(self) -> list[T]:
        return list(self._numbers)


def list_as_json(
    tests: Mapping[str, Sequence[Verdict]],
    incident_of: Callable[[Verdict], Incident | None],
    first_job_time: datetime,
    as_of: datetime,
) -> str:
    platforms = _Numbered[str]()
    results = _Numbered[ListedResult]()
    verdict_lists = _Numbered[tuple[int, ...]]()
    functions = _Numbered[str]()
    can_tell_new = as_of - first_job_time > 2 * RECENT  # in a history of a few days, every test would be new
    listed = []
    for test, verdicts in tests.items():
        numbers: list[int] = []
        for verdict in verdicts:
            result = listed_result(verdict, incident_of(verdict), as_of)
            numbers += [platforms.number(verdict.platform), results.number(result)]
        function, parameters = split_case(test)
        listed.append(
            ListedTest(
                page=page_id(test),
                id=clip(test, MAX_SEARCHED),
                function=functions.number(function),
                parameters=clip(parameters),
                new=can_tell_new and _began_lately(verdicts, as_of),
                verdicts=verdict_lists.number(tuple(numbers)),
            )
        )

    values = _Numbered[tuple[type, Hashable]]()  # with the type, since 1, 1.0 and True are equal
    packed_results = [[values.number((type(value), value)) for value in result] for result in results.values()]
    document = {
        "result_fields": ListedResult._fields,
        "test_fields": ListedTest._fields,
        "values": [value for _, value in values.values()],
        "results": packed_results,
        "platforms": platforms.values(),
        "verdicts": verdict_lists.values(),
        "functions": [(page_id(function), *split_name(function)) for function in functions.values()],
        "tests": listed,
    }
    return json.dumps(document, separators=(",", ":"))


def listed_result(verdict: Verdict, incident: Incident | None, as_of: datetime) -> ListedResult:
    occurrences = verdict.sightings or verdict.excused
    last_time = occurrences[-1].job.time
    signature, diagnosis = _most_telling(occurrences, as_of)
    figures = figures_of(verdict)
    return ListedResult(
        state=verdict.state,
        incident=incident.id if incident else None,
        idle=not verdict.is_running,
        rate=figures.rate,
        percent=figures.headline,
        counts=figures.counts,
        failures=figures.failures,
        last=day(last_time),
        order=round(last_time.timestamp()),
        hint=diagnosis.words,
        bug=diagnosis.bug,
        message=headline(signature),
        spark=charts.spark((failure.job.time for failure in verdict.sightings), as_of),
    )


def _began_lately(verdicts: Sequence[Verdict], as_of: datetime) -> bool:
    first_times = [verdict.sightings[0].job.time for verdict in verdicts if verdict.sightings]
    return bool(first_times) and as_of - min(first_times) <= RECENT


def _most_telling(failures: Sequence[Occurrence], as_of: datetime) -> tuple[Signature, Hint]:
    """Return the newest failure, unless a recent one looks like a bug: noise must not cover yesterday's NaN."""
    recent = [failure for failure in failures[-MAX_DIAGNOSED:] if failure.job.time > as_of - RECENT]
    if not recent:
        recent = [failures[-1]]
    for failure in reversed(recent):
        diagnosis = hint(failure.signature)
        if diagnosis.bug:
            return failure.signature, diagnosis

    newest = recent[-1].signature
    errors = [error_size(failure.signature) for failure in recent]
    sizes = [size for size in errors if size]
    if sizes and max(sizes) > NOISE_FACTOR * min(sizes):  # one may stand out from the others
        return newest, as_hint(diagnosis_of(recent))
    return newest, hint(newest)
