"""Which shifts of a statistic a limit catches, and whether a looser limit still does its job. Pure.

A fault in the code shifts the statistic. A limit *catches* a shift if the test then fails nine runs in ten. Any looser
limit misses some shift that the old one caught, so the old one is taken to have been *there to catch* two kinds:

- a shift three times the smallest that it caught, which no author could have meant to let through;
- a collapse to a *landmark*, the value that code gives when it does nothing: 0, a ratio of 1, or a share of one half.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bot.fix.tolerances.decide.round_numbers import roughly, spell

MAX_SHIFT_GROWTH = 3  # times the smallest shift that the old limit caught
_MISSED_SHARE = 0.1  # of the runs, with a shift that counts as caught
_MAX_SPREADS_FROM_ZERO = 4  # for a statistic to count as a distance
_SPREADS_IN_MIDDLE = 2.563  # standard deviations of a bell curve, between its 10th and 90th percentiles


@dataclass(frozen=True)
class Scatter:
    """A statistic's values in many runs of sound code, and the side on which a limit holds it."""

    values: Sequence[float]
    is_upper: bool
    of_errors: bool = False  # they are known to be the sizes of differences, as under a tolerance
    expected_size: float = 0  # of what those are the errors of: a result of 0 would be off by so much

    @property
    def sign(self) -> int:
        """Times this, a larger number is a worse one."""
        return 1 if self.is_upper else -1

    @cached_property
    def usual(self) -> float:
        return float(np.median(self.values))

    @cached_property
    def worst(self) -> float:
        return max(self.values) if self.is_upper else min(self.values)

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the ordinary runs or, if those are all alike, of all."""
        low, high = np.quantile(self.values, [0.1, 0.9])
        return float((high - low) / _SPREADS_IN_MIDDLE or np.std(self.values))

    @cached_property
    def is_share(self) -> bool:
        return min(self.values) >= 0 and max(self.values) <= 1

    @cached_property
    def is_distance(self) -> bool:
        """Whether it is the size of an error that is all noise. A fault takes the place of that, and does not add."""
        if self.of_errors:
            return True
        return self.is_upper and min(self.values) >= 0 and self.usual < _MAX_SPREADS_FROM_ZERO * self.spread

    @property
    def origin(self) -> float:
        """What shifts are counted from, and what ever larger samples would bring the values to."""
        return 0.0 if self.is_distance else self.usual

    def shift_caught(self, limit: float) -> float:
        """The smallest shift that a limit catches."""
        return self.sign * (limit - self.origin) + self._luck

    def shift_to_catch(self, old_limit: float) -> float:
        """The shift that any limit in the place of this one must catch."""
        return MAX_SHIFT_GROWTH * self.shift_caught(old_limit)

    def missed_shift(self, old_limit: float, new_limit: float) -> str | None:
        """In words, a shift that the old limit was there to catch and the new one misses."""
        for landmark in self._landmarks(old_limit):
            shift = self.sign * (landmark - self.origin)
            is_crossed = self.sign * old_limit <= self.sign * landmark <= self.sign * new_limit
            is_lost = self.shift_caught(old_limit) <= shift < self.shift_caught(new_limit)
            if new_limit != old_limit and (is_crossed or is_lost):
                return self._collapse_to(landmark)
        if self.shift_caught(new_limit) > self.shift_to_catch(old_limit):
            return f"a shift of {roughly(self.shift_to_catch(old_limit))}"
        return None

    def times_more_samples(self, old_limit: float, new_limit: float) -> int | None:
        """How many times larger a sample would let the old limit stay. None if the usual value is on that limit."""
        room = self.sign * (old_limit - self.origin)
        if room <= 0:
            return None
        # Scatter shrinks with the root of the sample's size.
        return math.ceil((self.sign * (new_limit - self.origin) / room) ** 2)

    @cached_property
    def _luck(self) -> float:
        """How much better than usual a lucky run comes out."""
        lucky = np.quantile(self.values, _MISSED_SHARE if self.is_upper else 1 - _MISSED_SHARE)
        return float(abs(lucky - self.usual))

    def _collapse_to(self, landmark: float) -> str:
        if self.of_errors:
            return "a result of 0"
        return f"a {'rise' if self.is_upper else 'fall'} to {spell(landmark)}"

    def _landmarks(self, old_limit: float) -> list[float]:
        if self.of_errors:
            return [self.expected_size] if self.expected_size else []
        if self.is_distance:
            # A distance has any unit. But one that never passes 1 may be unable to, or be a relative error.
            return [1.0] if self.is_share and old_limit < 1 else []
        return [0.5, 0.0, 1.0] if self.is_share else [0.0, 1.0]
