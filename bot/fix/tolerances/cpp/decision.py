"""The decision on one C++ assertion, from what its failures printed: a new limit, or the reason for none. Pure."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from bot.fix.model import Refusal, RefusalKind
from bot.fix.tolerances.cpp.sources import CppAssertion
from bot.fix.tolerances.decide.estimate import MARGIN
from bot.fix.tolerances.decide.printed import PrintedFailures, refuse_printed
from bot.fix.tolerances.decide.round_numbers import roughly, round_up, round_up_to_two_digits, spell
from bot.fix.tolerances.decide.wording import by_hand
from bot.fix.tolerances.model import ToleranceChange
from bot.sourcecode.errors import CannotEdit
from collectors.records import Signature
from collectors.signatures import error_size

LOG_MARGIN = 3  # a few logged failures say less about the next one than many runs do
MAX_MISMATCHED = 0.05  # of the elements: only a few of them can be near zero
_FAULT_SIZES = (0.01, 0.1, 1)  # of a value: those of the faults that are planted in Python


def is_covered_now(assertion: CppAssertion, failures: Sequence[Signature]) -> bool:
    """Whether the source already allows these errors. It raises CannotEdit if the failures do not show them."""
    return max(_errors(assertion, failures)) <= _old_limit(assertion, failures)


def decide_limit(assertion: CppAssertion, failures: Sequence[Signature], runs: int) -> ToleranceChange | Refusal:
    """Decides on an assertion whose errors are over its limit. With no `runs`, the failures are from logs alone."""
    call = assertion.call
    errors = _errors(assertion, failures)
    old = _old_limit(assertion, failures)
    refusal = None if call.is_near else _refuse_fallback(assertion, failures)
    if refusal:
        return refusal

    margin = MARGIN if runs else LOG_MARGIN
    target = margin * max(errors)
    printed = PrintedFailures(
        location=assertion.location,
        errors=errors,
        pairs=[pair for failure in failures for pair in zip(failure.actual, failure.desired, strict=False)],
        limit=old,
        of_tensors=not call.is_near,
        half_precision=all(failure.dtype == "F16" for failure in failures),
        runs=runs,
    )
    if refusal := refuse_printed(printed):
        advice = by_hand(f"the limit to {spell(round_up(target))}", assertion.location)
        return replace(refusal, next_step=f"{refusal.next_step} {advice}")

    # validate() prints only the values that failed, which are the small ones. Its tensors are taken to be of order 1.
    scale = median(_expected_sizes(failures)) if call.is_near else 1.0
    for value in (round_up(target), round_up_to_two_digits(target)):
        hides_a_fault = any(old < size * scale <= value for size in _FAULT_SIZES)
        if not hides_a_fault:
            return ToleranceChange(
                file=assertion.path,
                line=call.line,
                column=call.column,
                atol=value,
                old_atol=old,
                largest=max(errors),
                runs=runs,
                cause=printed.cause,
            )
    reason = (
        f"The errors at {assertion.location} would need a limit of {spell(value)}, "
        f"on values of about {roughly(scale)}. That would hide a fault that the test catches now."
    )
    return Refusal(RefusalKind.HIDES_FAULT, reason, "Look for a bug.")


def _errors(assertion: CppAssertion, failures: Sequence[Signature]) -> list[float]:
    """The largest error of each failure that shows one."""
    location = assertion.location
    sizes = [error_size(failure) for failure in failures]
    errors = [size for size in sizes if size]
    if not errors or not all(math.isfinite(error) for error in errors):
        raise CannotEdit(
            f"the failures at {location} do not show the values that differ (for validate(), log at a finer level)"
        )
    if any(failure.details.get("other_failures") for failure in failures):
        raise CannotEdit(f"other assertions failed beside the one at {location}, and their errors are not told apart")
    return errors


def _old_limit(assertion: CppAssertion, failures: Sequence[Signature]) -> float:
    """The absolute limit: as the source has it, or else as the failures printed it."""
    call = assertion.call
    span = call.tolerance if call.is_near else call.fallback
    if not span:
        return 0.0
    written = assertion.file.value_of(span)
    if written is not None:
        return written
    return max(failure.atol or 0 for failure in failures)


def _expected_sizes(failures: Sequence[Signature]) -> list[float]:
    return [abs(value) for failure in failures for value in failure.desired] or [0.0]


def _refuse_fallback(assertion: CppAssertion, failures: Sequence[Signature]) -> Refusal | None:
    """Refuses an absolute fallback for anything but a relative tolerance that fails on a few small values."""
    location = assertion.location
    if not assertion.file.is_relative(assertion.call):
        raise CannotEdit(f"the tolerance at {location} is already absolute, and other tests may share it")

    for failure in failures:
        values = (*failure.actual, *failure.desired)
        if any(values) and all(value.is_integer() for value in values):
            return Refusal(RefusalKind.INTEGERS, f"Integers differ at {location}.", "Look for the bug.")
        share = _mismatched_share(failure)
        if share > MAX_MISMATCHED:
            reason = f"{share:.0%} of the values differ at {location}: too many to be those near zero."
            return Refusal(RefusalKind.BROKEN, reason, "Look for the bug.")

    references = [float(failure.details.get("largest_reference", 0)) for failure in failures]
    size = max(_expected_sizes(failures) + references)
    if size >= 1:
        reason = (
            f"A value of {roughly(size)} fails at {location}. It is not small, so an absolute fallback is not the cure."
        )
        return Refusal(RefusalKind.HIDES_FAULT, reason, "Look for a bug, or weigh the relative tolerance by hand.")
    return None


def _mismatched_share(failure: Signature) -> float:
    if failure.mismatched and failure.total:
        return failure.mismatched / failure.total
    percent = failure.details.get("mismatch_percent", 0)
    return 0 if isinstance(percent, str) else percent / 100
