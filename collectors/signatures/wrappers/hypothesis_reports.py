"""The failures that Hypothesis tells of beside its own exception, in versions that do not raise a group of them."""

from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import search, split_at
from collectors.signatures.tracebacks import read_python

CUES = ("Flaky", "MultipleFailures")

_TOO_SLOW_ONCE = r"Unreliable test timings! [^\n]{0,200}?exceeded the deadline of <number> ?ms"
_REPORT = r"^-++ Hypothesis -++$"
_EXAMPLE = r"^Falsifying (?:explicit )?example: "


def unwrap(text: str, outer: RaisedError) -> list[RaisedError]:
    if outer.short_exception not in ("Flaky", "MultipleFailures"):
        return []
    if too_slow := search(_TOO_SLOW_ONCE, text):
        return [RaisedError(too_slow[0], "hypothesis.errors.DeadlineExceeded", outer.frames)]
    if report := search(_REPORT, text):
        examples = [read_python(example) for _, example in split_at(_EXAMPLE, text[report.end() :])]
        return [example for example in examples if example.exception]
    if outer.cause:
        return [outer.cause]
    return []
