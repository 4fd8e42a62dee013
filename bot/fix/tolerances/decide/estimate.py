"""From the errors measured at one assertion to a tolerance, or a refusal. Pure."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from bot.fix.bounds.limits import refuse_missed_shift
from bot.fix.bounds.shifts import Scatter
from bot.fix.bounds.wide_tolerances import scatter_of, values_past_the_tail
from bot.fix.measure.samples import AssertionSeries
from bot.fix.model import FlakeCause, Refusal, RefusalKind
from bot.fix.tolerances.decide import match_ci_failures as ci
from bot.fix.tolerances.decide.causes import BugSign, find_bug_sign, noise_cause
from bot.fix.tolerances.decide.error_table import ErrorTable, table_of
from bot.fix.tolerances.decide.jumps import has_jump, is_spread_out, stands_apart
from bot.fix.tolerances.decide.not_noise import refuse_integers, refuse_what_is_not_noise
from bot.fix.tolerances.decide.precision import DOUBLE
from bot.fix.tolerances.decide.round_numbers import decimals_for, roughly, round_up, round_up_to_two_digits, spell
from bot.fix.tolerances.decide.wording import ERROR_KINDS, by_hand, name_faults, worst_element
from bot.fix.tolerances.find.families import BOUND, EditableFamily
from bot.fix.tolerances.model import ToleranceName
from bot.trials.readings import PlantedFault, ToleranceRule
from collectors.records import Signature
from collectors.signatures import error_size

MARGIN = 2  # times the largest error
NARROW_MARGIN = 1.25  # where MARGIN would hide a fault, as it often does in float16 and bfloat16
MAX_TIMES_NEEDED = 100  # times the largest atol that any run needed
_MAX_TIMES_OWN_VALUE = 2.5  # for a value that serves all of a test's cases


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A new value for one of an assertion's two tolerances. The other stays as it is."""

    series: AssertionSeries
    tolerance: ToleranceName
    value: float
    largest: float  # error, absolute or relative as the tolerance is
    cause: FlakeCause

    @property
    def as_argument(self) -> str:
        return f"{self.tolerance}={spell(self.value)}"

    def new(self, tolerance: ToleranceName) -> float:
        """The value of either tolerance once this one is in."""
        return self.value if tolerance == self.tolerance else self.series.old(tolerance)

    @property
    def looseness(self) -> float:
        """A number that is larger for a looser value."""
        return self.value

    @property
    def argument_key(self) -> Hashable:
        """What is equal for the estimates of several cases, if one edit can serve them all."""
        return self.series.site, self.series.first.dtype, self.tolerance

    def could_be(self, value: float) -> bool:
        """Whether a looser value, that another case needs, would do for this one too."""
        return value <= _MAX_TIMES_OWN_VALUE * self.value and not replace(self, value=value).missed()

    @property
    def scatter(self) -> Scatter:
        return scatter_of(self.series, self.tolerance)

    @property
    def allowances(self) -> tuple[float, float]:
        """The error that a typical element may have, before and after: absolute or relative, as the tolerance is."""
        series = self.series
        if self.tolerance == "atol":
            by_the_other = series.old("rtol") * series.typical
        else:
            by_the_other = series.old("atol") / series.typical if series.typical else 0
        combine = sum if series.site.rule is ToleranceRule.SUM else max
        return combine((series.old(self.tolerance), by_the_other)), combine((self.value, by_the_other))

    @property
    def faults_to_catch(self) -> list[PlantedFault]:
        """The planted faults that the patched assertion must be seen to catch."""
        if self.cause is FlakeCause.SAMPLING:
            # A fault may be just outside a statistic's scatter, where any looser tolerance would miss it.
            return self.series.caught(self.new("rtol"), self.new("atol"))
        return self.series.caught_before

    def missed(self) -> str | None:
        """In words, what the assertion is there to catch, and would not with this value."""
        if self.cause is FlakeCause.SAMPLING:
            return self.scatter.missed_shift(*self.allowances)
        return name_faults(self._hidden_faults()) or None

    def _hidden_faults(self) -> list[PlantedFault]:
        series = self.series
        still_caught = series.caught(self.new("rtol"), self.new("atol"))
        if hidden := [fault for fault in series.caught_before if fault not in still_caught]:
            return hidden
        # In a loop, the turn with the smallest values must not go blind either.
        checked_before = series.checks_smallest_call(series.old("rtol"), series.old("atol"))
        if checked_before and not series.checks_smallest_call(self.new("rtol"), self.new("atol")):
            return [PlantedFault.SCALE_10]
        return []


