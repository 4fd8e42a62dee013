"""Why a run stopped in the middle of a test."""

import re

from collectors.records import Failure, Kind
from collectors.runners.core.session import MemoryBudget

# Left for `re` to compile when first used: most runs end well, and `parse` has to start quickly.
_TIMEOUT = (
    r"\+ Timeout \+|\nTimeout \(\d+:\d\d:\d\d|\*\*\*Timeout|\bTIMEOUT\b|Test timed out|has timed out|Build timed out"
    r"|[Tt]imeout has been exceeded|due to timeout|exceeded the maximum execution time|exit code 124\b"
    r"|Command took >|There was a timeout"
    r"|No output has been received in|Too long with no output|execution took longer than"
)
_CRASH = (
    r"Fatal Python error|Windows fatal exception|Segmentation fault|core dumped|Bus error|Illegal instruction"
    r"|Abort trap|\bKilled\b|\bSIG(?:SEGV|ABRT|BUS|ILL|FPE|KILL|IOT)\b|exit code (?:13[24-79]|-\d+)\b"
    r"|\*\*\*Exception|terminate called|Sanitizer:"
)
_CANCELLED = (
    r"The operation was canceled|runner has received a shutdown|Aborted by |Finished: ABORTED|KeyboardInterrupt"
    r"|Sending interrupt signal"
)
_WENT_ON = r"\n(?:##\[group\]|Post job|Finished: SUCCESS|=+ test session starts)"
_DUMP = r"Fatal Python error|Windows fatal exception|\+\+\+ Timeout \+|\nTimeout \(\d"


def stated_cause(text: str) -> Kind | None:
    if re.search(_TIMEOUT, text):
        return Kind.TIMEOUT
    return Kind.CRASH if re.search(_CRASH, text) else None


def sudden_failure(budget: MemoryBudget, output: str, ending: str) -> Failure | None:
    """The failure of a test that began and never ended. None if nothing speaks against that test.

    A job may be cancelled, or print the log of a process that it stopped for another's sake, and then go on.
    """
    kind = stated_cause(ending) or stated_cause(output)
    if kind is None and (re.search(_CANCELLED, output + ending) or re.match(_WENT_ON, ending)):
        return None
    return budget.failure(output + ending.replace("##[error]", ""), kind or Kind.CRASH)


def stack_dumps(text: str) -> list[str]:
    """What faulthandler and pytest-timeout print as they end a process."""
    starts = [match.start() for match in re.finditer(_DUMP, text)][-50:]
    return [
        text[start : min(end, start + 32_000)] for start, end in zip(starts, [*starts[1:], len(text)], strict=False)
    ]
