"""What CI saw, set beside what the reruns measured. Pure."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from bot.fix.bounds.series import BoundSeries
from bot.fix.measure.samples import AssertionSeries
from bot.fix.tolerances.decide.causes import BEYOND_RERUNS
from bot.fix.tolerances.decide.error_table import ErrorTable
from bot.fix.tolerances.decide.outliers import allowed_at_size
from bot.trials.readings import AssertionSite, ToleranceRule
from collectors.records import Kind, Signature
from collectors.signatures import error_size

_MORE_MISMATCHED = 3  # times the elements that failed in any rerun
_PRINTED = 1e-5  # of a number: what printing it may change


def failures_that_still_count(
    logged: Sequence[Signature], all_series: Sequence[AssertionSeries]
) -> list[list[Signature]]:
    """For each assertion, CI's tolerance failures that would still fail it."""
    counted: list[list[Signature]] = [[] for _ in all_series]
    for as_logged in logged:
        signature = _as_tolerance_failure(as_logged, all_series)
        if signature.kind is not Kind.TOLERANCE:
            continue
        candidates = _candidates(signature, all_series)
        for index in candidates:
            series = all_series[index]
            if len(candidates) > 1 and not series.failures:
                continue  # several would fit and none of them failed here, so there is no telling which to loosen
            if _would_still_fail(signature, series):
                counted[index].append(signature)
    return counted


def values_past_bounds(logged: Sequence[Signature], all_series: Sequence[BoundSeries]) -> list[list[float]]:
    """For each bound, the values that CI logged and that would still fail it."""
    counted: list[list[float]] = [[] for _ in all_series]
    for signature in logged:
        # Lines may have moved since, so a limit alone will do. Among equal limits, the line and a failure here decide.
        values = {index: _value_past(signature, series) for index, series in enumerate(all_series)}
        candidates = {index: value for index, value in values.items() if value is not None}
        fits = {
            index: (_is_at(signature, all_series[index].site), bool(all_series[index].failures)) for index in candidates
        }
        best = [index for index, fit in fits.items() if fit == max(fits.values())]
        for index in best:
            if len(best) == 1 or all_series[index].failures:
                counted[index].append(candidates[index])
    return counted


def needed_atol(signature: Signature, rtol: float, rule: ToleranceRule = ToleranceRule.SUM) -> float | None:
    """An atol that is enough for the logged run beside this rtol. None if the log gives no size."""
    if signature.max_rel is not None and signature.max_rel <= rtol:
        return 0.0
    error = error_size(signature)
    if not error:
        return None
    if not signature.max_rel or rule is not ToleranceRule.SUM:
        return error
    # No element has a larger relative error, so rtol covers at least this share of each one's error.
    covered_share = rtol / signature.max_rel
    return error * (1 - covered_share)


def is_covered(signature: Signature, series: AssertionSeries, rtol: float, atol: float) -> bool | None:
    """Whether the logged run would pass with these tolerances. None if the log gives no size."""
    needed = needed_atol(signature, rtol, series.site.rule)
    return None if needed is None else needed <= atol


def is_unlike_reruns(signature: Signature, series: AssertionSeries, table: ErrorTable) -> bool:
    """Whether a logged failure was something else than the reruns' noise, even if their margin would cover it."""
    absolute = error_size(signature)
    relative = signature.max_rel
    if table.tolerance == "rtol" and relative:
        is_larger = relative > BEYOND_RERUNS * max(series.errors("rtol"))
    else:
        is_larger = (absolute or 0) > BEYOND_RERUNS * max(series.errors("atol"))
    if is_larger:
        return True

    most_mismatched = max(sample.reading.mismatched for sample in series.samples)
    if (signature.mismatched or 0) > _MORE_MISMATCHED * (most_mismatched + 1):
        return True

    if not absolute or not relative or table.is_sampling:
        return False
    size_of_the_value = absolute / relative
    return absolute > allowed_at_size(table, size_of_the_value)


def _as_tolerance_failure(signature: Signature, all_series: Sequence[AssertionSeries]) -> Signature:
    """A log shows `abs(a - b) < limit` as it does any bound. This gives it the numbers of a tolerance."""
    for series in all_series:
        error = _value_against(signature, series.old("atol"))
        if error is not None and series.site.family == "abs":
            return replace(signature, kind=Kind.TOLERANCE, max_abs=error, atol=series.old("atol"))
    return signature


def _value_against(signature: Signature, limit: float) -> float | None:
    """The value of a logged bound that has this limit. A log does not always tell which side is which."""
    if signature.kind is not Kind.BOUND or signature.value is None or signature.limit is None:
        return None
    if math.isclose(signature.limit, limit, rel_tol=_PRINTED):
        return signature.value
    return signature.limit if math.isclose(signature.value, limit, rel_tol=_PRINTED) else None


def _value_past(signature: Signature, series: BoundSeries) -> float | None:
    bound = series.first
    value = _value_against(signature, bound.limit)
    if value is None and signature.kind is Kind.BOUND and _is_at(signature, series.site):
        value = signature.value  # the limit has changed since, or varies
    if value is None:
        return None
    if value == bound.limit:
        return value if bound.is_strict else None
    return value if (value > bound.limit) == bound.is_upper else None


def _would_still_fail(signature: Signature, series: AssertionSeries) -> bool:
    """False for a failure from before the tolerance was last changed, which would pass now."""
    covered = is_covered(signature, series, series.old("rtol"), series.old("atol"))
    if covered is None:
        return _has_same_tolerances(signature, series)
    return not covered


def _candidates(signature: Signature, all_series: Sequence[AssertionSeries]) -> list[int]:
    """The indices of the assertions that a logged failure may be about.

    Lines may have moved since, so no one clue is required. Each counts for more than all those after it.
    """
    dtype = (signature.dtype or "").rpartition(".")[2]

    def clues(series: AssertionSeries) -> tuple[bool, ...]:
        return (
            _has_same_tolerances(signature, series),
            _is_at(signature, series.site),
            series.first.dtype == dtype,
            series.first.total == signature.total,
            bool(series.failures),
        )

    fits = [clues(series) for series in all_series]
    best = max(fits, default=None)
    return [index for index, fit in enumerate(fits) if fit == best]


def _is_at(signature: Signature, site: AssertionSite) -> bool:
    name = PurePosixPath((signature.file or "").replace("\\", "/")).name
    line = signature.line or 0
    for frame in site.frames:
        last_line = frame.end_line or frame.line
        if PurePosixPath(frame.file).name == name and frame.line <= line <= last_line:
            return True
    return False


def _has_same_tolerances(signature: Signature, series: AssertionSeries) -> bool:
    """Whether the tolerances that the log printed, if any, are the assertion's."""
    if series.varying:
        return True
    return _agrees(signature.rtol, series.old("rtol")) and _agrees(signature.atol, series.old("atol"))


def _agrees(printed: float | None, measured: float) -> bool:
    return printed is None or math.isclose(printed, measured, rel_tol=0.01)
