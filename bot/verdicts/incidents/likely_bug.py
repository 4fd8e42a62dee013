"""The failure of an incident that looks most like a real bug. One case's NaN must not read like another's noise."""

from collections.abc import Sequence

from bot.verdicts.incidents.ties import FailingTest
from bot.verdicts.model import RECENT_FAILURES, Occurrence
from collectors.records import Kind
from collectors.signatures import a_suspected_bug, looks_like_a_bug, severity

MAX_MEMBERS_SEARCHED = 10  # for an error that is a bug only by standing out from its test's others


def bug_in_a_breakage(members: Sequence[FailingTest]) -> Occurrence | None:
    return _worst_of_all(members) or _rare_among_noise(members)


def bug_in_a_flake(members: Sequence[FailingTest]) -> Occurrence | None:
    """Prefer the main function's, since its issue is known by that failure and the worst of all changes by the day."""
    return _rare_among_noise(members) or _worst_of_all(members)


def _worst_of_all(members: Sequence[FailingTest]) -> Occurrence | None:
    """Look at how each test fails now. Thousands may share one signature, which is diagnosed once."""
    by_signature: dict[int, Occurrence] = {}
    for member in members:
        for failure in (member.failures[-1], member.usual):
            by_signature.setdefault(id(failure.signature), failure)
    for failure in sorted(by_signature.values(), key=_gravity, reverse=True):
        if looks_like_a_bug(failure.signature):
            return failure
    return None


def _gravity(failure: Occurrence) -> tuple[bool, tuple[bool, float]]:
    return failure.signature.kind is Kind.NAN, severity(failure.signature)


def _rare_among_noise(members: Sequence[FailingTest]) -> Occurrence | None:
    for member in members[:MAX_MEMBERS_SEARCHED]:
        recent = member.failures[-RECENT_FAILURES:]
        if bug := a_suspected_bug([failure.signature for failure in recent]):
            return next(failure for failure in reversed(recent) if failure.signature is bug)
    return None
