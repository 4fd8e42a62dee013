"""A p-value needs no fitted tail: under a true hypothesis it is below x in a share x of the runs. Pure."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bot.fix.bounds.shifts import Scatter
from bot.fix.bounds.tail import TARGET_RATE

_MAX_LEVEL = 0.2  # of significance, that a test may ask for
_SMALL = 0.05
_MIN_SMALL_SHARE = 0.02  # of the runs have a small p-value, even if the test is a cautious one
_MIN_LARGE_SHARE = 0.1  # of the runs have a p-value over one half, even if the hypothesis is slightly off
_SLACK = 1.5  # times the right share of small p-values, as many tests are only approximate
_BY_CHANCE = 1e-4


@dataclass(frozen=True)
class PValues:
    """A statistic, seen as the smallest of `count` p-values in each run. Under an upper limit, it is 1 minus that."""

    scatter: Scatter
    count: int = 1

    def fit(self, old_limit: float) -> bool:
        """Whether the values fill the range from 0 to 1, and the limit cuts off one end, as a p-value's do."""
        if not self.scatter.is_share or not 0 < self._from_end(old_limit) <= _MAX_LEVEL:
            return False
        has_small = np.mean(self._uniform < _SMALL) >= _MIN_SMALL_SHARE
        has_large = np.mean(self._uniform > 0.5) >= _MIN_LARGE_SHARE
        return bool(has_small and has_large)

    @property
    def are_too_small(self) -> bool:
        """Whether small values are more common than chance explains, so that the hypothesis is false."""
        from scipy.special import bdtrc

        runs = len(self._uniform)
        smallest = self._uniform[: runs // 4]
        chances = bdtrc(np.arange(len(smallest)), runs, np.minimum(_SLACK * smallest, 1))
        return bool(chances.min() < _BY_CHANCE)

    def limit(self) -> float:
        """A power of ten from the end, that only the target share of the runs would pass."""
        level = min(TARGET_RATE / self.count, self._from_end(self.scatter.worst) / 2)
        return self._from_end(float(f"1e{np.floor(np.log10(level) + 1e-9):.0f}"))

    def _from_end(self, value: float) -> float:
        return 1 - value if self.scatter.is_upper else value

    @cached_property
    def _uniform(self) -> NDArray[np.float64]:
        """What would be uniform, from the smallest up."""
        values = np.sort([self._from_end(value) for value in self.scatter.values])
        uniform: NDArray[np.float64] = 1 - (1 - values) ** self.count
        return uniform
