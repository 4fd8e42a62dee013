"""Whether the errors at one assertion are of a kind that a tolerance may cover, or what speaks against it. Pure."""

from dataclasses import dataclass

import numpy as np

from bot.tolerances.decide import outliers
from bot.tolerances.decide.error_table import ErrorTable, table_of
from bot.tolerances.decide.leaning import find_lean
from bot.tolerances.decide.round_numbers import roughly
from bot.tolerances.measure.samples import AssertionSeries, Sample, error_of
from bot.tolerances.model import ORIGINAL_SEED, NoiseCause, RefusalKind

BEYOND_RERUNS = 1.3  # times the reruns' largest error: a failure that is further off was not their noise

_REPEAT = "Repeat that run and look for the branch that these inputs take."


@dataclass(frozen=True)
class BugSign:
    """A sign that the errors are not noise."""

    ground: RefusalKind
    finding: str  # a sentence
    next_step: str
    sample: Sample  # the run that shows it best


def find_cause(series: AssertionSeries, table: ErrorTable) -> NoiseCause | BugSign:
    for check in (
        _replayed,
        _lean,
        _lean_of_a_call,
        _imprecision,
        _flatness,
        _cluster,
        _confinement,
        _tail,
        _small_value,
    ):
        if doubt := check(series, table):
            return doubt
    return NoiseCause.SAMPLING if table.is_sampling else NoiseCause.ROUNDING


def _lean(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    lean = find_lean(table)
    if not lean:
        return None
    noise = "Sampling noise" if table.is_sampling else "Rounding"
    finding = (
        f"{lean.which} at {series.place} lean to one side, by {roughly(lean.mean)} on average. "
        f"{noise} would err both ways."
    )
    step = "Look for a stray term, a wrong factor or a constant with too few digits."
    return BugSign(RefusalKind.LEANS, finding, step, series.worst(table.knob))


def _lean_of_a_call(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    """In a loop, the noise of a call with large values would cover the bias of one with small values."""
    if table.knob == "rtol" or all(len(sample.reading.elements) < 2 for sample in series.samples):
        return None
    of_small_values = table_of(series, "atol", worst_call_by="rtol")
    return _lean(series, of_small_values) if of_small_values else None


def _flatness(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    if not outliers.is_flat(table):
        return None
    finding = f"The errors at {series.place} are too large for one rounding, and too alike in size for a sum of many."
    step = "Look for a stray term, or a step that keeps too few digits."
    return BugSign(RefusalKind.IMPRECISE, finding, step, series.worst(table.knob))


def _imprecision(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    usual = float(np.median(table.peaks))
    if table.is_sampling or usual <= table.explained:
        return None
    finding = f"The error at {series.place} is usually {roughly(usual)} times what rounding to {table.dtype} causes."
    step = "Look for a step that passes through a narrower dtype, or for a term that is left out."
    return BugSign(RefusalKind.IMPRECISE, finding, step, series.worst(table.knob))


def _cluster(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    count = outliers.runs_in_cluster(table)
    if not count:
        return None
    finding = f"The errors of {count:,} runs at {series.place} form a cluster of their own, above all the rest."
    return BugSign(RefusalKind.JUMP, finding, _REPEAT, _worst_run(table))


def _confinement(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    if not outliers.is_confined(table):
        return None
    finding = f"In run after run, a few elements at {series.place} are much further off than the others."
    step = "Look at how the edges, the last block or that element are worked out."
    return BugSign(RefusalKind.CONFINED, finding, step, _worst_run(table))


def _tail(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    if not outliers.runs_beyond_tail(table):
        return None
    finding = (
        f"The worst runs at {series.place} are further off than the others can account for. "
        "That is a rare bug or a heavy tail, and no tolerance would last."
    )
    step = "Repeat that run. Narrow the input range if its inputs are ill-conditioned; if not, look for the bug."
    return BugSign(RefusalKind.HEAVY_TAIL, finding, step, _worst_run(table))


def _small_value(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    for sample in series.failures:
        if outliers.is_beyond_peers(table, sample.reading):
            finding = f"The element that fails at {series.place} is much further off than other values of its size."
            return BugSign(RefusalKind.JUMP, finding, _REPEAT, sample)
    return None


def _replayed(series: AssertionSeries, table: ErrorTable) -> BugSign | None:
    """Seeds that once failed may be the few in a million that meet a bug."""
    worst = max(series.samples, key=lambda sample: error_of(sample.reading, table.knob))
    fair = max(error_of(sample.reading, table.knob) for sample in series.fair_samples)
    if error_of(worst.reading, table.knob) <= BEYOND_RERUNS * fair:
        return None
    if worst.seed == ORIGINAL_SEED:
        finding = f"With its own seed it is much further off at {series.place} than with any other."
        return BugSign(RefusalKind.BROKEN, finding, "Look for what is special about its inputs.", worst)
    finding = f"A seed that failed before is much further off at {series.place} than any fresh run."
    return BugSign(RefusalKind.JUMP, finding, _REPEAT, worst)


def _worst_run(table: ErrorTable) -> Sample:
    return table.samples[int(outliers.scores(table).argmax())]
