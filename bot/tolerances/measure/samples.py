"""The probe's readings, gathered by assertion."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median, median_low

from bot.tolerances.model import Knob
from bot.trials.model import AssertionSample, AssertionSite, PlantedFault, ToleranceRule, TrialRun

AT_RISK = 0.5  # of an assertion's allowance


@dataclass(frozen=True)
class Sample:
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
    def place(self) -> str:
        frame = self.site.frame
        return f"{frame.file}:{frame.line}"

    @cached_property
    def failures(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.failed]

    @cached_property
    def fair_samples(self) -> list[Sample]:
        """Those that say how often each size of error occurs."""
        return [sample for sample in self.samples if sample.seed not in self.replayed]

    @cached_property
    def scale(self) -> float:
        return median(sample.reading.scale for sample in self.samples)

    @cached_property
    def typical(self) -> float:
        return median(sample.reading.typical for sample in self.samples)

    @cached_property
    def used(self) -> float:
        """The largest share of its allowance that any run used."""
        return max(sample.reading.share for sample in self.samples)

    def old(self, knob: Knob) -> float:
        return self.first.atol if knob == "atol" else self.first.rtol

    def holds(self, reading: AssertionSample) -> bool:
        """Whether a reading from some other run is of this assertion and case."""
        tolerances = self.varying or (reading.rtol, reading.atol) == (self.first.rtol, self.first.atol)
        return (reading.site, reading.dtype) == (self.site, self.first.dtype) and tolerances

    def errors(self, knob: Knob) -> list[float]:
        return [error_of(sample.reading, knob) for sample in self.samples]

    def worst(self, knob: Knob) -> Sample:
        return max(self.failures or self.samples, key=lambda sample: error_of(sample.reading, knob))

    def usual(self, knob: Knob) -> float:
        """The median error, but no less than one rounding: many runs may have none at all."""
        floor = max(self.first.eps, self.cast_from) * (self.typical if knob == "atol" else 1)
        return max(median(self.errors(knob)), floor)

    def caught(self, rtol: float, atol: float) -> list[PlantedFault]:
        """The faults that these tolerances catch, by their formula."""
        faults = (
            (PlantedFault.SCALE_1, 0.01, self.scale),
            (PlantedFault.SCALE_10, 0.1, self.scale),
            (PlantedFault.ZERO, 1, self.typical),
        )
        return [fault for fault, share, value in faults if self._catches(share, value, rtol, atol)]

    def checks_smallest_call(self, rtol: float, atol: float) -> bool:
        """Whether these tolerances catch a 10% scaling in the turn of a loop that has the smallest values."""
        return self._catches(0.1, median(sample.reading.least_scale for sample in self.samples), rtol, atol)

    def _catches(self, share: float, value: float, rtol: float, atol: float) -> bool:
        combine = sum if self.site.rule is ToleranceRule.SUM else max
        return combine((atol, rtol * value)) < share * value


def error_of(reading: AssertionSample, knob: Knob) -> float:
    return reading.max_abs if knob == "atol" else reading.max_rel


def series_of(runs: Sequence[TrialRun], ending: frozenset[AssertionSite] = frozenset()) -> list[AssertionSeries]:
    """Of one test's runs. `ending` are sites that end the test by failing, though these runs went on past them."""
    ending |= {run.ended_by for run in runs if run.ended_by}
    # Without the dtype in the key, float16 noise would cover a float64 bug on the same line.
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
    if len(split) <= 3 * most_in_a_run:
        return [AssertionSeries(test, tuple(part)) for part in split.values()]
    # As in `atol=1e-6 * abs(x).max()`: each error counts in proportion to the tolerance that it met.
    rtol = median_low(sample.reading.rtol for sample in samples)
    atol = median_low(sample.reading.atol for sample in samples)
    return [
        AssertionSeries(test, tuple(replace(one, reading=_rescaled(one.reading, rtol, atol)) for one in samples), True)
    ]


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
