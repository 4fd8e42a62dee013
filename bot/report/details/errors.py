"""The size of the failures' errors over time."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.report.charts import ErrorChart, JobError, error_chart
from bot.verdicts.model import Occurrence
from collectors.records import JobKey
from collectors.signatures import absolute_limit, error_size


@dataclass(frozen=True, slots=True, kw_only=True)
class Errors:
    """The two charts of errors against their tolerance."""

    absolute: ErrorChart | None
    relative: ErrorChart | None


def errors_over_time(failures: Sequence[Occurrence], max_points: int) -> Errors:
    absolute = []
    relative = []
    for failure in failures:
        signature = failure.signature
        size = error_size(signature)
        if size is not None and size > 0:
            absolute.append(JobError(failure.job, size, absolute_limit(signature)))
        if signature.max_rel is not None and signature.max_rel > 0:
            relative.append(JobError(failure.job, signature.max_rel, signature.rtol))
    return Errors(
        absolute=error_chart(_thinned(_largest_of_each_job(absolute), max_points)),
        relative=error_chart(_thinned(_largest_of_each_job(relative), max_points)),
    )


def _largest_of_each_job(errors: list[JobError]) -> list[JobError]:
    """Return them oldest first."""
    largest: dict[JobKey, JobError] = {}
    for error in errors:
        key = error.job.key
        if key not in largest or error.size > largest[key].size:
            largest[key] = error
    return sorted(largest.values(), key=lambda error: error.job.time)


def _thinned(errors: list[JobError], max_points: int) -> list[JobError]:
    """Keep the first, the newest, and the largest of each stretch between them, so that no jump is lost."""
    if len(errors) <= max_points:
        return errors
    first, *between, newest = errors
    stretches = max_points - 2
    kept = []
    for number in range(stretches):
        start = number * len(between) // stretches
        end = (number + 1) * len(between) // stretches
        kept.append(max(between[start:end], key=lambda error: error.size))
    return [first, *kept, newest]
