"""Hypothesis' own verdicts. A failure that it only passes on is unwrapped first, and read as any other."""

from collectors.records import Kind, Signature
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import match, search

CUES = ("Flaky", "FailedHealthCheck", "DeadlineExceeded", "MultipleFailures")

_TOO_SLOW = r"HealthCheck\.too_slow|\A(?:Data|Input) generation is (?:extremely )?slow"


def read(raised: RaisedError) -> Signature | None:
    exception = raised.short_exception
    if exception == "DeadlineExceeded" and " the deadline of " in raised.message:
        return Signature(Kind.TIMEOUT)
    if exception == "FailedHealthCheck" and search(_TOO_SLOW, raised.message):
        return Signature(Kind.TIMEOUT)
    if exception == "MultipleFailures":
        return Signature(details={"only_a_wrapper": True, "other_failures": 1})
    if exception.startswith("Flaky") and match(r"Hypothesis \w{1,200}\(|Inconsistent ", raised.message):
        return Signature(details={"only_a_wrapper": True})
    return None
