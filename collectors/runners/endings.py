"""Why a run stopped in the middle of a test."""

import re

from collectors.records import Failure, Kind
from collectors.runners.run import Budget

_TIMEOUT = re.compile(
    r"\+ Timeout \+|\nTimeout \(\d+:\d\d:\d\d|\*\*\*Timeout|\bTIMEOUT\b|Test timed out|has timed out|Build timed out"
    r"|[Tt]imeout has been exceeded|due to timeout|exceeded the maximum execution time|exit code 124\b"
    r"|Command took >|There was a timeout"
)
_CRASH = re.compile(
    r"Fatal Python error|Windows fatal exception|Segmentation fault|core dumped|Bus error|Illegal instruction"
    r"|Abort trap|\bKilled\b|\bSIG(?:SEGV|ABRT|BUS|ILL|FPE|KILL|IOT)\b|exit code (?:13[24-79]|-\d+)\b"
    r"|\*\*\*Exception|terminate called|Sanitizer:"
)
_CANCELLED = re.compile(
    r"The operation was canceled|runner has received a shutdown|Aborted by |Finished: ABORTED|KeyboardInterrupt"
    r"|Sending interrupt signal"
)
_WENT_ON = re.compile(r"\n(?:##\[group\]|Post job|Finished: SUCCESS|=+ test session starts)")
_DUMP = re.compile(r"Fatal Python error|Windows fatal exception|\+\+\+ Timeout \+|\nTimeout \(\d")


def stated_cause(text: str) -> Kind | None:
    if _TIMEOUT.search(text):
        return Kind.TIMEOUT
    return Kind.CRASH if _CRASH.search(text) else None


def sudden_failure(budget: Budget, output: str, ending: str) -> Failure | None:
    """The failure of a test that began and never ended. None if nothing speaks against that test.

    A job may be cancelled, or print the log of a process that it stopped for another's sake, and then go on.
    """
    kind = stated_cause(ending) or stated_cause(output)
    if kind is None and (_CANCELLED.search(output + ending) or _WENT_ON.match(ending)):
        return None
    return budget.failure(output + ending.replace("##[error]", ""), kind or Kind.CRASH)


def stack_dumps(text: str) -> list[str]:
    """What faulthandler and pytest-timeout print as they end a process."""
    starts = [match.start() for match in _DUMP.finditer(text)][-50:]
    return [
        text[start : min(end, start + 32_000)] for start, end in zip(starts, [*starts[1:], len(text)], strict=False)
    ]
