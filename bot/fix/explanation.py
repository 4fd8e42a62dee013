"""What `fix` says of a Python test: its evidence, its reason, and the command that repeats a failure."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from bot.fix.bounds.decision import BoundEstimate
from bot.fix.bounds.limits import EXTRAPOLATION, show, spell_limit
from bot.fix.measure.runs import XFAIL, Measurement
from bot.fix.model import ORIGINAL_SEED, FixProposal, FlakeCause, Refusal, RefusalKind, nothing_to_patch
from bot.fix.tolerances.decide.estimate import Estimate
from bot.fix.tolerances.decide.round_numbers import roughly, spell
from bot.fix.tolerances.decide.wording import ERROR_KINDS
from bot.fix.tolerances.patch.comment import RaisedBefore
from bot.fix.tolerances.patch.planning import AnyEstimate, Loosening
from bot.fix.tolerances.patched_runs import NotRepeatable, NotVerified
from bot.sourcecode.errors import CannotEdit
from bot.support.formatting import counted
from bot.trials.spread import count_processes, in_processes, what_is_ruled_out
from bot.verdicts.statistics import runs_to_rule_out
from collectors.records import Kind, Signature
from collectors.signatures import error_size

_MAX_CASES_NAMED = 4
_NEAR_ZERO = 0.3  # of a typical value
_SCATTERS = "The limit is inside the ordinary scatter of a statistic."


def with_counts(proposal: FixProposal, measurements: Sequence[Measurement]) -> FixProposal:
    """Puts how often each test failed at the head of the evidence."""
    ran = [measurement for measurement in measurements if measurement.runs]
    notes = dict.fromkeys(measurement.note for measurement in ran if measurement.note)
    if len(measurements) > 1:
        counts = _counts_of_cases(ran)
    else:
        subject = "Alone, it" if proposal.cause is FlakeCause.ORDER else "It"
        counts = [_count(only, subject) for only in ran]
    return replace(
        proposal,
        evidence=(*notes, *counts, *dict.fromkeys(proposal.evidence)),  # alike cases give the same sentences
        runs=sum(len(measurement.runs) for measurement in measurements),
        failures=sum(len(measurement.failures) for measurement in measurements),
    )


def _counts_of_cases(measurements: Sequence[Measurement]) -> list[str]:
    """A sentence for each of the first cases that failed, one for the rest of those, and one for all that did not."""
    failing = [measurement for measurement in measurements if measurement.all_failures]
    sentences = [_count(measurement, measurement.test) for measurement in failing[:_MAX_CASES_NAMED]]
    if unnamed := failing[_MAX_CASES_NAMED:]:
        failures = sum(len(measurement.failures) for measurement in unnamed)
        runs = sum(len(measurement.runs) for measurement in unnamed)
        sentences.append(f"{counted(len(unnamed), 'more case')} failed {failures:,} of {runs:,} runs.")
    clean_runs = [len(measurement.runs) for measurement in measurements if not measurement.all_failures]
    if clean_runs:
        cases = counted(len(clean_runs), "other case" if sentences else "case")
        sentences.append(f"{cases} never failed, in at least {counted(min(clean_runs), 'run')} each.")
    return sentences


def _count(measurement: Measurement, subject: str) -> str:
    sentence = f"{subject} failed {len(measurement.failures):,} of {len(measurement.runs):,} runs."
    if measurement.fails_with_own_seed:
        return f"{sentence} With its own seed it fails."
    return sentence


def with_repeat_command(proposal: FixProposal, measurement: Measurement) -> FixProposal:
    """Adds the command that repeats the proposal's run or, if it names none, one that failed."""
    if proposal.seed is not None:
        seed = proposal.seed
    elif measurement.fails_with_own_seed:
        seed = ORIGINAL_SEED
    elif measurement.failures:
        seed = measurement.failures[0].seed
    else:
        return proposal

    option = ""
    if measurement.original:
        if seed == ORIGINAL_SEED:
            seed = measurement.original.seed
        else:
            option = " --offset-seeds"
    runs = _runs_to_repeat(proposal, measurement)
    command = f"flakewarden stress {shlex.quote(measurement.test)} -n {runs} --seed {seed}{option}"
    return replace(proposal, seed=seed, offset_seeds=bool(option), repeat=command)


def _runs_to_repeat(proposal: FixProposal, measurement: Measurement) -> int:
    """No seed brings back a failure that time decides, so it takes enough runs to meet one."""
    if proposal.cause is not FlakeCause.TIMING or not measurement.failures:
        return 1
    return runs_to_rule_out(len(measurement.failures) / len(measurement.runs))


def describe_errors(loosenings: Sequence[Loosening], logged: Sequence[Signature]) -> list[str]:
    """How large the errors are at each assertion, and in CI."""
    sentences = [_measured_errors(loosening.estimate) for loosening in loosenings]
    bounds = [signature for signature in logged if signature.kind is Kind.BOUND]
    if bounds:
        sentences.append(f"Failures of a bound that CI logged: {len(bounds)}.")
    numerical = [signature for signature in logged if signature.kind is Kind.TOLERANCE]
    if not numerical:
        return sentences
    largest = max(error_size(signature) or 0 for signature in numerical)
    size = f"Their largest error is {roughly(largest)}." if largest else "None shows the size of its error."
    return [*sentences, f"Failures that CI logged: {len(numerical)}. {size}"]


