"""Finds a failure that time decides: a value that comes from a clock, or a race. No tolerance is for either."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice

from bot.fix.causes.clocks import find_clock
from bot.fix.causes.replays import Replayer
from bot.fix.measure.samples import AssertionSeries
from bot.fix.model import Refusal, RefusalKind
from bot.fix.tolerances.decide.error_table import table_of
from bot.fix.tolerances.decide.jumps import JUMP, has_jump
from bot.fix.tolerances.decide.round_numbers import roughly
from bot.fix.tolerances.find.indexed_modules import IndexedModules
from bot.trials.model import TrialRun
from bot.trials.readings import AssertionSite
from collectors.errors import UserError

_REPLAYS = 8

_CLOCK_STEP = (
    "Give the code a clock that the test controls, or wait for the event itself. "
    "Check speed in a benchmark, not in a test."
)
_RACE_STEP = (
    "Look for threads or processes that share data, a sleep or a timeout, or randomness that no seed reaches: "
    "uuid4, secrets, os.urandom, or the order of a set of objects."
)


def refuse_clock(replayer: Replayer, sites: Iterable[AssertionSite]) -> Refusal | None:
    """Refuses if one of these assertions compares a time."""
    measurement = replayer.measurement
    for site in sites:
        clock = _clock_at(replayer.session.finder.modules, [(frame.file, frame.line) for frame in site.frames])
        if not clock:
            continue
        reached = [run for run in (*measurement.all_failures, *measurement.runs) if _values_at(site, run)]
        if not reached:
            continue
        run = reached[0]
        replays = replayer.replay(run, seeds=[run.seed] * _REPLAYS)
        if any(_values_at(site, again) != _values_at(site, run) for again in replays):
            seed = replayer.seed_of(run) if run.failed else None
            return _refuse_clock(f"{site.frame.file}:{site.frame.line}", clock, seed)
    return None


def refuse_race(replayer: Replayer) -> Refusal | None:
    """Refuses if one seed both fails and passes, by more than the rounding that no seed fixes, as on a GPU."""
    pair = _failed_and_passed(replayer)
    if not pair:
        return None
    failed, passed = pair
    seed = replayer.seed_of(failed)
    opening = f"One seed ({failed.seed}) both fails and passes"

    for series in replayer.measurement.series:
        if series.site == failed.ended_by and _largest_error(series, failed) is not None:
            return _refuse_wrong_numbers(series, failed, passed, seed)

    signature = failed.failure.signature if failed.failure else None
    if signature and signature.file and signature.line:
        place = f"{signature.file}:{signature.line}"
        if clock := _clock_at(replayer.session.finder.modules, [(signature.file, signature.line)]):
            return _refuse_clock(place, clock, seed)
        opening += f" at {place}"
    return Refusal(RefusalKind.UNREPEATABLE, f"{opening}, so its inputs do not decide.", _RACE_STEP, seed)


def _failed_and_passed(replayer: Replayer) -> tuple[TrialRun, TrialRun] | None:
    """A run that failed, and a repeat of it that passed."""
    measurement = replayer.measurement
    failures = measurement.failures or measurement.all_failures
    # One process can repeat them all if they have one hash seed.
    by_seed = {run.seed: run for run in failures if run.hash_seed == failures[0].hash_seed}
    seeds = list(islice(cycle(by_seed), _REPLAYS))
    for again in replayer.replay(failures[0], seeds=seeds):
        if not again.passed:
            continue
        failed = by_seed[again.seed]
        # A later round may have passed by the state that earlier ones left.
        if not again.repeated or any(run.passed for run in replayer.replay(failed)):
            return failed, again
    return None


def _refuse_wrong_numbers(series: AssertionSeries, failed: TrialRun, passed: TrialRun, seed: int) -> Refusal | None:
    if any(sample.reading.non_finite or sample.reading.shape_mismatch for sample in series.failures):
        return None  # a bug, whatever brings it about
    worse = _largest_error(series, failed) or 0.0
    better = _largest_error(series, passed) or 0.0
    if is_within_rounding(series, worse - better):
        return None
    reason = (
        f"One seed ({failed.seed}) gave an error of {roughly(worse)} at {series.location}, and then one of "
        f"{roughly(better)}. That is more than rounding, so something other than its inputs decides, such as a race."
    )
    return Refusal(RefusalKind.RACE, reason, _RACE_STEP, seed)


def is_within_rounding(series: AssertionSeries, difference: float) -> bool:
    """Whether adding in another order could change the error at this assertion by so much."""
    table = table_of(series, "atol")
    if not table or series.first.integers or has_jump(series, "atol"):
        return False
    one_rounding = table.eps * max(series.scale, table.typical)
    return difference <= JUMP * table.explained * one_rounding


def _refuse_clock(place: str, clock: str, seed: int | None) -> Refusal:
    reason = f"The value that is checked at {place} comes from a clock ({clock}). No limit holds on a busy machine."
    return Refusal(RefusalKind.CLOCK, reason, _CLOCK_STEP, seed)


def _clock_at(modules: IndexedModules, places: Sequence[tuple[str, int]]) -> str | None:
    for file, line in places:
        try:
            module = modules.load(file)
        except (OSError, UserError):  # it is no file of the project's
            continue
        if clock := find_clock(modules, module, line):
            return clock
    return None


def _values_at(site: AssertionSite, run: TrialRun) -> list[float]:
    values = [reading.max_abs for reading in run.readings if reading.site == site]
    for bound in run.bounds:
        if bound.site == site:
            values += [bound.value, bound.limit]
    return values


def _largest_error(series: AssertionSeries, run: TrialRun) -> float | None:
    return max((reading.max_abs for reading in run.readings if series.holds(reading)), default=None)