def estimate_tolerance(
    series: AssertionSeries, family: EditableFamily, logged: Sequence[Signature] = ()
) -> Estimate | Refusal:
    """Decides on one assertion. `logged` are its failures in CI."""
    # 1. Is it noise at all?
    if refusal := refuse_what_is_not_noise(series):
        return refusal
    table = table_of(series, "atol")
    if not table or not all(sample.reading.elements for sample in series.failures):
        reason = f"No fresh run recorded the values at {series.location}, so rounding cannot be told from a bug."
        return Refusal(RefusalKind.TOO_FEW_RUNS, reason, "Give it more --runs.")
    if series.first.integers:
        table = replace(table, eps=DOUBLE)
        if not table.is_sampling:
            return refuse_integers(series.worst("atol"), series.location)
    series = replace(series, cast_from=table.eps)

    # 2. Which tolerance?
    tolerance = _pick_tolerance(series) if family.rtol and family.atol else "atol"

    # 3. Are the errors bounded?
    if is_spread_out(series, tolerance) or stands_apart(series, tolerance):
        return _refuse_spread(series, tolerance)

    # 4. Do they look like rounding, or like a statistic's scatter?
    if tolerance == "rtol":
        table = table_of(series, "rtol") or table
        table = replace(table, eps=table.eps or DOUBLE)
    unit = family.atol.unit if family.atol else None
    if sign := find_bug_sign(series, table):
        value = _value_to_set_by_hand(series, table, tolerance, unit, logged)
        return _refuse_bug_sign(sign, series, family, tolerance, value)

    # 5. Which value covers them, and still catches the faults that the old one did?
    cause = noise_cause(table)
    if cause is FlakeCause.SAMPLING:
        values = values_past_the_tail(series, tolerance)
    else:
        values = _values_with_a_margin(series, tolerance, unit, logged)
    if isinstance(values, Refusal):
        return values
    largest = max(series.errors(tolerance))
    candidates = [
        Estimate(series=series, tolerance=tolerance, value=value, largest=largest, cause=cause)
        for value in values
        if value > series.old(tolerance)
    ]
    if not candidates:
        return _refuse_small_errors(series, tolerance)
    estimate = next((candidate for candidate in candidates if not candidate.missed()), None)
    if not estimate:
        return _refuse_hidden_fault(candidates[-1])

    # 6. Is it what CI saw?
    return _refuse_what_ci_saw(estimate, table, logged) or estimate


def _pick_tolerance(series: AssertionSeries) -> ToleranceName:
    """Chooses for an assertion that has both tolerances."""
    if not _rtol_would_do(series):
        return "atol"
    already_relative = series.old("rtol") * series.typical >= series.old("atol")
    grows_with_value = max(series.errors("rtol")) * series.typical <= 2 * max(series.errors("atol"))
    if already_relative and grows_with_value:
        return "rtol"
    # Where rtol equals atol and the values are near 1, that was a coin toss. So the errors that are bounded decide.
    if is_spread_out(series, "atol") and not is_spread_out(series, "rtol"):
        return "rtol"
    return "atol"


def _rtol_would_do(series: AssertionSeries) -> bool:
    # Relative errors leave out the elements that should be 0, and no rtol helps those.
    if not all(math.isfinite(sample.reading.needed_rtol) for sample in series.failures):
        return False
    return MARGIN * max(series.errors("rtol")) > series.old("rtol")


def _target(
    series: AssertionSeries, tolerance: ToleranceName, logged: Sequence[Signature], margin: float = MARGIN
) -> float:
    """The least value that covers the errors with a margin."""
    target = margin * max(series.errors(tolerance))
    needed_here = max((sample.reading.needed_atol for sample in series.failures), default=0)
    if tolerance == "rtol" or needed_here <= 0:
        return target
    # Large elements pass by rtol, and their errors must not set the atol.
    needed_in_ci = [ci.needed_atol(signature, series.old("rtol"), series.site.rule) or 0 for signature in logged]
    return min(target, MAX_TIMES_NEEDED * max([needed_here, *needed_in_ci]))


def _ways_to_write(target: float, unit: float | None) -> list[float]:
    """Tolerances of at least this size, the easiest to read first. With a `unit`, the assertion counts decimals."""
    if not target:
        return [0.0]
    if unit is None:
        return [round_up(target), round_up_to_two_digits(target)]
    return [float(f"{unit}e{-decimals_for(target, unit)}")]


def _values_with_a_margin(
    series: AssertionSeries, tolerance: ToleranceName, unit: float | None, logged: Sequence[Signature]
) -> list[float]:
    """The values to try for rounding errors, from the loosest to the tightest."""
    target = _target(series, tolerance, logged)
    if target <= series.old(tolerance):
        return []
    narrow_target = _target(series, tolerance, logged, NARROW_MARGIN)
    return [*_ways_to_write(target, unit), _ways_to_write(narrow_target, unit)[-1]]