def why_patched(loosenings: Sequence[Loosening]) -> str:
    sentences = []
    for loosening in loosenings:
        estimate = loosening.estimate
        location = estimate.series.location
        if isinstance(estimate, BoundEstimate):
            old, new = spell_limit(estimate.old_limit), spell_limit(estimate.value)
            sentences += [_SCATTERS, f"The limit at {location} goes from {old} to {new}, just past the fitted tail."]
        elif estimate.cause is FlakeCause.SAMPLING:
            sentences += [_SCATTERS, f"{estimate.as_argument} at {location} is just past the fitted tail."]
        else:
            sentences += [_why_it_fails(estimate), f"{estimate.as_argument} at {location} covers it with a margin."]
    if cause_of(loosenings) is FlakeCause.SAMPLING:
        sentences.append(EXTRAPOLATION)
    return " ".join(dict.fromkeys(sentences))


def cause_of(loosenings: Sequence[Loosening]) -> FlakeCause:
    """The cause of the whole test. Where it has both, the one whose patch a reviewer should look at harder."""
    causes = {loosening.estimate.cause for loosening in loosenings}
    return FlakeCause.SAMPLING if FlakeCause.SAMPLING in causes else FlakeCause.ROUNDING


def not_edited(error: CannotEdit, loosenings: Sequence[Loosening]) -> Refusal:
    if isinstance(error, RaisedBefore):
        step = "Find out what made them grow. To have it measured afresh, delete flakewarden's comment there."
        return error.as_refusal(step)
    reason = f"The errors look like noise, but the source cannot be edited safely: {error}."
    return Refusal(
        RefusalKind.CANNOT_EDIT, reason, f"By hand, set {_values_to_set(loosenings)}.", cause=cause_of(loosenings)
    )


def not_verified(error: NotVerified, loosenings: Sequence[Loosening]) -> Refusal:
    if isinstance(error, NotRepeatable):
        reason = f"No limit is moved, because {error}. Something other than its inputs decides."
        step = "Look for a race, a clock, or a generator that no seed reaches."
        return Refusal(RefusalKind.UNREPEATABLE, reason, step)
    step = f"Try more --runs, or by hand set {_values_to_set(loosenings)}, and check it with `flakewarden stress`."
    return Refusal(
        RefusalKind.NOT_VERIFIED, f"A patch was made, but did not hold: {error}.", step, cause=cause_of(loosenings)
    )


def not_reproduced(name: str, measurements: Sequence[Measurement], logged: Sequence[Signature]) -> FixProposal:
    """The answer where there is nothing to loosen and nothing to refuse."""
    for measurement in measurements:
        if measurement.set_aside:
            reason = f"No claim is made about the test. {measurement.set_aside}"
            return nothing_to_patch(name, reason, "Fix that, and run `flakewarden fix` again.")

    ran = [measurement for measurement in measurements if measurement.runs]
    if not ran:
        return _not_run(name, measurements)

    if any(measurement.is_one_sample for measurement in ran):
        reason = "Not reproduced: it passes here, with the same inputs in every run."
    else:
        runs = min(len(measurement.runs) for measurement in ran)
        processes = min(count_processes(measurement.runs) for measurement in ran)
        reason = f"Not reproduced in {runs:,} runs {in_processes(processes)}. "
        reason += f"Here, that {what_is_ruled_out(runs, processes)}."
    if any(signature.kind in (Kind.TOLERANCE, Kind.BOUND) for signature in logged):
        reason += " CI's failures would pass now, or cannot be tied to one assertion."
    step = "Try more --runs or --budget, run it on the platform that failed, or pass that job's log with --log."
    if len(ran) > 1:
        step = f"Name the one case that failed, so that it gets all the time. {step}"
    return nothing_to_patch(name, reason, step)


def _not_run(name: str, measurements: Sequence[Measurement]) -> FixProposal:
    if any(measurement.skipped == XFAIL for measurement in measurements):
        reason = f"The test cannot be measured: {XFAIL}, so its failing runs are not seen."
        return nothing_to_patch(name, reason, "Take the mark off, and run `flakewarden fix` again.")
    why = measurements[0].skipped if measurements else "it is skipped"
    reason = f"The test does not run on this machine ({why})."
    return nothing_to_patch(name, reason, "Run `flakewarden fix` where it does.")


def _measured_errors(estimate: AnyEstimate) -> str:
    if isinstance(estimate, BoundEstimate):
        scatter = estimate.series.scatter
        return (
            f"At {estimate.series.location} the value is usually {show(scatter.usual)}, give or take "
            f"{roughly(scatter.spread)}, and at worst {show(estimate.series.worst.reading.value)}."
        )
    series = estimate.series
    case = f"{series.first.dtype}, rtol={spell(series.old('rtol'))}, atol={spell(series.old('atol'))}"
    return (
        f"At {series.location} ({case}) the {ERROR_KINDS[estimate.tolerance]} error is usually "
        f"{roughly(series.usual(estimate.tolerance))} and at most {roughly(estimate.largest)}, "
        f"on values up to about {roughly(series.scale)}."
    )


def _why_it_fails(estimate: Estimate) -> str:
    series = estimate.series
    old = series.old(estimate.tolerance)
    if estimate.tolerance == "rtol":
        return f"The error grows with the values, and rtol={spell(old)} is inside that noise."
    element = series.worst("atol").reading.worst
    if series.old("rtol") and element and abs(element.desired) < _NEAR_ZERO * series.typical:
        amount = "too little" if old else "almost no"
        return f"With atol={spell(old)}, an output near zero is allowed {amount} error."
    return "The limit is inside the ordinary noise of the computation."


def _values_to_set(loosenings: Sequence[Loosening]) -> str:
    values = []
    for measurement, estimate in loosenings[:_MAX_CASES_NAMED]:
        series = estimate.series
        case = f"for {series.first.dtype} in" if isinstance(estimate, Estimate) else "for"
        values.append(f"{estimate.as_argument} at {series.location}, {case} {measurement.test} only")
    if unnamed := loosenings[_MAX_CASES_NAMED:]:
        values.append(f"and the like for {len(unnamed):,} more")
    return "; ".join(values)
