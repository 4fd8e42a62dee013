"""From the errors measured at one assertion to a tolerance, or a refusal. Pure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.tolerances.decide import match_ci_failures as ci
from bot.tolerances.decide.causes import BugSign, find_cause
from bot.tolerances.decide.error_table import ErrorTable, table_of
from bot.tolerances.decide.jumps import is_spread_out, jumps, stands_apart
from bot.tolerances.decide.round_numbers import decimals_for, roughly, round_up, round_up_to_two_digits, spell
from bot.tolerances.measure.samples import AssertionSeries
from bot.tolerances.model import Knob, NoiseCause, Refusal, RefusalKind
from bot.trials.model import AssertionSample, PlantedFault
from collectors.records import Signature
from collectors.signatures import error_size

MARGIN = 2  # times the largest error
NARROW_MARGIN = 1.25  # where MARGIN would hide a fault, as it often does in float16 and bfloat16
CAP = 100  # times the largest atol that any run needed

_FAULTS = {
    PlantedFault.SCALE_1: "a 1% scaling",
    PlantedFault.SCALE_10: "a 10% scaling",
    PlantedFault.ZERO: "a zeroed element",
}


@dataclass(frozen=True)
class Estimate:
    series: AssertionSeries
    knob: Knob
    value: float
    largest: float  # error, absolute or relative as the knob is
    cause: NoiseCause

    def tolerance(self, knob: Knob) -> float:
        return self.value if knob == self.knob else self.series.old(knob)


def decide(
    series: AssertionSeries,
    knobs: Sequence[Knob] = ("atol", "rtol"),
    unit: float | None = None,
    logged: Sequence[Signature] = (),
) -> Estimate | Refusal:
    """`knobs` are the tolerances that the assertion has. With a `unit`, it counts decimals. `logged` is from CI."""
    if refusal := not_noise(series):
        return refusal
    table = table_of(series, "atol")
    if not table or not all(sample.reading.elements for sample in series.failures):
        reason = f"No fresh run recorded the values at {series.place}, so rounding cannot be told from a bug."
        return Refusal(RefusalKind.TOO_FEW_RUNS, reason, "Give it more --runs.")
    series = replace(series, cast_from=table.eps)
    knob = _pick_knob(series) if len(knobs) > 1 else knobs[0]
    if is_spread_out(series, knob):
        if knob == "rtol" or "rtol" not in knobs or is_spread_out(series, "rtol") or not _rtol_would_do(series):
            return _spread_refusal(series, knob)
        knob = "rtol"  # where rtol equals atol and the values are near 1, the first choice was a coin toss
    if stands_apart(series, knob):
        return _spread_refusal(series, knob)
    if knob == "rtol":
        table = table_of(series, "rtol") or table
    cause = find_cause(series, table)
    if isinstance(cause, BugSign):
        return _doubt_refusal(cause, series, knob, _values(_target(series, knob, logged), unit)[0])
    estimate = _propose(series, knob, unit, logged, cause)
    if isinstance(estimate, Refusal):
        return estimate
    return _refuse_what_ci_saw(estimate, table, logged) or estimate


def not_noise(series: AssertionSeries) -> Refusal | None:
    """Failures that no tolerance should cover, however small."""
    for sample in series.failures:
        reading, at = sample.reading, f"at {series.place}"
        if reading.shape_mismatch:
            reason = f"The two sides have different shapes {at}. No tolerance mends that."
            return Refusal(RefusalKind.SHAPE, reason, "Find out why the size depends on the inputs.", sample.seed)
        if reading.non_finite:
            reason = f"One side has a NaN or infinity that the other lacks {at}{element(reading)}."
            step = "Look for a division by zero, a log of zero or an overflow, or keep the inputs away from it."
            return Refusal(RefusalKind.NAN, reason, step, sample.seed)
        if reading.integers:
            reason = f"Integers differ {at}{element(reading)}. That is not rounding noise."
            step = "If they are indices or counts, avoid ties and boundaries in the inputs. Otherwise look for the bug."
            return Refusal(RefusalKind.INTEGERS, reason, step, sample.seed)
        if reading.unexplained:
            reason = f"The assertion {at} failed with its numbers within tolerance."
            return Refusal(
                RefusalKind.EXCEPTION, reason, "Compare the two sides' dtypes, devices and labels.", sample.seed
            )
    return None


def element(reading: AssertionSample) -> str:
    if not (worst := reading.worst):
        return ""
    which = f"element {list(worst.index)}" if worst.index else "the value"
    digits = 17 if f"{worst.actual:.9g}" == f"{worst.desired:.9g}" else 9
    return f": {which} is {worst.actual:.{digits}g} where {worst.desired:.{digits}g} is expected"


def _rtol_would_do(series: AssertionSeries) -> bool:
    """Relative errors leave out the elements that should be 0, and no rtol helps those."""
    needs = (sample.reading.needed_rtol for sample in series.failures)
    return all(map(math.isfinite, needs)) and MARGIN * max(series.errors("rtol")) > series.old("rtol")


def _pick_knob(series: AssertionSeries) -> Knob:
    already_relative = series.old("rtol") * series.typical >= series.old("atol")
    grows_with_value = max(series.errors("rtol")) * series.typical <= 2 * max(series.errors("atol"))
    return "rtol" if already_relative and grows_with_value and _rtol_would_do(series) else "atol"


def _spread_refusal(series: AssertionSeries, knob: Knob) -> Refusal:
    if is_spread_out(series, "atol") and jumps(series, "atol"):
        knob = "atol"  # values near zero give the relative errors a tail of their own, which would blur it
    usual, worst = series.usual(knob), series.worst(knob)
    largest = max(series.errors(knob))
    ratio = f"{largest / usual:,.0f} times the usual {roughly(usual)}" if usual else "and it is usually 0"
    facts = f"The largest {_adjective(knob)} error at {series.place} is {roughly(largest)}, {ratio}"
    facts += f"{element(worst.reading)}."
    if jumps(series, knob):
        reason = f"{facts} A few runs stand far apart from the rest: probably a bug, not noise."
        step = "Repeat that run and look for the branch that these inputs take. If they hit a tie, avoid ties."
        return Refusal(RefusalKind.JUMP, reason, step, worst.seed)
    reason = f"{facts} The errors have a heavy tail, from a singularity or a rare bug, so no tolerance would last."
    step = "Repeat that run. Narrow the input range if its inputs are ill-conditioned; if not, look for the bug."
    return Refusal(RefusalKind.HEAVY_TAIL, reason, step, worst.seed)


def _doubt_refusal(doubt: BugSign, series: AssertionSeries, knob: Knob, value: float) -> Refusal:
    """A method's own error, such as a quadrature's, looks like a bug. Only a person can tell, so they get the value."""
    reason = f"{doubt.finding} One run shows it{element(doubt.sample.reading)}."
    step = doubt.next_step
    if value > series.old(knob):
        step += f" {by_hand(f'{knob}=', value, series.place)}"
    return Refusal(doubt.ground, reason, step, doubt.sample.seed)


def by_hand(what: str, value: float, place: str) -> str:
    return f"If the error is the method's own, set {what}{spell(value)} at {place} by hand."


def _refuse_what_ci_saw(estimate: Estimate, table: ErrorTable, logged: Sequence[Signature]) -> Refusal | None:
    series = estimate.series
    for signature in logged:
        covered = ci.is_covered(signature, series, estimate.tolerance("rtol"), estimate.tolerance("atol"))
        if covered is False or ci.is_unlike_reruns(signature, series, table):
            reason = (
                f"CI logged an error of {roughly(error_size(signature) or 0)} at {series.place}, unlike any of the "
                f"reruns, which support only {estimate.knob}={spell(estimate.value)}. They missed what CI saw."
            )
            step = "Run `flakewarden fix` on the platform that failed, or look for a bug."
            return Refusal(RefusalKind.CI_WORSE, reason, step)
    return None


def _target(series: AssertionSeries, knob: Knob, logged: Sequence[Signature], margin: float = MARGIN) -> float:
    target = margin * max(series.errors(knob))
    needed = max((sample.reading.needed_atol for sample in series.failures), default=0)
    if knob == "rtol" or needed <= 0:
        return target
    needed_in_ci = [ci.needed_atol(one, series.old("rtol"), series.site.rule) or 0 for one in logged]
    return min(target, CAP * max([needed, *needed_in_ci]))  # or large elements, which pass by rtol, would set it


def _values(target: float, unit: float | None) -> list[float]:
    """The ways to write a tolerance of at least this, the easiest to read first."""
    if not target:
        return [0.0]
    if unit is None:
        return [round_up(target), round_up_to_two_digits(target)]
    return [float(f"{unit}e{-decimals_for(target, unit)}")]


def _propose(
    series: AssertionSeries, knob: Knob, unit: float | None, logged: Sequence[Signature], cause: NoiseCause
) -> Estimate | Refusal:
    target = _target(series, knob, logged)
    if target <= series.old(knob):
        reason = f"The errors at {series.place} stay under half of its {knob} here, so they give no ground to raise it."
        return Refusal(RefusalKind.CI_WORSE, reason, "Run `flakewarden fix` on the platform where the test fails.")
    values = _values(target, unit)
    if cause is NoiseCause.ROUNDING:
        values += _values(_target(series, knob, logged, NARROW_MARGIN), unit)[-1:]
    largest = max(series.errors(knob))
    estimates = [Estimate(series, knob, value, largest, cause) for value in values if value > series.old(knob)]
    return next((one for one in estimates if not hidden_faults(one)), None) or _fault_refusal(estimates[-1])


def hidden_faults(estimate: Estimate) -> list[PlantedFault]:
    series = estimate.series
    old = series.old("rtol"), series.old("atol")
    new = estimate.tolerance("rtol"), estimate.tolerance("atol")
    hidden = [fault for fault in series.caught(*old) if fault not in series.caught(*new)]
    if not hidden and series.checks_smallest_call(*old) and not series.checks_smallest_call(*new):
        return [PlantedFault.SCALE_10]
    return hidden


def name_faults(faults: Sequence[PlantedFault]) -> str:
    return in_words([_FAULTS[fault] for fault in faults])


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _fault_refusal(estimate: Estimate) -> Refusal:
    series, worst = estimate.series, estimate.series.worst(estimate.knob)
    reason = (
        f"The errors at {series.place} would need {estimate.knob}={spell(estimate.value)}{element(worst.reading)}. "
        f"That would hide {name_faults(hidden_faults(estimate))}, which the test catches now."
    )
    step = "Make the comparison more precise: a wider dtype, a better reference or narrower inputs."
    if estimate.cause is NoiseCause.SAMPLING:
        step += " If this is a Monte Carlo estimate, draw a larger sample."
    return Refusal(RefusalKind.HIDES_FAULT, reason, step, worst.seed)


def _adjective(knob: Knob) -> str:
    return "absolute" if knob == "atol" else "relative"