def _refuse_spread(series: AssertionSeries, tolerance: ToleranceName) -> Refusal:
    if is_spread_out(series, "atol") and has_jump(series, "atol"):
        tolerance = "atol"  # values near zero give the relative errors a tail of their own, which would blur it
    usual = series.usual(tolerance)
    largest = max(series.errors(tolerance))
    worst = series.worst(tolerance)
    ratio = f"{largest / usual:,.0f} times the usual {roughly(usual)}" if usual else "and it is usually 0"
    facts = (
        f"The largest {ERROR_KINDS[tolerance]} error at {series.location} is {roughly(largest)}, "
        f"{ratio}{worst_element(worst.reading)}."
    )
    if has_jump(series, tolerance):
        reason = f"{facts} A few runs stand far apart from the rest: probably a bug, not noise."
        step = "Repeat that run and look for the branch that these inputs take. If they hit a tie, avoid ties."
        return Refusal(RefusalKind.JUMP, reason, step, worst.seed)
    reason = f"{facts} The errors have a heavy tail, from a singularity or a rare bug, so no tolerance would last."
    step = "Repeat that run. Narrow the input range if its inputs are ill-conditioned; if not, look for the bug."
    return Refusal(RefusalKind.HEAVY_TAIL, reason, step, worst.seed)


def _value_to_set_by_hand(
    series: AssertionSeries,
    table: ErrorTable,
    tolerance: ToleranceName,
    unit: float | None,
    logged: Sequence[Signature],
) -> float | None:
    """What would cover errors that look like a bug. None for a statistic whose tail no value would cover."""
    if not table.is_sampling:
        return _ways_to_write(_target(series, tolerance, logged), unit)[0]
    values = values_past_the_tail(series, tolerance)
    return None if isinstance(values, Refusal) else min(values)


def _as_setting(family: EditableFamily, tolerance: ToleranceName, value: float) -> str:
    """The value, under the name that the assertion has for it."""
    if family is BOUND:
        return f"the limit to {spell(value)}"
    parameter = family.parameter(tolerance)
    if not parameter or not parameter.name or parameter.unit:
        return f"{tolerance}={spell(value)}"
    return f"{parameter.name}={spell(value)}"


def _refuse_bug_sign(
    sign: BugSign, series: AssertionSeries, family: EditableFamily, tolerance: ToleranceName, value: float | None
) -> Refusal:
    reason = f"{sign.finding} One run shows it{worst_element(sign.sample.reading)}."
    step = sign.next_step
    if value is not None and value > series.old(tolerance):
        step += " " + by_hand(_as_setting(family, tolerance, value), series.location)
    return Refusal(sign.kind, reason, step, sign.sample.seed)


def _refuse_small_errors(series: AssertionSeries, tolerance: ToleranceName) -> Refusal:
    reason = (
        f"The errors at {series.location} stay well under its {tolerance} here, so they give no ground to raise it."
    )
    return Refusal(RefusalKind.CI_WORSE, reason, "Run `flakewarden fix` on the platform where the test fails.")


def _refuse_hidden_fault(estimate: Estimate) -> Refusal:
    series = estimate.series
    worst = series.worst(estimate.tolerance)
    needed = f"The errors at {series.location} would need {estimate.as_argument}{worst_element(worst.reading)}."
    missed = estimate.missed() or ""
    if estimate.cause is FlakeCause.SAMPLING:
        return refuse_missed_shift(
            missed, needed, estimate.scatter.times_more_samples(*estimate.allowances), worst.seed
        )
    reason = f"{needed} That would hide {missed}, which the test catches now."
    step = "Make the comparison more precise: a wider dtype, a better reference or narrower inputs."
    return Refusal(RefusalKind.HIDES_FAULT, reason, step, worst.seed, estimate.cause)


def _refuse_what_ci_saw(estimate: Estimate, table: ErrorTable, logged: Sequence[Signature]) -> Refusal | None:
    series = estimate.series
    for signature in logged:
        is_covered = ci.is_covered(signature, series, estimate.new("rtol"), estimate.new("atol"))
        if is_covered is False or ci.is_unlike_reruns(signature, series, table):
            reason = (
                f"CI logged an error of {roughly(error_size(signature) or 0)} at {series.location}, unlike any of the "
                f"reruns, which support only {estimate.as_argument}. They missed what CI saw."
            )
            step = "Run `flakewarden fix` on the platform that failed, or look for a bug."
            return Refusal(RefusalKind.CI_WORSE, reason, step, cause=estimate.cause)
    return None
