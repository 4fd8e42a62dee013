"""How far a statistic's tail reaches, and whether its worst runs belong to that tail. Pure.

Everything rests on the gaps between the sorted values. Under an exponential tail, the gap below the i-th worst run,
times i, is exponential with one mean for all i (Rényi's representation). A lighter tail has smaller gaps further out.
So the mean is fitted as a power of the *depth*, which is minus the logarithm of the share of runs that are worse.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bot.fix.bounds.shifts import Scatter

TARGET_RATE = 1e-5  # of failures, with the new limit
MAX_POWER = 1.25  # of the depth: a bell curve has about 0.5, and an exponential tail 1
MIN_DISTINCT_VALUES = 4
MIN_TAIL_RUNS = 30

_FITTED_SHARE = 0.4  # of the runs
_ANCHOR_SHARE = 0.02  # of the runs: the fit is carried on from the value that so many exceed
_POWERS = np.linspace(0.4, 2.5, 106)
_CAUTION = 1.0  # standard errors that are added to the power
_MAX_STRETCH = 1.3  # times the reach of an exponential tail through the worst run
_WINDOWS = (1, 2, 4, 8, 16, 32)  # gaps that are judged together
_MIN_PEERS = 60  # gaps that a window is set against
_BY_CHANCE = 3e-4  # for a window at the very top; one further down is one of more, so it must be rarer
_MIN_JUMP = 0.75  # spreads: smaller gaps are the clumps of a statistic that is made of counts
_MIN_PILE = 4  # runs
_MAX_STEPS_TO_A_PILE = 2.5  # a count may take only every other value
_EDGE_SHARE = 0.03  # of the runs
_MIN_EDGE_RUNS = 12
_MAX_EDGE_GAPS = 0.14  # times the gaps further in: a bell curve has 0.43, and an even spread 0.05
_SMOOTHING = 0.25  # spreads
_GRID_POINTS = 100
_MIN_VALLEY = 3.0  # standard errors under the humps on both sides of it

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Tail:
    """The worse side of a statistic's values."""

    scatter: Scatter

    @property
    def can_be_fitted(self) -> bool:
        return len(set(self.scatter.values)) >= MIN_DISTINCT_VALUES and len(self._gaps) >= MIN_TAIL_RUNS

    @property
    def is_heavy(self) -> bool:
        """Whether it thins out so slowly that no extrapolation can be trusted."""
        return bool(_POWERS[self._likelihoods.argmax()] > MAX_POWER)

    @property
    def ends_abruptly(self) -> bool:
        """Whether the values stop at an edge without thinning out, as an index does that is drawn from a range."""
        outermost = self._gaps[: max(int(_EDGE_SHARE * len(self._ordered)), _MIN_EDGE_RUNS)]
        innermost = self._gaps[len(self._gaps) // 2 :]
        return bool(outermost.mean() <= _MAX_EDGE_GAPS * innermost.mean())

    def reach(self, rate: float = TARGET_RATE) -> float:
        """The value that only this share of the runs would pass, by extrapolation."""
        is_plausible = self._likelihoods >= self._likelihoods.max() - _CAUTION**2 / 2
        power = _POWERS[is_plausible].max()
        anchor = int(_ANCHOR_SHARE * len(self._ordered))
        growth = math.log(1 / rate) ** power - self._depths[anchor] ** power
        fitted = self._ordered[anchor] + self._scale(power) * growth / power
        # A shoulder near the middle makes the fit far too wide, and the worst runs show that.
        median = self.scatter.sign * self.scatter.usual
        stretch = _MAX_STRETCH * math.log(1 / rate) / self._depths[0]
        fitted = min(fitted, median + stretch * (self._ordered[0] - median))
        # The worst run may have been unlucky, but it did happen.
        past_the_worst = self._ordered[0] + self._scale(power) * self._depths[0] ** (power - 1)
        return self.scatter.sign * float(max(fitted, past_the_worst) + self._step / 2)

    @cached_property
    def runs_apart(self) -> int:
        """How many of the worst runs do not belong with the others. Mostly 0."""
        return self._runs_beyond_a_gap() or self._runs_beyond_a_valley() or self._runs_in_a_pile()

    def _runs_in_a_pile(self) -> int:
        """Finds runs that share the worst value with none near it, as where code gives up and returns 0."""
        scatter = self.scatter
        distances = np.abs(np.array(scatter.values) - scatter.worst)
        piled = int(np.count_nonzero(distances == 0))
        if piled < _MIN_PILE:
            return 0
        gap = distances[distances > 0].min()
        is_apart = gap > max(_MIN_JUMP * scatter.spread, _MAX_STEPS_TO_A_PILE * self._step)
        return piled if is_apart else 0

    def _runs_beyond_a_valley(self) -> int:
        """Finds a second hump, which is too full to leave a gap between itself and the first."""
        ordered = self._ordered
        width = max(_SMOOTHING * self.scatter.spread, self._step)
        # With no gap before them, the very worst runs can form no hump, and they would stretch the grid.
        grid = np.linspace(ordered[len(ordered) * 3 // 4], ordered[2], _GRID_POINTS)
        crowds = np.exp(-0.5 * ((grid[:, None] - ordered) / width) ** 2).sum(axis=1)
        fullest_before = np.maximum.accumulate(crowds)
        fullest_beyond = np.maximum.accumulate(crowds[::-1])[::-1]
        humps = np.minimum(fullest_before, fullest_beyond)
        # The variance of such a smoothed count is its mean over the root of 2.
        depths = (humps - crowds) / np.sqrt((humps + crowds) / math.sqrt(2))
        if depths.max() < _MIN_VALLEY:
            return 0
        return int(np.count_nonzero(ordered > grid[depths.argmax()]))

    def _runs_beyond_a_gap(self) -> int:
        """Finds gaps that are too wide for the runs below them."""
        # Imported here, as it takes a while and few commands need it.
        from scipy.special import fdtrc

        gaps = self._all_gaps
        totals = np.concatenate([[0], gaps.cumsum()])
        least_chance = 1.0
        apart = 0
        for width in _WINDOWS:
            starts = np.arange(len(self._ordered) // 2)
            starts = starts[starts + width + MIN_TAIL_RUNS <= len(gaps)]
            ends = starts + width
            peers = np.minimum(np.maximum(_MIN_PEERS, ends), len(gaps) - ends)
            usual_gaps = (totals[ends + peers] - totals[ends]) / peers
            is_wide = self._ordered[starts] - self._ordered[ends] > _MIN_JUMP * self.scatter.spread
            judged = np.flatnonzero(is_wide & (usual_gaps > 0))
            ratios = (totals[ends] - totals[starts])[judged] / width / usual_gaps[judged]
            chances = fdtrc(2 * width, 2 * peers[judged], ratios) * (starts[judged] + 1)
            if chances.size and chances.min() < min(least_chance, _BY_CHANCE):
                least_chance = chances.min()
                start = starts[judged[chances.argmin()]]
                apart = int(start + gaps[start : start + width].argmax() + 1)
        return apart

    @cached_property
    def _step(self) -> float:
        """The step of a discrete statistic, such as 1 / n for an accuracy, or 0."""
        # Rounding can leave one count with several spellings.
        in_spreads = np.round(np.array(self.scatter.values) / self.scatter.spread, 3)
        distinct = np.unique(in_spreads)
        if 2 * len(distinct) > len(in_spreads):
            return 0.0
        return float(np.quantile(np.diff(distinct), 0.25, method="lower")) * self.scatter.spread

    @cached_property
    def _ordered(self) -> Floats:
        """The values, worst and largest first. Equal ones are spread evenly over their step."""
        ordered = np.sort(self.scatter.sign * np.array(self.scatter.values, dtype=float))
        if self._step:
            _, counts = np.unique(np.round(ordered / self.scatter.spread, 3), return_counts=True)
            offsets = np.concatenate([(np.arange(count) + 0.5) / count - 0.5 for count in counts])
            ordered = np.sort(ordered + self._step * offsets)
        return ordered[::-1]

    @cached_property
    def _all_gaps(self) -> Floats:
        """Each gap times its rank. Runs that share the best value, as a loss that is clipped at 0 does, have none."""
        above_the_best = np.count_nonzero(self._ordered > self._ordered[-1])
        gaps = -np.diff(self._ordered)[:above_the_best]
        return gaps * np.arange(1, len(gaps) + 1)

    @cached_property
    def _gaps(self) -> Floats:
        return self._all_gaps[: int(_FITTED_SHARE * len(self._ordered))]

    @cached_property
    def _depths(self) -> Floats:
        return np.log(len(self._ordered) / np.arange(1, len(self._gaps) + 1))

    def _scale(self, power: float) -> float:
        return float(np.mean(self._gaps / self._depths ** (power - 1)))

    @cached_property
    def _likelihoods(self) -> Floats:
        """The log-likelihood of each power."""
        scales = np.array([self._scale(power) for power in _POWERS])
        likelihoods: Floats = -len(self._gaps) * np.log(scales) - (_POWERS - 1) * np.log(self._depths).sum()
        return likelihoods
