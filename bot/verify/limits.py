"""Checks a moved bound by the rule that `fix` has for moving one. Pure."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

from bot.fix.bounds.shifts import Scatter
from bot.trials.model import TrialRun
from bot.trials.readings import BoundSample
from bot.verify.model import FixVerdict, Objection

_MIN_VALUES = 20
_LEEWAY = 0.25  # standard deviations: other runs give a slightly different rule than the one that `fix` worked out


def find_moved_bound(before: Sequence[TrialRun], after: Sequence[TrialRun]) -> Objection | None:
    """Compares runs with the probe and the same seeds. A bound is known again by the values that it was given."""
    new_limits = defaultdict(list)
    for run in after:
        for bound in run.bounds:
            new_limits[run.seed, bound.value, bound.is_upper].append(bound.limit)

    by_site: dict[Hashable, dict[int, BoundSample]] = defaultdict(dict)
    for run in before:
        for bound in run.bounds:
            if math.isfinite(bound.value):
                by_site[bound.site, bound.is_upper][run.seed] = bound

    for samples in by_site.values():
        seed, old = next(iter(samples.items()))
        limits = new_limits[seed, old.value, old.is_upper]
        is_steady = len({bound.limit for bound in samples.values()}) == 1
        if not limits or not is_steady or len(samples) < _MIN_VALUES:
            continue
        scatter = Scatter([bound.value for bound in samples.values()], old.is_upper)
        limit = min(limits) if old.is_upper else max(limits)
        lenient_limit = limit - scatter.sign * _LEEWAY * scatter.spread
        if scatter.sign * lenient_limit <= scatter.sign * old.limit or _is_rounding(scatter):
            continue
        if missed := scatter.missed_shift(old.limit, lenient_limit):
            frame = old.site.frame
            return Objection(
                FixVerdict.BLUNTED,
                f"The bound that the base has at {frame.file}:{frame.line} has moved from {old.limit:g} to {limit:g}, "
                f"so it misses {missed}, which it was there to catch.",
                "Move it no further than the scatter needs, or use a larger sample. `flakewarden fix` measures it.",
            )
    return None


def _is_rounding(scatter: Scatter) -> bool:
    """A limit on so small an error may grow severalfold and still catch every real fault."""
    return max(map(abs, scatter.values)) < 1e-4
