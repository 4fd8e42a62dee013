"""What CI saw, set beside what the reruns measured. Pure."""

import math
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from bot.tolerances.decide.causes import BEYOND_RERUNS
from bot.tolerances.decide.error_table import ErrorTable
from bot.tolerances.decide.outliers import allowed_at_size
from bot.tolerances.measure.samples import AssertionSeries
from bot.trials.model import ToleranceRule
from collectors.records import Signature
from collectors.signatures import error_size

_MORE_MISMATCHED = 3  # times the elements that failed in any rerun


def needed_atol(signature: Signature, rtol: float, rule: ToleranceRule = ToleranceRule.SUM) -> float | None:
    """An atol that is enough for the logged run beside this rtol. None if the log gives no size."""
    if signature.max_rel is not None and signature.max_rel <= rtol:
        return 0.0
    if not (error := error_size(signature)):
        return None
    # No element has a larger relative error, so rtol covers at least this share of each one's error.
    covered = rtol / signature.max_rel if signature.max_rel and rule is ToleranceRule.SUM else 0
    return error * (1 - covered)


def is_covered(signature: Signature, series: AssertionSeries, rtol: float, atol: float) -> bool | None:
    needed = needed_atol(signature, rtol, series.site.rule)
    return None if needed is None else needed <= atol


def is_unlike_reruns(signature: Signature, series: AssertionSeries, table: ErrorTable) -> bool:
    """Whether a logged failure was something else than the reruns' noise, even if their margin would cover it."""
    error, relative = error_size(signature), signature.max_rel
    if table.knob == "rtol" and relative:
        is_larger = relative > BEYOND_RERUNS * max(series.errors("rtol"))
    else:
        is_larger = (error or 0) > BEYOND_RERUNS * max(series.errors("atol"))
    if is_larger:
        return True
    most_mismatched = max(sample.reading.mismatched for sample in series.samples)
    if (signature.mismatched or 0) > _MORE_MISMATCHED * (most_mismatched + 1):
        return True
    if not error or not relative or table.is_sampling:
        return False
    return error > allowed_at_size(table, error / relative)


def is_live(signature: Signature, series: AssertionSeries) -> bool:
    """False for a failure from before the tolerance was last changed, which would pass now."""
    covered = is_covered(signature, series, series.old("rtol"), series.old("atol"))
    return _has_tolerances(signature, series) if covered is None else not covered


def candidates(signature: Signature, every: Sequence[AssertionSeries]) -> list[AssertionSeries]:
    """The assertions that a logged failure may be about. Lines may have moved since, so no one clue is required."""
    clues: list[Callable[[AssertionSeries], bool]] = [
        lambda series: _has_tolerances(signature, series),
        lambda series: _is_at(signature, series),
        lambda series: series.first.dtype == (signature.dtype or "").rpartition(".")[2],
        lambda series: series.first.total == signature.total,
        lambda series: bool(series.failures),
    ]
    left = list(every)
    for clue in clues:
        left = [series for series in left if clue(series)] or left
    return left


def _is_at(signature: Signature, series: AssertionSeries) -> bool:
    name, line = PurePosixPath((signature.file or "").replace("\\", "/")).name, signature.line or 0
    frames = (frame for frame in series.site.frames if PurePosixPath(frame.file).name == name)
    return any(frame.line <= line <= (frame.end_line or frame.line) for frame in frames)


def _has_tolerances(signature: Signature, series: AssertionSeries) -> bool:
    printed = ((signature.rtol, series.old("rtol")), (signature.atol, series.old("atol")))
    return series.varying or all(value is None or math.isclose(value, own, rel_tol=0.01) for value, own in printed)
