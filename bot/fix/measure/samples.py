"""The probe's readings, gathered by assertion.

Errors are kept apart by assertion, calling path, dtype and tolerance. Otherwise the noise of float16 would cover a bug
in float64 on the same line.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median, median_low

from bot.fix.tolerances.model import ToleranceName
from bot.trials.model import TrialRun
from bot.trials.readings import AssertionSample, AssertionSite, PlantedFault, ToleranceRule

AT_RISK = 0.5  # of an assertion's allowance
_MAX_FIXED_TOLERANCES = 3  # for each one in a single run: with more, the test works its tolerance out anew each time


@dataclass(frozen=True)
class Sample:
    """One run's reading of one assertion."""

    seed: int
    reading: AssertionSample
    failed: bool  # this assertion failed the run; a failure that the test caught on purpose does not count


@dataclass(frozen=True)
class AssertionSeries:
    """One assertion with one dtype and one pair of tolerances, over the runs of one test."""

    test: str
    samples: tuple[Sample, ...]
    varying: bool = False  # the tolerance differed from run to run, and the errors are scaled to its median
    replayed: frozenset[int] = frozenset()  # seeds that were run because they once failed
    cast_from: float = 0  # the epsilon of a narrower dtype that the values were cast up from

    @property
    def first(self) -> AssertionSample:
        return self.samples[0].reading

    @property
    def site(self) -> AssertionSite:
        return self.first.site

    @cached_property
    def identical(self) -> bool:
        """Whether every run gave the same error."""
        return len({(sample.reading.max_abs, sample.reading.scale) for sample in self.samples}) == 1

    @property
    def location(self) -> str:
        frame = self.site.frame
        return f"{frame.file}:{frame.line}"

    @cached_property
    def failures(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.failed]

    @cached_property
    def fair_samples(self) -> list[Sample]:
        """The samples that say how often each size of error occurs: not those of seeds that were known to fail."""
        return [sample for sample in self.samples if sample.seed not in self.replayed]

    @cached_property
    def scale(self) -> float:
        """The usual size of a run's largest expected value."""
        return median(sample.reading.scale for sample in self.samples)

    @cached_property
    def typical(self) -> float:
        """The usual size of an ordinary expected value."""
        return median(sample.reading.typical for sample in self.samples)

    @cached_property
    def used(self) -> float:
        """The largest share of its allowance that any run used."""
        return max(sample.reading.share for sample in self.samples)

    def old(self, tolerance: ToleranceName) -> float:
        """The value of a tolerance while it was measured."""
        return self.first.atol if tolerance == "atol" else self.first.rtol

    def holds(self, reading: AssertionSample) -> bool:
        """Whether a reading from some other run is of this assertion and case."""
        if reading.site != self.site or reading.dtype != self.first.dtype:
            return False
        return self.varying or (reading.rtol, reading.atol) == (self.first.rtol, self.first.atol)

    def errors(self, tolerance: ToleranceName) -> list[float]:
        return [error_of(sample.reading, tolerance) for sample in self.samples]

    def worst(self, tolerance: ToleranceName) -> Sample:
        """The failing sample with the largest error or, if none failed, the passing one."""
        return max(self.failures or self.samples, key=lambda sample: error_of(sample.reading, tolerance))

    def usual(self, tolerance: ToleranceName) -> float:
        """The median error, but no less than one rounding: many runs may have none at all."""
        rounding = max(self.first.eps, self.cast_from)
        if tolerance == "atol":
            rounding *= self.typical
        return max(median(self.errors(tolerance)), rounding)

    def caught(self, rtol: float, atol: float) -> list[PlantedFault]:
        """The faults that these tolerances catch, by their formula."""
        faults = (
            (PlantedFault.SCALE_1, 0.01, self.scale),
            (PlantedFault.SCALE_10, 0.1, self.scale),
            (PlantedFault.ZERO, 1, self.typical),
        )
        return [fault for fault, share, value in faults if self._catches(share, value, rtol, atol)]

    @property
    def caught_before(self) -> list[PlantedFault]:
        """The faults that the tolerances caught while they were measured."""
        return self.caught(self.old("rtol"), self.old("atol"))

    def checks_smallest_call(self, rtol: float, atol: float) -> bool:
        """Whether these tolerances catch a 10% scaling in the turn of a loop that has the smallest values."""
        least_scale = median(sample.reading.least_scale for sample in self.samples)
        return self._catches(0.1, least_scale, rtol, atol)

    def _catches(self, share: float, value: float, rtol: float, atol: float) -> bool:
        """Whether an error of this share of a value is over the allowance."""
        combine = sum if self.site.rule is ToleranceRule.SUM else max
        allowance = combine((atol, rtol * value))
        return allowance < share * value


def error_of(reading: AssertionSample, tolerance: ToleranceName) -> float:
    """The largest error of the kind that a tolerance limits."""
    return reading.max_abs if tolerance == "atol" else reading.max_rel


def series_of(runs: Sequence[TrialRun], ending: frozenset[AssertionSite] = frozenset()) -> list[AssertionSeries]:
    """Gathers one test's readings. `ending` are sites that end it by failing, though these runs went past them."""
    ending |= {run.ended_by for run in runs if run.ended_by}
    grouped: dict[tuple[AssertionSite, str], list[Sample]] = defaultdict(list)
    for run in runs:
        for reading in run.readings:
            failed = run.failed and reading.failures > 0 and reading.site in ending
            grouped[reading.site, reading.dtype].append(Sample(run.seed, reading, failed))
    return [series for samples in grouped.values() for series in _by_tolerance(runs[0].test, samples)]


def _by_tolerance(test: str, samples: list[Sample]) -> list[AssertionSeries]:
    split: dict[tuple[float, float], list[Sample]] = defaultdict(list)
    for sample in samples:
        split[sample.reading.rtol, sample.reading.atol].append(sample)
    most_in_a_run = max(Counter(sample.seed for sample in samples).values())
    if len(split) <= _MAX_FIXED_TOLERANCES * most_in_a_run:
        return [AssertionSeries(test, tuple(part)) for part in split.values()]

    # As in `atol=1e-6 * abs(x).max()`: each error counts in proportion to the tolerance that it met.
    rtol = median_low(sample.reading.rtol for sample in samples)
    atol = median_low(sample.reading.atol for sample in samples)
    rescaled = tuple(replace(sample, reading=_rescaled(sample.reading, rtol, atol)) for sample in samples)
    return [AssertionSeries(test, rescaled, varying=True)]


def _rescaled(reading: AssertionSample, rtol: float, atol: float) -> AssertionSample:
    absolute = atol / reading.atol if reading.atol else 1
    relative = rtol / reading.rtol if reading.rtol else 1
    return replace(
        reading,
        rtol=rtol,
        atol=atol,
        max_abs=reading.max_abs * absolute,
        needed_atol=reading.needed_atol * absolute,
        scale=reading.scale * absolute,
        least_scale=reading.least_scale * absolute,
        typical=reading.typical * absolute,
        max_rel=reading.max_rel * relative,
    )
