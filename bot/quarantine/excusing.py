"""The second and third things that `gate` must prove: that a failure is the known one, and no worse."""

from pathlib import Path

from bot.probe.witness.operands import WRONG_ANSWER
from bot.quarantine.accounts import FailedTry
from bot.quarantine.checkout import Checkout
from bot.quarantine.entries import RENEW, QuarantineEntry
from bot.quarantine.sizes import needs_a_retry
from bot.quarantine.statements import trail_of
from bot.quarantine.witness import ComparedValues, WitnessedFailure
from collectors.records import Kind
from collectors.signatures import shows_its_worst_error
from collectors.test_ids import has_path, parts

_NO_SIZE = "no size tells this failure from a new bug, and its entry does not say `retry = true`"


def is_about(entry: QuarantineEntry, failure: FailedTry, checkout: Checkout) -> bool:
    if failure.witnessed and failure.witnessed.file:
        return checkout.names_only(entry.test, Path(failure.witnessed.file), failure.test)
    known = parts(entry.test)
    printed = parts(failure.test)
    if has_path(failure.test):
        return known == printed
    return known[-len(printed) :] == printed  # a program does not print its own file, which the fingerprint holds


def objection_to(entry: QuarantineEntry, failure: FailedTry, checkout: Checkout) -> str | None:
    """Why this entry does not excuse this failure of its test."""
    if objection := entry.objection(failure.signature):
        return objection
    if objection := _objection_to_the_statement(entry, failure, checkout):
        return objection
    if failure.witnessed:
        return _objection_to_the_values(entry, failure, failure.witnessed)
    if entry.retry:
        return None
    if entry.must_measure:
        return "the output does not show all its values, and only pytest or unittest, run by gate itself, can"
    return None if entry.excuses(failure.signature) else _NO_SIZE


def _objection_to_the_statement(entry: QuarantineEntry, failure: FailedTry, checkout: Checkout) -> str | None:
    trail = trail_of(failure.signature, checkout.read)
    if trail is None:
        is_needed = entry.statements or failure.witnessed
        return "the source of the failing statement could not be read" if is_needed else None
    if entry.statements:
        return None if trail.passes_through(entry.statements) else "it failed at another statement than the known one"
    function = failure.signature.function
    is_in_a_helper = function is not None and not parts(failure.test)[-1].startswith(function)
    if trail.has_look_alike or is_in_a_helper:
        return f"its entry does not say which of several like statements is the known one. {RENEW}"
    return None


def _objection_to_the_values(entry: QuarantineEntry, failure: FailedTry, witnessed: WitnessedFailure) -> str | None:
    for reading in witnessed.readings:
        if objection := _objection_to_a_reading(entry, reading, failure.signature.kind):
            return objection
    has_fractions = any(not reading.integers for reading in witnessed.readings)
    if has_fractions and any(reading.integers and reading.needed_atol for reading in witnessed.readings):
        return "whole numbers differ too, which no rounding explains"
    if entry.retry:
        return None  # a pass in a fresh process stands in for what follows
    if needs_a_retry(failure.signature):
        return _NO_SIZE
    if witnessed.is_in_set_up:
        return "it failed in its set-up, so the test did not run, and its entry does not say `retry = true`"
    if not witnessed.readings and not shows_its_worst_error(failure.signature):
        return "it does not print all its values, and they could not be measured"
    return None


def _objection_to_a_reading(entry: QuarantineEntry, reading: ComparedValues, kind: Kind) -> str | None:
    if reading.non_finite:
        return "a NaN or an infinity is among its values"
    if reading.shape_mismatch:
        return "its values differ in shape"
    if reading.differs_otherwise:
        return "it differs in more than its numbers"
    if entry.max_error is not None and reading.needed_atol > entry.max_error:
        return f"its error of {reading.needed_atol:.3g} is above the entry's limit of {entry.max_error:g}"
    if reading.integers and kind is Kind.EXACT:
        return None  # whole numbers are off by at least 1, which the entry's limits have allowed for
    if objection := entry.objection_to_the_share(reading.needed_rtol):
        return objection
    if not reading.typical:
        return None  # against 0, every error is all of the value
    # The entry's limit may have come from a large element or column, and be more than all of a small one.
    share = WRONG_ANSWER
    if reading.total == 1:  # a single number may be known to miss by more
        share = max(share, entry.max_relative_error or 0)
    allowed = max(share * reading.typical, 2 * reading.atol, 2 * (entry.atol or 0))
    if reading.beyond_a_tenth > allowed:
        return "an element is wrong by over a tenth, both of itself and of a typical one"
    return None
