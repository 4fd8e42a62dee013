"""Why a run stopped in the middle of a test."""

import re
from itertools import pairwise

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

MAX_DUMPS = 50
MAX_DUMP_LENGTH = 32_000


def stated_cause(text: str) -> Kind | None:
    """Whether a text tells of a timeout or of a crash. A timeout comes first, since it ends in a kill."""
    if re.search(_TIMEOUT, text):
        return Kind.TIMEOUT
    if re.search(_CRASH, text):
        return Kind.CRASH
    return None


def sudden_failure(budget: MemoryBudget, output: str, ending: str) -> Failure | None:
    """The failure of a test that began and never ended, or None if nothing speaks against that test."""
    kind = stated_cause(ending) or stated_cause(output)
    if kind is None:
        if re.search(_CANCELLED, output + ending):
            return None
        if re.match(_WENT_ON, ending):  # the job printed the log of a process that it stopped for another's sake
            return None
        kind = Kind.CRASH
    return budget.failure(output + ending.replace("##[error]", ""), kind)


def stack_dumps(text: str) -> list[str]:
    """Finds what faulthandler and pytest-timeout print as they end a process."""
    starts = [match.start() for match in re.finditer(_DUMP, text)]
    bounds = [*starts[-MAX_DUMPS:], len(text)]
    return [text[start : min(end, start + MAX_DUMP_LENGTH)] for start, end in pairwise(bounds)]
