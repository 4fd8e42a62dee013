"""Whether the errors at one assertion are of a kind that a tolerance may cover, or what speaks against it. Pure.

Each check looks for one sign of a bug. A new one is a function here, and an entry in `_CHECKS`.
"""

from dataclasses import dataclass

import numpy as np

from bot.fix.measure.samples import AssertionSeries, Sample, error_of
from bot.fix.model import ORIGINAL_SEED, FlakeCause, RefusalKind
from bot.fix.tolerances.decide import outliers
from bot.fix.tolerances.decide.error_table import ErrorTable, table_of
from bot.fix.tolerances.decide.leaning import find_lean
from bot.fix.tolerances.decide.round_numbers import roughly

BEYOND_RERUNS = 1.3  # times the reruns' largest error: a failure that is further off was not their noise

_LOOK_FOR_THE_BRANCH = "Repeat that run and look for the branch that these inputs take."


@dataclass(frozen=True)
class BugSign:
    """A sign that the errors are not noise."""

    kind: RefusalKind
    finding: str  # a sentence
    next_step: str
    sample: Sample  # the run that shows it best


def find_bug_sign(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    for check in _CHECKS:
        if sign := check(series, table):
            return sign
    return None


def noise_cause(table: ErrorTable) -> FlakeCause:
    """What the errors are, given that they show no sign of a bug."""
    return FlakeCause.SAMPLING if table.is_sampling else FlakeCause.ROUNDING


def _check_replayed_seeds(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    """Finds a seed that once failed and is worse than all fresh ones: it may be the rare one that meets a bug."""

    def error(sample: Sample) -> float:
        return error_of(sample.reading, table.tolerance)

    worst = max(series.samples, key=error)
    worst_fresh = max(series.fair_samples, key=error)
    if error(worst) <= BEYOND_RERUNS * error(worst_fresh):
        return None
    if worst.seed == ORIGINAL_SEED:
        finding = f"With its own seed it is much further off at {series.location} than with any other."
        return BugSign(RefusalKind.BROKEN, finding, "Look for what is special about its inputs.", worst)
    finding = f"A seed that failed before is much further off at {series.location} than any fresh run."
    return BugSign(RefusalKind.JUMP, finding, _LOOK_FOR_THE_BRANCH, worst)


def _check_lean(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    lean = find_lean(table)
    if not lean:
        return None
    noise = "Sampling noise" if table.is_sampling else "Rounding"
    finding = (
        f"{lean.which} at {series.location} lean to one side, by {roughly(lean.mean)} on average. "
        f"{noise} would err both ways."
    )
    step = "Look for a stray term, a wrong factor or a constant with too few digits."
    return BugSign(RefusalKind.LEANS, finding, step, series.worst(table.tolerance))


def _check_lean_in_a_loop(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    """Finds a lean in the call with small values, which the noise of a call with large ones would cover."""
    if table.tolerance == "rtol":
        return None  # its table is of that call already
    if all(len(sample.reading.elements) < 2 for sample in series.samples):
        return None
    of_small_values = table_of(series, "atol", worst_call_by="rtol")
    return _check_lean(series, of_small_values) if of_small_values else None


def _check_size(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    usual = float(np.median(table.peaks))
    if table.is_sampling or usual <= table.explained:
        return None
    finding = f"The error at {series.location} is usually {roughly(usual)} times what rounding to {table.dtype} causes."
    step = "Look for a step that passes through a narrower dtype, or for a term that is left out."
    return BugSign(RefusalKind.IMPRECISE, finding, step, series.worst(table.tolerance))


def _check_shape(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    if not outliers.is_flat(table):
        return None
    finding = (
        f"The errors at {series.location} are too large for one rounding, and too alike in size for a sum of many."
    )
    step = "Look for a stray term, or a step that keeps too few digits."
    return BugSign(RefusalKind.IMPRECISE, finding, step, series.worst(table.tolerance))


def _check_cluster(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    count = outliers.runs_in_cluster(table)
    if not count:
        return None
    finding = f"The errors of {count:,} runs at {series.location} form a cluster of their own, above all the rest."
    return BugSign(RefusalKind.JUMP, finding, _LOOK_FOR_THE_BRANCH, _worst_run(table))


def _check_confinement(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    if not outliers.is_confined(table):
        return None
    finding = f"In run after run, a few elements at {series.location} are much further off than the others."
    step = "Look at how the edges, the last block or that element are worked out."
    return BugSign(RefusalKind.CONFINED, finding, step, _worst_run(table))


def _check_tail(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    if not outliers.runs_beyond_tail(table):
        return None
    finding = (
        f"The worst runs at {series.location} are further off than the others can account for. "
        "That is a rare bug or a heavy tail, and no tolerance would last."
    )
    step = "Repeat that run. Narrow the input range if its inputs are ill-conditioned; if not, look for the bug."
    return BugSign(RefusalKind.HEAVY_TAIL, finding, step, _worst_run(table))


def _check_small_values(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    for sample in series.failures:
        if outliers.is_beyond_peers(table, sample.reading):
            finding = f"The element that fails at {series.location} is much further off than other values of its size."
            return BugSign(RefusalKind.JUMP, finding, _LOOK_FOR_THE_BRANCH, sample)
    return None


# The first sign that is found names the refusal.
_CHECKS = (
    _check_replayed_seeds,
    _check_lean,
    _check_lean_in_a_loop,
    _check_size,
    _check_shape,
    _check_cluster,
    _check_confinement,
    _check_tail,
    _check_small_values,
)


def _worst_run(table: ErrorTable) -> Sample:
    return table.samples[int(outliers.scores(table).argmax())]
