"""The probe's readings of bounds, gathered by bound."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_high

from bot.fix.bounds.p_values import PValues
from bot.fix.bounds.shifts import Scatter
from bot.fix.tolerances.decide.precision import DOUBLE
from bot.trials.model import TrialRun
from bot.trials.readings import AssertionSite, BoundSample


@dataclass(frozen=True)
class BoundRun:
    """One run's reading of one bound."""

    seed: int
    reading: BoundSample
    failed: bool  # this bound failed the run; a failure that the test caught on purpose does not count


@dataclass(frozen=True)
class BoundSeries:
    """One bound, over the runs of one test."""

    test: str
    samples: tuple[BoundRun, ...]
    replayed: frozenset[int] = frozenset()  # seeds that were not drawn at random
    is_turned: bool = False  # the probe took the value for the limit, and the samples have them the right way round

    @property
    def first(self) -> BoundSample:
        return self.samples[0].reading

    @property
    def site(self) -> AssertionSite:
        return self.first.site

    @property
    def location(self) -> str:
        frame = self.site.frame
        return f"{frame.file}:{frame.line}"

    @cached_property
    def failures(self) -> list[BoundRun]:
        return [sample for sample in self.samples if sample.failed]

    @cached_property
    def fair_samples(self) -> list[BoundRun]:
        """The samples that say how often each value occurs."""
        return [sample for sample in self.samples if sample.seed not in self.replayed and not sample.reading.non_finite]

    @cached_property
    def scatter(self) -> Scatter:
        return Scatter([sample.reading.value for sample in self.fair_samples], self.first.is_upper)

    @cached_property
    def p_values(self) -> PValues | None:
        """The values as p-values, if that is what they look like."""
        comparisons = median_high(sample.reading.calls * sample.reading.total for sample in self.fair_samples)
        p_values = PValues(self.scatter, comparisons)
        return p_values if p_values.fit(self.first.limit) else None

    @property
    def worst(self) -> BoundRun:
        """The sample that is furthest past its limit, or nearest to it."""
        sign = 1 if self.first.is_upper else -1
        return max(self.failures or self.samples, key=lambda run: sign * (run.reading.value - run.reading.limit))

    @property
    def limit_varies(self) -> bool:
        return any(sample.reading.limit_varies or sample.reading.limit != self.first.limit for sample in self.samples)

    def holds(self, reading: BoundSample) -> bool:
        """Whether a reading from some other run is of this bound."""
        return reading.site == self.site and (reading.is_upper == self.first.is_upper) != self.is_turned


def bound_series_of(
    runs: Sequence[TrialRun], ending: Collection[AssertionSite] = (), replayed: frozenset[int] = frozenset()
) -> list[BoundSeries]:
    """Gathers one test's readings. `ending` are sites that end it by failing, though these runs went past them."""
    ending = {*ending, *(run.ended_by for run in runs if run.ended_by)}
    grouped: dict[tuple[AssertionSite, bool], list[BoundRun]] = defaultdict(list)
    for run in runs:
        for reading in run.bounds:
            failed = run.failed and reading.failures > 0 and reading.site in ending
            grouped[reading.site, reading.is_upper].append(BoundRun(run.seed, reading, failed))
    return [_the_right_way_round(BoundSeries(runs[0].test, tuple(samples), replayed)) for samples in grouped.values()]


def _the_right_way_round(series: BoundSeries) -> BoundSeries:
    """Nothing in `expected < score` says which side is the limit. The runs do: it is the one that never changes."""
    values = {sample.reading.value for sample in series.samples}
    limits = {sample.reading.limit for sample in series.samples}
    if len(values) > 1 or len(limits) == 1:
        return series
    samples = tuple(replace(sample, reading=_turned(sample.reading)) for sample in series.samples)
    return replace(series, samples=samples, is_turned=True)


def _turned(reading: BoundSample) -> BoundSample:
    return replace(
        reading,
        value=reading.limit,
        limit=reading.value,
        is_upper=not reading.is_upper,
        eps=DOUBLE,  # only the dtype of the other side is known
        non_finite=not math.isfinite(reading.limit),
        limit_varies=False,
    )
